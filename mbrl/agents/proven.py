"""Choosing the policy to ship by what it did in real training episodes."""

import copy
import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from mbrl.agents.policy import Policy
from mbrl.data import Experience


@dataclass
class _Record:
    bar: float = -math.inf
    """The return that an episode must reach."""
    earned: float = 0.0
    length: int = 0
    learning: bool = False
    on_trial: bool = False
    """Whether all actions of this episode came after learning began."""
    can_fail: bool = False


class Proven(nn.Module):
    """`policy` is a copy of `candidate` from the end of the last episode that reached the bar.

    That episode's return is the new bar. A worse one draws the bar towards its own return, over
    about `memory` steps, so that a lucky episode does not hold for ever. On a task whose episodes
    have never terminated, every episode passes. After TD7's checkpoints (Fujimoto et al. 2023).
    """

    def __init__(self, candidate: Policy, memory: int) -> None:
        super().__init__()
        self.policy = copy.deepcopy(candidate).requires_grad_(False)
        self.candidate_state, self.memory = candidate.state_dict, memory
        self.record = _Record()

    def act(self, observation: np.ndarray) -> np.ndarray:
        state = torch.from_numpy(observation[None]).to(self.policy.normalizer.mean.device)
        return self.policy(state)[0].cpu().numpy()

    def observe(self, experience: Experience) -> None:
        record = self.record
        record.earned += float(experience.reward)
        record.length += 1
        record.can_fail |= bool(experience.terminated)
        if experience.terminated or experience.truncated:
            if record.on_trial:
                self._judge(record)
            record.earned, record.length, record.on_trial = 0.0, 0, record.learning

    def follow(self) -> None:
        """Call after each update. Until an episode has been judged, the newest policy is best."""
        self.record.learning = True
        if self.record.bar == -math.inf:
            self.policy.load_state_dict(self.candidate_state())

    def _judge(self, record: _Record) -> None:
        if record.earned >= record.bar or not record.can_fail:
            self.policy.load_state_dict(self.candidate_state())
            record.bar = record.earned
        else:
            record.bar += (record.earned - record.bar) * min(1, record.length / self.memory)

    def get_extra_state(self) -> dict[str, Any]:
        return asdict(self.record)

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.record = _Record(**state)
