"""What the log's inputs allow a model to learn."""

from typing import NamedTuple

import numpy as np

from mbrl.identify.log import Log, spread_out
from mbrl.identify.model import Scales

_HISTORY, _MOST_ROWS, _MOST_VALUES = 4, 20_000, 4_000_000
# An input is a function of the others if they explain all but this share of its surprise.
_DEPENDENT = 1e-3
_NO_SURPRISE = 1e-12


class Excitation(NamedTuple):
    still: list[str]
    """Inputs that never moved."""
    dependent: list[str]
    """Actions that follow from the other columns, so their effect cannot be told apart."""
    feedback: bool
    """Whether some action answers to the states, as under a controller."""


def examine_inputs(log: Log, scales: Scales, end: int) -> Excitation:
    """Regress each action on the inputs' past, then on the states too: a Granger test, by BIC."""
    size, columns = len(log.states), len(log.names)
    moves = scales.high > scales.low
    still = [log.names[column] for column in range(size, columns) if not moves[column]]
    history = int(np.clip(len(log.transitions(_HISTORY, end=end)) // (5 * columns), 1, _HISTORY))
    rows = log.transitions(history, end=end)
    rows = rows[spread_out(len(rows), min(_MOST_ROWS, _MOST_VALUES // (history * columns)))]
    windows = (log.windows(rows, history) - scales.mean) / scales.std
    newest = np.arange(history)[:, None] == history - 1
    is_state = np.arange(columns) < size
    is_action = np.isin(np.arange(columns), np.arange(columns)[log.action_columns])

    def surprise(known: np.ndarray, targets: np.ndarray | np.integer) -> np.ndarray:
        features, wanted = np.c_[windows[:, known], np.ones(len(rows))], windows[:, -1, targets]
        errors = wanted - features @ np.linalg.lstsq(features, wanted, rcond=1e-9)[0]
        return np.mean(errors**2, 0) + _NO_SURPRISE

    actions, earlier = np.flatnonzero(is_action & moves), ~(newest & is_action)
    alone, informed = surprise(earlier & ~is_state, actions), surprise(earlier, actions)
    evidence = len(rows) * np.log(alone / informed)
    dependent = [
        log.names[action]
        for action, before in zip(actions, alone, strict=True)
        if surprise(~(newest & (np.arange(columns) == action)), action) < _DEPENDENT * before
    ]
    return Excitation(still, dependent, bool((evidence > history * size * np.log(len(rows))).any()))
