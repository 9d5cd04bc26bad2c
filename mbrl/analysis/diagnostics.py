"""How good a run's model is, on episodes that it was not fitted to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mbrl.dynamics import Ensemble
from mbrl.envs.task import Task
from mbrl.training.evaluation import Episode
from mbrl.value import Value, gradient, gradient_and_hvp

LEVELS = np.linspace(0.05, 0.95, 19)
_MOST_STARTS = 1000
_SHOWN_STEPS = 200


class Diagnosis(NamedTuple):
    """Relative errors are in the training states' standard deviations, and skip constant ones."""

    truth: np.ndarray
    """(steps + 1, state_size): the start of the first episode."""
    predictions: np.ndarray
    """(pieces, horizon + 1, elites, state_size): open loop, from every horizon-th true state."""
    error_by_horizon: np.ndarray
    """(horizon,): the relative RMSE of the elites' mean."""
    no_change_by_horizon: np.ndarray
    """The same for a model that predicts no change."""
    error_by_dimension: np.ndarray
    """(state_size,): the one-step RMSE in the task's units."""
    no_change_by_dimension: np.ndarray
    coverage: dict[str, np.ndarray]
    """The share of true next states inside each central interval of `LEVELS`."""
    value_weights: dict[str, np.ndarray]
    """(state_size,) shares that sum to 1. Empty without a trained value function."""


@torch.no_grad()
def diagnose(
    model: Ensemble, value: Value | None, episodes: Sequence[Episode], task: Task, horizon: int = 20
) -> Diagnosis:
    """Replay the episodes' actions through the model. `horizon` is cut to the longest episode."""
    device = model.elites.device
    states = [torch.from_numpy(episode.observations).to(device) for episode in episodes]
    span = np.where(task.high > task.low, task.high - task.low, 1)
    actions = [
        torch.from_numpy(2 * (episode.actions - task.low) / span - 1).to(device)
        for episode in episodes
    ]
    horizon = min(horizon, max(map(len, actions)))

    true, taken = _windows(states, actions, horizon)
    scale = model.inputs.inverse_std[: model.state_size]
    errors = _open_loop(model, true[:, 0], taken).mean(2) - true, true[:, :1] - true
    by_horizon = [_rms((error * scale)[:, 1:, scale > 0], (0, 2)) for error in errors]

    shown = min(len(actions[0]), max(_SHOWN_STEPS, horizon))
    pieces = -(-shown // horizon)
    # The last piece may be short: its last action stands in for those that are not drawn.
    steps = torch.arange(pieces * horizon, device=device).clamp(max=shown - 1).view(pieces, -1)
    predictions = _open_loop(model, states[0][steps[:, 0]], actions[0][steps])

    pairs, action = _windows(states, actions, 1)
    state, next_state = pairs.unbind(1)
    outputs = model(state, action[:, 0], model.elites)
    predicted = model.decode(state, outputs.mean)[0]
    log_std, _ = model.sampling_noise(state, action[:, 0], outputs)
    noise = log_std[..., :-1].exp() * model.targets.std[:-1]
    return Diagnosis(
        states[0][: shown + 1].cpu().numpy(),
        predictions.cpu().numpy(),
        by_horizon[0],
        by_horizon[1],
        _rms(predicted.mean(0) - next_state, (0,)),
        _rms(state - next_state, (0,)),
        _coverage(model, predicted, noise, next_state),
        _value_weights(model, value, predicted, next_state),
    )


def _windows(states: list[Tensor], actions: list[Tensor], length: int) -> tuple[Tensor, Tensor]:
    """Evenly spread stretches of states (count, length + 1, size) and of their actions."""
    starts = [
        (episode, start)
        for episode, taken in enumerate(actions)
        for start in range(len(taken) - length + 1)
    ]
    picks = np.linspace(0, len(starts) - 1, min(len(starts), _MOST_STARTS)).round().astype(int)
    starts = [starts[pick] for pick in picks]
    return (
        torch.stack([states[episode][start : start + length + 1] for episode, start in starts]),
        torch.stack([actions[episode][start : start + length] for episode, start in starts]),
    )


def _open_loop(model: Ensemble, start: Tensor, actions: Tensor) -> Tensor:
    """Each elite's noiseless rollout: (count, steps + 1, elites, state_size)."""
    path = [start.expand(len(model.elites), -1, -1)]
    for action in actions.unbind(1):
        outputs = model(path[-1], action.expand(len(model.elites), -1, -1), model.elites)
        path.append(model.decode(path[-1], outputs.mean)[0])
    return torch.stack(path).permute(2, 0, 1, 3)


def _coverage(
    model: Ensemble, predicted: Tensor, noise: Tensor, next_state: Tensor
) -> dict[str, np.ndarray]:
    """Of Gaussians with the mean and variance of the elites' mixture."""
    variances = {"elites' disagreement": predicted.var(0, correction=0)}
    if model.noise != "none":
        variances["disagreement and noise"] = variances[
            "elites' disagreement"
        ] + noise.square().mean(0)
    moves = model.targets.inverse_std[:-1] > 0
    error = (predicted.mean(0) - next_state).abs()[:, moves]
    widths = torch.special.ndtri(torch.from_numpy(0.5 + LEVELS / 2)).to(error.device).view(-1, 1, 1)
    return {
        name: (error <= widths * variance[:, moves].sqrt()).double().mean((1, 2)).cpu().numpy()
        for name, variance in variances.items()
    }


def _value_weights(
    model: Ensemble, value: Value | None, predicted: Tensor, next_state: Tensor
) -> dict[str, np.ndarray]:
    if value is None or not value.updates:
        return {}
    slope, error = gradient(value, next_state), predicted - next_state
    terms = {"weight": slope * model.targets.std[:-1], "first-order loss": error * slope}
    if value.smooth:
        curvature = gradient_and_hvp(value, next_state, error)[1]
        terms["second-order loss"] = error * (slope + 0.5 * curvature)
    return {name: _mean_shares(term.square().flatten(0, -2)) for name, term in terms.items()}


def _mean_shares(terms: Tensor) -> np.ndarray:
    """Each sample counts the same, so that a few steep states do not decide."""
    shares = (terms / terms.sum(-1, keepdim=True)).nanmean(0)
    return shares.nan_to_num().cpu().numpy()


def _rms(errors: Tensor, axes: tuple[int, ...]) -> np.ndarray:
    return errors.square().mean(axes).sqrt().cpu().numpy()
