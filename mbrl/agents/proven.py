"""Choosing the policy to ship by trying it out in real training episodes."""

import copy
import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import nn

from mbrl.agents.policy import Policy
from mbrl.data import Experience

# Returns may differ by luck alone by this many times the range of the warm-up's.
_LUCK = 3


@dataclass
class _Record:
    episode: str = "warm-up"
    """`warm-up` if it began before learning did, `exploring` or `trial`."""
    earned: float = 0.0
    length: int = 0
    bars: dict[str, float] = field(default_factory=dict)
    """The return to reach, for each kind of episode."""
    random_range: tuple[float, float] | None = None
    """The least and the greatest return of an episode of random actions."""
    learning: bool = False
    can_fail: bool = False
    chosen: bool = False


class Proven(nn.Module):
    """`policy` is the last copy of `candidate` that passed a trial.

    After an exploring episode that passes, a frozen copy acts for the next one, without noise: that
    is its trial. Until an episode has terminated or collapsed there are no trials, and each one
    ends with a new copy. After TD7's policy checkpoints (Fujimoto et al. 2023).
    """

    def __init__(self, candidate: Policy, memory: int) -> None:
        super().__init__()
        self.policy = copy.deepcopy(candidate).requires_grad_(False)
        self.on_trial = copy.deepcopy(self.policy)
        self.candidate_state, self.memory = candidate.state_dict, memory
        self.record = _Record()

    def act(self, observation: np.ndarray, explore: bool) -> np.ndarray | None:
        """None where the learner should explore."""
        if explore and self.record.episode != "trial":
            return None
        policy = self.on_trial if explore else self.policy
        state = torch.from_numpy(observation[None]).to(policy.normalizer.mean.device)
        return policy(state)[0].cpu().numpy()

    def observe(self, experience: Experience) -> None:
        record = self.record
        record.earned += float(experience.reward)
        record.length += 1
        record.can_fail |= bool(experience.terminated)
        if experience.terminated or experience.truncated:
            record.episode = self._end_episode(record)
            record.earned, record.length = 0.0, 0

    def follow(self) -> None:
        """Call after each update. Until a policy has been chosen, the newest is shipped."""
        self.record.learning = True
        if not self.record.chosen:
            self.policy.load_state_dict(self.candidate_state())

    def _end_episode(self, record: _Record) -> str:
        """Returns the next one's kind."""
        if record.episode == "warm-up":
            if record.learning:
                return "exploring"
            known = (record.earned, *(record.random_range or ()))
            record.random_range = min(known), max(known)
            return "warm-up"
        record.can_fail |= self._collapsed(record)
        passed = self._passes(record)
        if not record.can_fail:
            self._choose(self.candidate_state())
            record.bars["trial"] = record.bars["exploring"]
        elif passed:
            if record.episode == "exploring":
                self.on_trial.load_state_dict(self.candidate_state())
                return "trial"
            self._choose(self.on_trial.state_dict())
        return "exploring"

    def _collapsed(self, record: _Record) -> bool:
        """Whether it lost half of the gain over random actions, and more than luck explains."""
        if record.random_range is None or record.episode not in record.bars:
            return False
        bar, (least, greatest) = record.bars[record.episode], record.random_range
        return bar - record.earned > max((bar - greatest) / 2, _LUCK * (greatest - least))

    def _passes(self, record: _Record) -> bool:
        """A return that passes is the new bar. Others draw it down, so that luck is forgotten."""
        excess = max(0, record.bars.get(record.episode, -math.inf) - record.earned)
        kept = max(0, 1 - record.length / self.memory)
        record.bars[record.episode] = record.earned + kept * excess
        return not excess

    def _choose(self, state: dict[str, Any]) -> None:
        self.policy.load_state_dict(state)
        self.record.chosen = True

    def get_extra_state(self) -> dict[str, Any]:
        return asdict(self.record)

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.record = _Record(**copy.deepcopy(state))
