"""Searching for the best sequence of actions: CEM, iCEM and MPPI."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

# Plans (count, horizon, action_size) in [-1, 1] -> their expected returns (count,)
Score = Callable[[Tensor], Tensor]


@dataclass
class Planner:
    """Refines a plan in `iterations` rounds of `plans` draws, at first `plan_spread` around it."""

    plans: int = 200
    iterations: int = 3
    plan_spread: float = 0.5

    def __call__(self, score: Score, start: Tensor) -> tuple[Tensor, Tensor]:
        """The action to take, and the plans from which the next search can start.

        Both sets of plans are (count, horizon, action_size), with the search's centre first.
        """
        raise NotImplementedError


@dataclass
class CEM(Planner):
    """The cross-entropy method: fits a Gaussian to the best `elite_share` of each round.

    `plan_momentum` is the share of the mean and variance that a round leaves as they were.
    """

    elite_share: float = 0.1
    plan_momentum: float = 0.1

    def __call__(self, score: Score, start: Tensor) -> tuple[Tensor, Tensor]:
        mean, spread = start[0], torch.full_like(start[0], self.plan_spread)
        for _ in range(self.iterations):
            plans = (mean + spread * torch.randn_like(mean.expand(self.plans, -1, -1))).clamp(-1, 1)
            mean, spread = self._refit(mean, spread, self._elites(plans, score))
        return mean[0], mean[None]

    def _elites(self, plans: Tensor, score: Score) -> Tensor:
        """Best first."""
        order = score(plans).argsort(descending=True, stable=True)
        return plans[order[: max(2, round(self.elite_share * len(plans)))]]

    def _refit(self, mean: Tensor, spread: Tensor, elites: Tensor) -> tuple[Tensor, Tensor]:
        variance = elites.var(0, correction=0).lerp(spread.square(), self.plan_momentum)
        return elites.mean(0).lerp(mean, self.plan_momentum), variance.sqrt()


@dataclass
class ICEM(CEM):
    """Pinneri et al. (2020): CEM with smooth draws and a memory, which acts on its best plan.

    The noise's power falls as frequency to the `noise_exponent`. `kept_share` of the elites enter
    the next round and the next step, and each round draws `plan_decay` times fewer plans.
    """

    noise_exponent: float = 2.0
    kept_share: float = 0.3
    plan_decay: float = 1.25

    def __call__(self, score: Score, start: Tensor) -> tuple[Tensor, Tensor]:
        mean, spread, kept = start[0], torch.full_like(start[0], self.plan_spread), start[1:]
        for iteration in range(self.iterations):
            count = round(self.plans / self.plan_decay**iteration)
            # The mean comes first, so that it wins a tie.
            known = torch.cat([mean[None], kept])
            noise = colored_noise(max(1, count - len(known)), mean, self.noise_exponent)
            elites = self._elites(torch.cat([known, (mean + spread * noise).clamp(-1, 1)]), score)
            mean, spread = self._refit(mean, spread, elites)
            kept = elites[: math.ceil(self.kept_share * len(elites))]
        return elites[0, 0], torch.cat([mean[None], kept])


@dataclass
class MPPI(Planner):
    """Averages all plans, weighted by exp(−gap / `plan_temperature`).

    A plan's gap to the best return is in units of the median gap, so that one temperature suits
    rewards of any size. The noise of successive actions has the correlation `noise_correlation`.
    """

    plan_temperature: float = 0.2
    noise_correlation: float = 0.5

    def __call__(self, score: Score, start: Tensor) -> tuple[Tensor, Tensor]:
        mean = start[0]
        steps = torch.arange(len(mean), device=mean.device)
        mixing = torch.linalg.cholesky(self.noise_correlation ** (steps - steps[:, None]).abs())
        for _ in range(self.iterations):
            noise = mixing @ torch.randn_like(mean.expand(self.plans, -1, -1))
            plans = (mean + self.plan_spread * noise).clamp(-1, 1)
            returns = score(plans)
            gap = returns.max() - returns
            scale = torch.where(gap.median() > 0, gap.median(), gap.mean()).clamp(min=1e-30)
            weights = (-gap / scale / self.plan_temperature).softmax(0).to(plans.dtype)
            mean = torch.tensordot(weights, plans, 1).clamp(-1, 1)
        return mean[0], mean[None]


def colored_noise(count: int, like: Tensor, exponent: float) -> Tensor:
    """Gaussian sequences (count, *like.shape) of unit variance and power ∝ frequency^−exponent."""
    horizon = len(like)
    frequencies = torch.fft.fftfreq(horizon, device=like.device).abs().clamp(min=1 / horizon)
    amplitudes = frequencies ** (-exponent / 2)
    amplitudes = amplitudes / amplitudes.square().mean().sqrt()
    spectrum = torch.fft.fft(torch.randn_like(like.expand(count, -1, -1)), dim=1)
    return torch.fft.ifft(spectrum * amplitudes[:, None], dim=1).real
