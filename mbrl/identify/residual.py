"""The ensemble that learns what a linear model misses."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from mbrl.data import Transitions
from mbrl.dynamics import Ensemble, Fitter
from mbrl.envs.rules import never
from mbrl.losses import mse
from mbrl.nn import Runtime


def fit_ensemble(
    features: np.ndarray,
    residuals: np.ndarray,
    training_rows: int,
    members: int,
    hidden: Sequence[int],
    fitter: Mapping[str, Any],
) -> Ensemble:
    """From features (rows, count) to residuals (rows, size). The last rows validate.

    To the ensemble, the first `size` features are a state and the rest are an action.
    """
    inputs, targets = torch.from_numpy(features), torch.from_numpy(residuals)
    size, nothing = targets.shape[1], torch.zeros(len(inputs))
    data = Transitions(inputs[:, :size], inputs[:, size:], targets, nothing, nothing)
    # A fit is over sooner than a compilation would be.
    runtime = Runtime(precision="fp32", compile=False)
    ensemble = Ensemble(
        size,
        inputs.shape[1] - size,
        runtime,
        members,
        elites=members,
        hidden=hidden,
        # Bounded, so that far from the data the linear part takes over.
        activation="tanh",
        noise="none",
        target="state",
        termination_rule=never,
        reward_rule=lambda state, action, next_state: state.new_zeros(state.shape[:-1]),
    )
    ensemble.observe(data)
    settings = {"first_fit_factor": 1, "bootstrap": True, "validation_size": 4096, **fitter}
    Fitter(ensemble, mse, runtime, **settings).fit(
        data.pack(), torch.arange(training_rows, len(inputs))
    )
    return ensemble


@torch.no_grad()
def to_layers(ensemble: Ensemble) -> list[tuple[np.ndarray, np.ndarray]]:
    """Its weights and biases, with the normalisers folded into the first and last."""
    weights, biases = (
        [tensor.double() for tensor in tensors]
        for tensors in (ensemble.net.weights, ensemble.net.biases)
    )
    inputs, targets, size = ensemble.inputs, ensemble.targets, ensemble.state_size
    weights[0] = inputs.inverse_std[:, None] * weights[0]
    biases[0] = biases[0] - inputs.mean[None] @ weights[0]
    weights[-1] = weights[-1][..., :size] * targets.std[:size]
    biases[-1] = biases[-1][..., :size] * targets.std[:size] + targets.mean[:size]
    return [
        (weight.float().numpy(), bias.float().numpy())
        for weight, bias in zip(weights, biases, strict=True)
    ]
