"""The learned model of a task: next state, reward and termination."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mbrl.data import Transitions
from mbrl.dynamics.linear import LinearPart
from mbrl.dynamics.local_noise import LocalNoise
from mbrl.dynamics.rules import RewardRule, TerminationRule, check_rule_shape
from mbrl.dynamics.saturation import Saturation
from mbrl.errors import InputError, require_choice
from mbrl.losses import Prediction
from mbrl.nn import Decorrelator, Normalizer, Runtime, StackedMLP

_MIN_LOG_STD, _MAX_LOG_STD = -6.0, 0.5
# Terminations are rare, so the untrained head starts there.
_TERMINATION_PRIOR = -4.0


class Outputs(NamedTuple):
    """(members, batch, state_size + 1), normalised, the reward last; logits (members, batch)."""

    mean: Tensor
    log_std: Tensor
    termination_logit: Tensor


class Ensemble(nn.Module):
    """Stacked nets from (state, action) to the state's change, or with `target="state"` the state.

    `noise` is what sampling adds: `learned` has a deviation that depends on the input, `residual`
    one for each member and dimension, taken from the training errors, `local` scales that by how
    hard the input is to predict, and `none` is deterministic.
    Reward and termination are learned unless a rule is given. With `linear` the nets correct a
    least-squares model. With `saturation` no prediction passes a limit that the data rest on.
    """

    elites: Tensor
    residual_variance: Tensor
    has_terminated: Tensor

    def __init__(
        self,
        state_size: int,
        action_size: int,
        runtime: Runtime,
        members: int = 7,
        elites: int = 5,
        hidden: Sequence[int] = (200, 200, 200, 200),
        activation: str = "silu",
        layer_norm: Sequence[float] = (),
        noise: str = "learned",
        target: str = "difference",
        termination_rule: TerminationRule | None = None,
        reward_rule: RewardRule | None = None,
        decorrelate: bool = False,
        linear: bool = False,
        saturation: bool = False,
    ) -> None:
        super().__init__()
        require_choice("noise", noise, ("learned", "residual", "local", "none"))
        require_choice("target", target, ("difference", "state"))
        if not 1 <= elites <= members:
            raise InputError(f"elites must be from 1 to members ({members}), not {elites}")
        self.arguments = {
            "state_size": state_size,
            "action_size": action_size,
            "members": members,
            "elites": elites,
            "hidden": list(hidden),
            "activation": activation,
            "layer_norm": list(layer_norm),
            "noise": noise,
            "target": target,
            "decorrelate": decorrelate,
            "linear": linear,
            "saturation": saturation,
        }
        self.state_size, self.action_size, self.members = state_size, action_size, members
        self.noise, self.predicts_difference = noise, target == "difference"
        self.termination_rule, self.reward_rule = termination_rule, reward_rule
        self.inputs = (Decorrelator if decorrelate else Normalizer)(state_size + action_size)
        self.targets = Normalizer(state_size + 1)
        outputs = (state_size + 1) * (2 if noise == "learned" else 1) + 1
        sizes = [state_size + action_size, *hidden, outputs]
        self.net = StackedMLP(sizes, members, activation, runtime.dtype, layer_norm)
        self.linear = LinearPart(state_size + action_size, state_size + 1) if linear else None
        self.saturation = Saturation(state_size) if saturation else None
        self.local_noise = LocalNoise(sizes[0], state_size) if noise == "local" else None
        self.register_buffer("elites", torch.arange(elites))
        self.register_buffer("residual_variance", torch.ones(members, 1, state_size + 1))
        self.register_buffer("has_terminated", torch.tensor(False))
        self.to(runtime.device)
        state, action = self.inputs.mean.split([state_size, action_size])
        check_rule_shape("termination rule", termination_rule, state)
        check_rule_shape("reward rule", reward_rule, state, action, state)

    def observe(self, new: Transitions) -> None:
        """Take new data into the normalisers. This changes predictions, so a fit must follow."""
        self.inputs.update(_joined(new.state, new.action))
        self.targets.update(self.raw_targets(new))
        self.has_terminated |= new.terminated.any()
        if self.saturation is not None:
            self.saturation.update(new.next_state)

    def solve_linear_part(self, data: Transitions) -> None:
        """Refit it to training data (count, ...)."""
        assert self.linear is not None
        inputs = self.inputs.standardize(_joined(data.state, data.action))
        self.linear.solve(inputs, self.targets.standardize(self.raw_targets(data)))

    def raw_targets(self, batch: Transitions) -> Tensor:
        """(..., state_size + 1), before normalisation."""
        state = batch.next_state - batch.state if self.predicts_difference else batch.next_state
        return torch.cat([state, batch.reward[..., None]], -1)

    def features(self, state: Tensor, action: Tensor) -> Tensor:
        """What the nets read: (..., state_size + action_size)."""
        return self.inputs(_joined(state, action))

    def forward(
        self,
        state: Tensor,
        action: Tensor,
        members: Tensor | None = None,
        dropout: Sequence[Tensor] = (),
    ) -> Outputs:
        """Inputs are (batch, size), for all members, or (members, batch, size).

        Picking `members` by index also freezes them.
        """
        features = self.features(state, action)
        raw = self.net(features, members=members, frozen=members is not None, dropout=dropout)
        return self._outputs(state, action, raw, members)

    def _outputs(
        self, state: Tensor, action: Tensor, raw: Tensor, members: Tensor | None
    ) -> Outputs:
        size = self.state_size + 1
        mean, log_std = raw[..., :size], raw[..., size:-1]
        if self.linear is not None:
            mean = self.linear(self.inputs.standardize(_joined(state, action)), mean)
        if self.noise == "learned":
            if self.linear is not None:
                # Or a young net would put noise on values that are known exactly.
                log_std = log_std + self.linear.error_size.log().clamp(min=2 * _MIN_LOG_STD)
            log_std = _MAX_LOG_STD - F.softplus(_MAX_LOG_STD - log_std)
            log_std = _MIN_LOG_STD + F.softplus(log_std - _MIN_LOG_STD)
        else:
            log_std = self._residual_log_std()
            log_std = log_std if members is None else log_std[members]
        return Outputs(mean, log_std, raw[..., -1] + _TERMINATION_PRIOR)

    def _residual_log_std(self) -> Tensor:
        return (0.5 * self.residual_variance.log()).clamp(min=_MIN_LOG_STD)

    def decode(self, state: Tensor, normalized: Tensor) -> tuple[Tensor, Tensor]:
        """Normalised targets (..., state_size + 1) -> next state and reward in their own units."""
        next_state, reward = self._unlimited(state, normalized)
        return next_state if self.saturation is None else self.saturation(next_state), reward

    def _unlimited(self, state: Tensor, normalized: Tensor) -> tuple[Tensor, Tensor]:
        target = self.targets.restore(normalized)
        next_state = target[..., :-1] + state if self.predicts_difference else target[..., :-1]
        return next_state, target[..., -1]

    def censored(self, batch: Transitions, outputs: Outputs, target: Tensor) -> Outputs:
        """Where the truth is at a limit, a prediction beyond it counts as the `target` itself."""
        if self.saturation is None:
            return outputs
        next_state, _ = self.decode(batch.state, outputs.mean.detach())
        at_limit = (batch.next_state[..., None, :] == self.saturation.limits).any(-2)
        right = F.pad(at_limit & (next_state == batch.next_state), (0, 1))
        return outputs._replace(mean=torch.where(right, target, outputs.mean))

    def noise_loss(self, batch: Transitions, error: Tensor) -> Tensor | float:
        """What trains the local noise, from normalised errors (members, batch, state_size + 1)."""
        if self.local_noise is None:
            return 0.0
        ratios = (error * (-self._residual_log_std()).exp()).square().mean(0)
        return self.local_noise.loss(self.features(batch.state, batch.action), ratios[:, :-1])

    def prediction(self, state: Tensor, outputs: Outputs) -> Prediction:
        """The outputs as a model loss sees them: not held to limits, which would hide errors."""
        next_state, _ = self._unlimited(state, outputs.mean)
        return Prediction(next_state, self.targets.inverse_std[:-1], outputs.log_std[..., :-1])

    def sampling_noise(
        self, state: Tensor, action: Tensor, outputs: Outputs
    ) -> tuple[Tensor, Tensor]:
        """The log_std that samples get, and `LocalNoise`'s doubt (...) of inputs (..., size)."""
        if self.local_noise is None:
            return outputs.log_std, torch.zeros_like(state[..., 0])
        shift, doubt = self.local_noise(self.features(state, action))
        return outputs.log_std + F.pad(shift, (0, 1)), doubt

    def step(self, state: Tensor, action: Tensor, raw: Tensor | None = None) -> Transitions:
        """Sample one step, differentiable in the state and action (batch, size).

        Row i goes through one elite alone, the (i * elites // batch)-th, so the batch must be a
        multiple of the number of elites. Shuffle rows to reassign them. `raw` is the nets' answer
        to these rows' `features`, (elites, batch / elites, outputs), if the caller has it.
        """
        return self.doubted_step(state, action, raw)[0]

    def doubted_step(
        self, state: Tensor, action: Tensor, raw: Tensor | None = None
    ) -> tuple[Transitions, Tensor]:
        """`step`, and each row's doubt (batch,), as `sampling_noise` gives it."""
        split = [rows.unflatten(0, (len(self.elites), -1)) for rows in (state, action)]
        if raw is None:
            outputs = self(*split, self.elites)
        else:
            outputs = self._outputs(split[0], split[1], raw, self.elites)
        log_std, doubt = self.sampling_noise(split[0], split[1], outputs)
        sample = outputs.mean
        if self.noise != "none":
            # The expected reward is all that a learner needs.
            noise = log_std.exp() * torch.randn_like(sample)
            sample = sample + F.pad(noise[..., :-1], (0, 1))
        next_state, reward = self.decode(state, sample.flatten(0, 1))
        if self.reward_rule is not None:
            reward = self.reward_rule(state, action, next_state)
        if self.termination_rule is not None:
            terminated = self.termination_rule(next_state.detach())
        else:
            chance = outputs.termination_logit.flatten().sigmoid()
            terminated = (torch.rand_like(chance) < chance) & self.has_terminated
        return Transitions(state, action, next_state, reward, terminated), doubt.flatten()


def _joined(state: Tensor, action: Tensor) -> Tensor:
    return torch.cat([state, action.to(state.dtype)], -1)
