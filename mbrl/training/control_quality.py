"""The figures by which a control engineer judges a closed-loop response."""

import numpy as np

from mbrl.envs.set_points import SetPoints

# Without a given tolerance, settled means within this share of the episode's largest error.
_SETTLED_SHARE = 0.05


def control_quality(
    values: np.ndarray, actions: np.ndarray, set_points: SetPoints, step_limit: int | None = None
) -> dict[str, float]:
    """Scores of one episode, in the task's own units.

    `values` (steps + 1, controlled) begins with the reset's, which no controller can change and
    the errors leave out. `actions` is (steps, action_size). MAPE is in per cent of the set point,
    so it skips set points of zero. What never settles counts as settling at `step_limit`.
    """
    errors = values - set_points.values
    sizes = np.abs(errors[1:])
    tolerance = set_points.tolerance
    if tolerance is None:
        tolerance = _SETTLED_SHARE * np.abs(errors).max(0)
    outside = np.abs(errors) > tolerance
    # A variable that starts at its set point has no far side: any departure counts.
    beyond = np.where(outside[0], -np.sign(errors[0]) * errors[1:], sizes)
    settled_at = int(np.flatnonzero(outside.any(1)).max(initial=-1)) + 1
    if settled_at > len(actions):
        settled_at = step_limit or len(actions)
    moves = actions if set_points.incremental else np.diff(actions, axis=0)
    scores = {
        "mae": sizes.mean(),
        "mse": np.mean(sizes**2),
        "rmse": np.sqrt(np.mean(sizes**2)),
        "overshoot": beyond.max(initial=0),
        "settling_time": settled_at * set_points.dt,
        "movement": np.abs(moves).sum(dtype=float),
    }
    if (nonzero := set_points.values != 0).any():
        scores["mape"] = 100 * np.mean(sizes[:, nonzero] / np.abs(set_points.values[nonzero]))
    return {name: float(score) for name, score in scores.items()}
