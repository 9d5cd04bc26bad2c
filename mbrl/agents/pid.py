"""A PID loop for each action, tuned on the training episodes."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from mbrl.agents import pid_tuning as tuning
from mbrl.agents.base import Agent, Metrics, timed
from mbrl.agents.pid_law import LoopMemory, start_loops, step_loops
from mbrl.data import Experience
from mbrl.errors import InputError

if TYPE_CHECKING:
    from mbrl.envs.set_points import SetPoints

# Each action's chance per step of jumping to a new level during the bump test.
_BUMP_CHANCE = 0.15
# An incremental actuator goes up to this many full moves from its start. Smaller bumps drown in a
# plant's drift, and can then give the wrong sign.
_BUMP_MOVES = 3
# A trial lasts until an episode ends after this share of the steps before it, and at most
# `_LONGEST_TRIAL` times as long.
_TRIAL_SHARE, _LONGEST_TRIAL = 0.25, 10
# Gains fail their trial if they do this much worse than the proven ones in a single episode.
_MARGIN = 0.3
# How far a search may go from the proven settings: about a factor of 3 in the gains.
_REACH = 1.1
# Tuning uses the newest steps only: they are from near the set point, and bound its cost.
_RECENT_SHARE, _RECENT_STEPS = 0.8, 10_000
# What a checkpoint holds, besides the log and the running loops.
_ARRAYS = ("level", "travel", "scale", "pairing", "proven", "on_trial")
_NUMBERS = ("proven_cost", "reach", "trial_start")


class PID(Agent):
    """Opens with `test_steps` of random bumps, from which it finds each loop's pairing and sign.

    Then it alternates between tuning on the episodes so far and trying the result on the task, with
    noise of deviation `dither` on the actions to keep their effect measurable. Evaluation uses the
    last gains that passed their trial. Without `derivative` the loops are PI. `action_range` scales
    the logged gains to the task's units.
    """

    def __init__(
        self,
        set_points: SetPoints | None,
        action_range: np.ndarray,
        steps: int | None = None,
        warmup_steps: int = 0,
        test_steps: int = 400,
        dither: float = 0.1,
        derivative: bool = True,
    ) -> None:
        super().__init__()
        if set_points is None:
            raise InputError(
                "algorithm=pid needs a set point: give env.controlled and env.set_point"
            )
        if steps is not None and steps < max(test_steps, warmup_steps + 1):
            raise InputError(
                f"steps={steps} ends before the PID is first tuned. Raise it, or lower "
                f"algorithm.test_steps={test_steps} and warmup_steps={warmup_steps}."
            )
        self.set_points, self.action_range = set_points, action_range
        self.test_steps, self.dither, self.derivative = test_steps, dither, derivative
        # A row for each step: its errors, action and next errors, and whether its episode ended.
        self.log: list[np.ndarray] = []
        self.level = self.travel = np.zeros(len(action_range))
        self.scale = np.ones(len(set_points))
        self.pairing = np.zeros((len(set_points), len(action_range)))
        self.proven = self.on_trial = np.zeros((tuning.SETTINGS, len(action_range)))
        self.proven_cost, self.reach, self.trial_start = math.inf, _REACH, 0
        self.memories: dict[bool, LoopMemory] = {}

    def act(self, observation: np.ndarray, *, explore: bool, first: bool = False) -> np.ndarray:
        if explore and not self.trial_start:
            return self._bump(first)
        gains = tuning.gains_from(self.on_trial if explore else self.proven)
        error = self._errors(observation) / self.scale @ self.pairing
        if first or explore not in self.memories:
            self.memories[explore] = start_loops(gains, error)
        action, self.memories[explore] = step_loops(
            gains, self.memories[explore], error, self.set_points.incremental
        )
        if explore:
            action = (action + self.dither * torch.randn(len(action)).numpy()).clip(-1, 1)
        return action

    def _bump(self, first: bool) -> np.ndarray:
        chances, levels = torch.rand(2, len(self.level)).numpy()
        self.level = np.where((chances < _BUMP_CHANCE) | first, 2 * levels - 1, self.level)
        if not self.set_points.incremental:
            return self.level
        # An incremental actuator is moved there and back, not run into its limit.
        before = 0 * self.travel if first else self.travel
        move = (_BUMP_MOVES * self.level - before).clip(-1, 1)
        self.travel = before + move
        return move

    def _errors(self, observation: np.ndarray) -> np.ndarray:
        return self.set_points.values - observation[self.set_points.controlled]

    def observe(self, experience: Experience) -> None:
        before, after = map(self._errors, (experience.observation, experience.next_observation))
        ended = experience.terminated or experience.truncated
        self.log.append(np.concatenate([before, experience.action, after, [ended]]))

    def update(self) -> Metrics:
        metrics: Metrics = {}
        if self._trial_is_over():
            with timed(metrics, "tune"):
                metrics |= self._judge_trial() if self.trial_start else self._tune_first()
            self.trial_start = len(self.log)
            metrics |= self._proven_gains()
        return metrics

    def _trial_is_over(self) -> bool:
        if not self.trial_start:
            return len(self.log) >= self.test_steps
        planned = (len(self.log) - self.trial_start) / (_TRIAL_SHARE * self.trial_start)
        return planned >= (1 if self.log[-1][-1] else _LONGEST_TRIAL)

    def _tune_first(self) -> Metrics:
        errors = np.array(self.log)[:, : len(self.scale)]
        sizes = np.sqrt(np.mean(errors**2, 0))
        self.scale = np.where(sizes > 0, sizes, 1)
        model = tuning.Regression.select(self._records(0))
        self.pairing = tuning.pair_loops(model)
        self.proven = self.on_trial = self._search(model, None)
        return {}

    def _judge_trial(self) -> Metrics:
        trial = self._records(self.trial_start)
        cost = float(np.abs(np.concatenate([record.errors[1:] for record in trial])).mean())
        was_repeat = np.array_equal(self.on_trial, self.proven)
        if was_repeat or cost <= self.proven_cost * (1 + _MARGIN / math.sqrt(len(trial))):
            self.reach = self.reach if was_repeat else min(2 * self.reach, _REACH)
            self.proven, self.proven_cost = self.on_trial, cost
            recent = min(int(_RECENT_SHARE * len(self.log)), _RECENT_STEPS)
            model = tuning.Regression.select(self._records(len(self.log) - recent))
            self.on_trial = self._search(model, self.proven)
        else:
            # The proven gains run again, in case their score was luck.
            self.on_trial, self.reach = self.proven, self.reach / 2
        return {"pid/trial_error": cost}

    def _search(self, model: tuning.Regression, around: np.ndarray | None) -> np.ndarray:
        replay = tuning.Replay(model, self.pairing, self.set_points.incremental)
        seed = int(torch.randint(2**31, ()))
        return tuning.best_settings(replay, around, self.reach, self.derivative, seed)

    def _records(self, start: int) -> list[tuning.Record]:
        """The log from step `start` on, by episode."""
        rows, size = np.array(self.log[start:]), len(self.scale)
        return [
            tuning.Record(
                np.vstack([episode[:1, :size], episode[:, -1 - size : -1]]) / self.scale,
                episode[:, size : -1 - size],
            )
            for episode in np.split(rows, np.flatnonzero(rows[:-1, -1]) + 1)
        ]

    def _proven_gains(self) -> Metrics:
        """By action, in its units for each unit of error, and in the task's unit of time."""
        gains, dt = tuning.gains_from(self.proven), self.set_points.dt
        units = 0.5 * self.action_range * (1 / self.scale @ self.pairing)
        named = {
            "controlled": np.where(
                self.pairing.any(0), self.set_points.controlled @ self.pairing, -1
            ),
            "kp": units * gains.proportional,
            "ki": units * gains.integral / dt,
            "kd": units * gains.derivative * dt,
            "filter_time": dt * gains.smoothing / (1 - gains.smoothing),
        }
        return {
            f"pid/{name}_{action}": float(value)
            for name, values in named.items()
            for action, value in enumerate(values)
        }

    def get_extra_state(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {"log": self.log, "memory": self.memories.get(True, ())}
        return {
            "arrays": {name: torch.from_numpy(np.array(array)) for name, array in arrays.items()},
            "numbers": {name: getattr(self, name) for name in _NUMBERS},
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        arrays = {name: tensor.numpy() for name, tensor in state["arrays"].items()}
        self.log, memory = list(arrays.pop("log")), arrays.pop("memory")
        self.memories = {True: LoopMemory(*memory)} if len(memory) else {}
        vars(self).update(arrays | state["numbers"])
