"""Incremental dual heuristic programming: a tracking controller that learns as it runs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mbrl.control.rates import Rate, ScheduledRate
from mbrl.control.rls import IncrementalModel
from mbrl.errors import DivergedError, InputError

_INITIAL_WEIGHT = 0.01


class IDHP:
    """Makes the states at the indices `tracked` follow a reference. Call `step` every `dt` seconds.

    Actor and critic are linear in φ = tanh((x, r) / `scale`), where tracked states enter as their
    errors. Actions stay within ±`action_limit`. With `runs`, that many independent controllers
    learn at once, and every array has a leading axis for them.

    Gradients are written out in NumPy: on nets this small, autograd would cost ten times the step.
    """

    def __init__(
        self,
        state_size: int,
        action_size: int,
        tracked: Sequence[int],
        dt: float,
        action_limit: ArrayLike,
        scale: ArrayLike = 5.0,
        actor_rate: float | ScheduledRate = 0.1,
        critic_rate: float = 0.05,
        target_rate: float = 0.05,
        discount: float = 0.8,
        error_weight: ArrayLike = 1.0,
        forgetting: float = 0.995,
        initial_covariance: float = 100.0,
        runs: int | None = None,
        seed: int = 0,
    ) -> None:
        if not 0 < len(tracked) == len(set(tracked) & set(range(state_size))):
            raise InputError(f"tracked must be distinct indices below {state_size}, not {tracked}")
        if not (dt > 0 and 0 <= discount <= 1):
            raise InputError(f"dt must be above 0 and discount from 0 to 1, not {dt}, {discount}")
        constant_rate = 0 if isinstance(actor_rate, ScheduledRate) else actor_rate
        if not (constant_rate >= 0 and critic_rate >= 0 and 0 <= target_rate <= 1):
            raise InputError("learning rates must be at least 0, and target_rate from 0 to 1")
        self.batch = () if runs is None else (runs,)
        self.state_size, self.action_size = state_size, action_size
        # C, which picks the tracked states.
        self.selection = np.eye(state_size)[list(tracked)]
        self.action_limit = _positive("action_limit", action_limit, action_size)
        self.error_weight = _positive("error_weight", error_weight, len(tracked))
        state_scale = _positive("scale", scale, state_size)
        self.scale = np.concatenate([state_scale, self.selection @ state_scale])
        self.critic_rate, self.target_rate, self.discount = critic_rate, target_rate, discount
        self.rate_rule: Rate = (
            actor_rate.start(dt, (*self.batch, len(tracked)))
            if isinstance(actor_rate, ScheduledRate)
            else lambda errors: actor_rate
        )
        self.actor_rate: np.ndarray | float = 0.0
        generator = np.random.default_rng(seed)
        self.actor, self.critic = (
            generator.normal(0, _INITIAL_WEIGHT, (*self.batch, outputs, len(self.scale)))
            for outputs in (action_size, state_size)
        )
        self.target_critic = self.critic.copy()
        self.model = IncrementalModel(
            state_size, action_size, forgetting, initial_covariance, self.batch
        )
        self.reset()

    def reset(self) -> None:
        """Start a new episode. What was learned stays, but no step is taken to join the two."""
        self._features: np.ndarray | None = None
        self._joint = self._squashed = np.empty(0)
        self._joint_before: np.ndarray | None = None

    def step(
        self,
        state: ArrayLike,
        reference: ArrayLike,
        excitation: ArrayLike = 0.0,
        applied: ArrayLike | None = None,
    ) -> np.ndarray:
        """Learn from the last action's outcome, `state` (n,), and return the next action (m,).

        `reference` is that of the tracked states now. `excitation` is added before the limit. Give
        `applied` if the plant got something other than the last action. A batched run that has
        diverged returns NaN; a single one raises.
        """
        state = self._checked("state", state, self.state_size, whole=True)
        reference = self._checked("reference", reference, len(self.selection))
        excitation = self._checked("excitation", excitation, self.action_size)
        if applied is not None and self._features is not None:
            self._joint[..., self.state_size :] = self._checked(
                "applied", applied, self.action_size
            )
        errors = state @ self.selection.T - reference
        inputs = np.concatenate([state - reference @ self.selection, reference], -1)
        features = np.tanh(inputs / self.scale)
        self.actor_rate = self.rate_rule(errors)
        if self._features is not None:
            self._identify(state)
            self._learn(self._features, features, errors)
        self._features = features
        self._squashed = np.tanh(_times(self.actor, features) / self.action_limit)
        action = self.action_limit * self._squashed + excitation
        action = np.minimum(np.maximum(action, -self.action_limit), self.action_limit)
        if not self.batch and not np.isfinite(action).all():
            raise DivergedError("IDHP diverged: lower its rates, or raise its scale")
        self._joint = np.concatenate([state, action], -1)
        return action

    def _identify(self, state: np.ndarray) -> None:
        if self._joint_before is not None:
            change = state - self._joint[..., : self.state_size]
            self.model.update(self._joint - self._joint_before, change)
        self._joint_before = self._joint

    def _learn(self, features: np.ndarray, next_features: np.ndarray, errors: np.ndarray) -> None:
        n, squash_slope = self.state_size, 1 - self._squashed**2
        feature_slope = ((1 - features**2) / self.scale)[..., None, :n]
        action_slope, target = dhp_targets(
            self.model.jacobian,
            squash_slope[..., None] * self.actor[..., :n] * feature_slope,
            2 * (self.error_weight * errors) @ self.selection,
            self.discount * _times(self.target_critic, next_features),
        )
        row = features[..., None, :]
        self.critic -= self.critic_rate * (_times(self.critic, features) - target)[..., None] * row
        actor_step = np.asarray(self.actor_rate)[..., None] * action_slope * squash_slope
        self.actor -= actor_step[..., None] * row
        self.target_critic += self.target_rate * (self.critic - self.target_critic)

    def _checked(self, name: str, values: ArrayLike, size: int, whole: bool = False) -> np.ndarray:
        """Refused before anything changes, so that one bad reading spoils nothing."""
        given, array = np.asarray(values, dtype=float), np.empty((*self.batch, size))
        if given.shape not in ((array.shape,) if whole else (array.shape, (size,), ())):
            raise InputError(f"{name} must have shape {array.shape}, not {given.shape}")
        if not np.isfinite(given).all():
            raise InputError(f"{name} holds NaN or infinity")
        array[...] = given
        return array


def dhp_targets(
    jacobian: np.ndarray, policy_slope: np.ndarray, cost_slope: np.ndarray, future: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The actor's Gᵀg (..., m) and the critic's target (F + Gπₓ)ᵀg (..., n).

    `jacobian` is [F G], `policy_slope` is πₓ (..., m, n), and g = `cost_slope` + `future`.
    """
    n = cost_slope.shape[-1]
    slopes = (cost_slope + future)[..., None, :] @ jacobian
    return slopes[..., 0, n:], (slopes[..., :n] + slopes[..., n:] @ policy_slope)[..., 0, :]


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def _positive(name: str, values: ArrayLike, size: int) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if array.shape not in ((), (size,)) or not (np.isfinite(array) & (array > 0)).all():
        raise InputError(f"{name} must be a number above 0, or {size} of them, not {array}")
    return array * np.ones(size)
