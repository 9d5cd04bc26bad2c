"""From a Minari data set to a `Log`."""

from pathlib import Path

import gymnasium as gym
import numpy as np

from mbrl.errors import InputError
from mbrl.identify.log import Log
from mbrl.identify.tables import require_few_rows


def read_minari(name: str) -> Log:
    """A data set on this machine, by its id or its folder. Each episode is a batch."""
    try:
        import minari
    except ImportError as error:
        raise InputError("Minari data need: pip install 'value-mbrl[minari]'") from error
    folder = Path(name).expanduser() / "data"
    try:
        data = minari.MinariDataset(folder) if folder.is_dir() else minari.load_dataset(name)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"cannot read the Minari data set {name}. If it is not on this machine yet, fetch it "
            f"with `minari download {name}`. ({error})"
        ) from error
    require_few_rows(data.total_steps)
    if not isinstance(data.action_space, gym.spaces.Box) or not data.total_steps:
        raise InputError(f"{name} must hold steps with continuous actions, not {data.action_space}")

    def flat(space: gym.Space, values: np.ndarray | dict) -> np.ndarray:
        if isinstance(space, gym.spaces.Dict):
            return np.hstack([flat(space[key], values[key]) for key in space])
        if not isinstance(space, gym.spaces.Box):
            raise InputError(f"{name} has observations that are not continuous: {space}")
        return np.asarray(values, float).reshape(len(values), -1)

    episodes = []
    for episode in data.iterate_episodes():
        actions = flat(data.action_space, episode.actions)
        steps = np.c_[actions, episode.rewards, episode.terminations, np.ones(len(actions))]
        # The last observation has no step of its own.
        steps = np.r_[steps, [[*actions[-1], 0, 0, 0]]]
        episodes.append(np.c_[flat(data.observation_space, episode.observations), steps])
    table = np.concatenate(episodes)
    complete = np.isfinite(table).all(1)
    linked = (table[:, -1] == 1) & np.r_[complete[1:], False]
    left_out = {
        "rows_with_missing_values": int((~complete).sum()),
        "batch_boundaries": len(episodes) - 1,
        "transitions": len(table) - 1 - int((linked & complete).sum()),
    }
    table = table[complete]
    return Log(
        [f"observation_{index}" for index in range(gym.spaces.flatdim(data.observation_space))],
        [f"action_{index}" for index in range(gym.spaces.flatdim(data.action_space))],
        [],
        table[:, :-3],
        linked[complete],
        1.0,
        "steps",
        left_out,
        table[:, -3],
        table[:, -2] == 1,
    )
