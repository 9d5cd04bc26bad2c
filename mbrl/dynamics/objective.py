"""Everything that a fit minimises: the model loss, and the terms that go with any loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mbrl.data import Transitions
from mbrl.dynamics.ensemble import Ensemble, Outputs
from mbrl.errors import InputError
from mbrl.losses import ModelLoss, Prediction, mle
from mbrl.losses.plain import gaussian_nll
from mbrl.value import Value, gradient


class _ScaledValue:
    """V times a factor, noting whether it is ever called."""

    def __init__(self, value: Value | None, factor: Tensor) -> None:
        self.value, self.factor = value, factor
        self.smooth = value is None or value.smooth
        self.called = False

    def __call__(self, states: Tensor) -> Tensor:
        if self.value is None:
            raise InputError("this model loss needs a value function, and there is none here")
        self.called = True
        return self.value(states) * self.factor


class Objective(nn.Module):
    """A model loss, plus the losses of the reward, termination and noise.

    A loss that calls V gets it rescaled so that, like a likelihood, it counts errors in units of
    the model's recent ones. Its balance with the other terms then depends neither on V's size nor
    on how hard the reward is to predict. Samples whose ∇V is steeper than the `clip_quantile` are
    weighed down to that level. `mle` replaces `plain_share` of such a loss, and all of it until V
    has been trained.
    """

    value_factor: Tensor
    slope_limit: Tensor
    value_share: Tensor
    error_unit: Tensor

    def __init__(
        self,
        model: Ensemble,
        loss: ModelLoss,
        value: Value | None = None,
        plain_share: float = 0.0,
        clip_quantile: float = 0.95,
    ) -> None:
        super().__init__()
        # In a tuple, so that they are saved once, by their owner.
        self._parts = (model, value)
        self.loss = loss
        self.plain_share, self.clip_quantile = plain_share, clip_quantile
        for name in ("value_factor", "slope_limit", "value_share"):
            self.register_buffer(name, torch.ones((), device=model.elites.device))
        self.register_buffer("error_unit", model.targets.std[:-1].clone())
        self.scaled_value = _ScaledValue(value, self.value_factor)
        self.fits_noise = self._try_loss()
        self.is_value_aware = self.scaled_value.called
        self.is_likelihood = self.fits_noise or self.is_value_aware

    @property
    def model(self) -> Ensemble:
        return self._parts[0]

    @torch.enable_grad()
    def _try_loss(self) -> bool:
        """Call the loss once, so that it fails early. Returns whether it uses the noise."""
        members, batch = self.model.members, self.model.members + 1
        ones = self.model.targets.std.new_ones(members, batch, self.model.state_size)
        log_std = ones.float().requires_grad_()
        prediction = Prediction(ones.clone().requires_grad_(), ones[0, 0], log_std)
        result = self.loss(prediction, 0 * ones[0], self.scaled_value)
        if getattr(result, "shape", None) != (members, batch) or not result.requires_grad:
            raise InputError(
                "a model loss must return one differentiable number per member and sample: for "
                f"shape {(members, batch)} it gave {tuple(getattr(result, 'shape', ()))}"
            )
        return torch.autograd.grad(result.sum(), log_std, allow_unused=True)[0] is not None

    def calibrate(self, next_states: Tensor) -> None:
        """Set V's scale and the clipping level from true next states (count, state_size)."""
        value = self._parts[1]
        if not self.is_value_aware or value is None:
            return
        self.value_factor.fill_(1)
        variance = 2 * self.model.residual_variance.mean(0)[0]
        self.error_unit.copy_((self.model.targets.std * variance**0.5)[:-1])
        slopes = self._slopes(next_states)
        limit = slopes.quantile(self.clip_quantile)
        typical = slopes.minimum(limit).square().mean().sqrt()
        usable = value.updates > 0 and bool(typical > 0)
        self.value_share.fill_(1 - self.plain_share if usable else 0)
        if usable:
            self.value_factor.copy_(1 / typical)
            self.slope_limit.copy_(limit / typical)

    def _slopes(self, states: Tensor) -> Tensor:
        """The root mean square of ∇V over dimensions, for errors of the usual size."""
        slope = gradient(self.scaled_value, states) * self.error_unit
        return slope.square().mean(-1).sqrt()

    def forward(self, batch: Transitions, outputs: Outputs) -> tuple[Tensor, Tensor]:
        """The loss (members, batch) and the normalised errors (members, batch, state_size + 1)."""
        model = self.model
        target = model.targets.standardize(model.raw_targets(batch)).to(outputs.mean.dtype)
        outputs = model.censored(batch, outputs, target)
        prediction = model.prediction(batch.state, outputs)
        error = outputs.mean - target

        loss = self.loss(prediction, batch.next_state, self.scaled_value)
        if self.is_value_aware:
            clip = self.slope_limit / self._slopes(batch.next_state).maximum(self.slope_limit)
            plain = mle(prediction, batch.next_state, self.scaled_value)
            loss = self.value_share * clip.square() * loss + (1 - self.value_share) * plain
        if model.noise == "learned" and not self.fits_noise:
            loss = loss + gaussian_nll(error.detach(), outputs.log_std)[..., :-1].sum(-1)
        if model.reward_rule is None and self.is_likelihood:
            loss = loss + gaussian_nll(error[..., -1], outputs.log_std[..., -1])
        elif model.reward_rule is None:
            loss = loss + error[..., -1].square()
        if model.termination_rule is None:
            logit = outputs.termination_logit
            loss = loss + F.softplus(logit) - logit * batch.terminated.to(logit.dtype)
        return loss, error.detach()
