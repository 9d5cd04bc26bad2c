"""A fitted model as a Gymnasium environment, with the id `mbrl.identify.simulator:Fitted-v0`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from mbrl.errors import InputError
from mbrl.identify.model import disagreement
from mbrl.identify.names import find_column
from mbrl.identify.storage import load_fit

Numbers = float | Sequence[float]

gym.register("Fitted-v0", f"{__name__}:FittedPlant", max_episode_steps=200)


class FittedPlant(gym.Env):
    """Hold the `controlled` states, given by name or position, at `set_point`.

    An episode starts from a random place in the log, and replays its measured disturbances. The
    reward is minus the mean error, in logged deviations, less `penalty` for each multiple by which
    the members disagree more than they usually do on the log. With `incremental`, an action is a
    move of at most `max_move`. Limits default to the log's, and pass them only with `extrapolate`.
    """

    def __init__(
        self,
        model: str | Path,
        set_point: Numbers,
        controlled: int | str | Sequence[int | str] = 0,
        action_low: Numbers | None = None,
        action_high: Numbers | None = None,
        incremental: bool = False,
        max_move: Numbers | None = None,
        penalty: float = 1.0,
        noisy: bool = True,
        extrapolate: bool = False,
    ) -> None:
        self.model, self.log = load_fit(model)
        if not isinstance(penalty, int | float) or not 0 <= penalty < np.inf:
            raise InputError(f"env.penalty must be a number of at least 0, not {penalty!r}")
        for key, flag in (("noisy", noisy), ("extrapolate", extrapolate)):
            if not isinstance(flag, bool):
                raise InputError(f"env.{key} must be true or false, not {flag!r}")
        self.penalty, self.noisy, self.extrapolate = penalty, noisy, extrapolate
        self.incremental = incremental
        self.dt, self.time_unit = self.log.sample_time, self.log.time_unit
        self._size, self._actions = len(self.log.states), self.log.action_columns
        # A move needs the last position, even where the model does not.
        self.history = max(self.model.history, 1 + incremental)
        self._starts = self.log.transitions(self.history)

        chosen = [controlled] if isinstance(controlled, int | str) else controlled
        self.controlled = np.array([self._state_index(state) for state in chosen], int)
        self.set_point = self._checked("set_point", set_point, self.controlled)
        self._limit_actions(action_low, action_high, max_move)
        self._lay_out_observation()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._start, self._steps = self.np_random.choice(self._starts), 0
        self._window = self.log.windows(np.array([self._start]), self.history)
        return self.observation(self._window[0]), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        window, model = self._window, self.model
        window[0, -1, self._actions] = self.position(action, window[0])
        changes = model.changes(model.features(window[:, -model.history :]))
        change = changes.sum(0) / len(changes)
        if self.noisy and model.noise is not None:
            change += self.np_random.standard_normal(self._size) @ model.noise
        states = model.advance(window, change)
        self._steps += 1
        window[0, :-1] = window[0, 1:]
        window[0, -1, : self._size] = states[0]
        if self.log.disturbances:
            measured = slice(self._actions.stop, None)
            window[0, -1, measured] = self.log.values[self._replayed_row(), measured]
        excess = self.excess_disagreement(changes)
        reward = self.reward(states, excess)
        info = {"excess_disagreement": float(excess[0])}
        return self.observation(window[0]), float(reward[0]), False, False, info

    def observation(self, rows: np.ndarray) -> np.ndarray:
        """What a policy sees of the latest rows (..., at least `history`, columns), oldest first.

        Columns are the states, actions and disturbances. The newest row's actions are not read.
        """
        return np.asarray(rows, float)[..., -1 - self._ages, self._columns]

    def position(self, action: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Where `action` puts the actuators after the latest rows, within their limits."""
        action = np.minimum(np.maximum(action, self.action_space.low), self.action_space.high)
        if not self.incremental:
            return action
        moved = np.asarray(rows)[-2, self._actions] + action
        return np.minimum(np.maximum(moved, self.low), self.high)

    def excess_disagreement(self, changes: np.ndarray) -> np.ndarray:
        return np.maximum(disagreement(changes) / self.model.usual_disagreement - 1, 0)

    def reward(self, states: np.ndarray, excess: np.ndarray) -> np.ndarray:
        """Of steps that lead to `states` (batch, state_size)."""
        errors = np.abs(states[:, self.controlled] - self.set_point)
        return -(errors @ self._error_weights) - self.penalty * excess

    def _replayed_row(self) -> int:
        """Goes back and forth over the start's unbroken stretch, so disturbances never jump."""
        past, future = self.log.past[self._start], self.log.future[self._start]
        return (
            self._start + future - abs((past + self._steps) % (2 * (past + future)) - past - future)
        )

    def _state_index(self, state: int | str) -> int:
        if isinstance(state, str):
            return find_column(state, self.log.states)
        if state not in range(self._size):
            known = ", ".join(f"{index} ({name})" for index, name in enumerate(self.log.states))
            raise InputError(f"env.controlled must be among the states {known}, not {state}")
        return state

    def _for_each(self, key: str, given: Numbers, columns: np.ndarray) -> np.ndarray:
        numbers = (
            list(given) if isinstance(given, Sequence | np.ndarray) else [given] * len(columns)
        )
        real = all(isinstance(number, int | float) and np.isfinite(number) for number in numbers)
        if not real or len(numbers) != len(columns):
            names = [self.log.names[column] for column in columns]
            raise InputError(f"env.{key} must be a number, or one for each of {names}, not {given}")
        return np.array(numbers, float)

    def _checked(self, key: str, given: Numbers, columns: np.ndarray) -> np.ndarray:
        numbers = self._for_each(key, given, columns)
        for number, column in zip(numbers, columns, strict=True):
            low, high = self.model.scales.low[column], self.model.scales.high[column]
            if not self.extrapolate and not low <= number <= high:
                raise InputError(
                    f"env.{key} puts {self.log.names[column]!r} at {number:g}, but the fitted rows "
                    f"cover only {low:.10g} to {high:.10g}. Allow it with env.extrapolate=true."
                )
        return numbers

    def _limit_actions(
        self, low: Numbers | None, high: Numbers | None, max_move: Numbers | None
    ) -> None:
        columns, scales = np.arange(len(self.log.names))[self._actions], self.model.scales
        self.low, self.high = (
            logged[columns] if given is None else self._checked(key, given, columns)
            for key, given, logged in (
                ("action_low", low, scales.low),
                ("action_high", high, scales.high),
            )
        )
        if (self.low > self.high).any():
            raise InputError(f"env.action_low {self.low} is above env.action_high {self.high}")
        if (self.low == self.high).all():
            raise InputError("no action can move: each is constant in the log, or by its limits")
        if (still := scales.low[columns] == scales.high[columns]).any():
            raise InputError(
                f"{self.log.actions[still.argmax()]!r} never moved in the fitted rows, so the "
                "model cannot tell what it does. Fit again without it."
            )
        bounds = self.low, self.high
        if self.incremental:
            moves = np.abs(np.diff(self.log.values[:, columns], axis=0))[self.log.linked[:-1]].max(
                0
            )
            moves = moves if max_move is None else self._for_each("max_move", max_move, columns)
            if (moves <= 0).any():
                raise InputError(f"env.max_move must be above 0, not {moves}")
            bounds = -moves, moves
        elif max_move is not None:
            raise InputError("env.max_move needs env.incremental=true")
        self.action_space: gym.spaces.Box = gym.spaces.Box(*bounds, dtype=np.float64)

    def _lay_out_observation(self) -> None:
        """The model's own inputs but for the coming action, newest first: the states lead."""
        lags, names = self.model.lags, self.log.names
        is_action = np.zeros(len(names), bool)
        is_action[self._actions] = True
        depth = np.where(np.arange(len(names)) < self._size, *lags)
        depth[is_action] = max(lags.inputs, 1 + self.incremental)
        seen = np.arange(self.history)[:, None] < depth
        seen[0] &= ~is_action
        self._ages, self._columns = np.nonzero(seen)
        self.observation_names = [
            names[column] + (f" [-{age}]" if age else "")
            for age, column in zip(self._ages, self._columns, strict=True)
        ]
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, self._ages.shape, np.float64)
        self._error_weights = 1 / self.model.scales.std[self.controlled] / len(self.controlled)
