import random

import gymnasium as gym
import numpy as np
import pytest
import torch
from faulty_tasks import Drift

from mbrl.envs.task import Task
from mbrl.errors import InputError
from mbrl.training import checkpoints
from mbrl.training.task_file import save_task


class Toucher:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_loading_runs_no_pickled_code(tmp_path):
    torch.save({"format": 1, "agent": Toucher(tmp_path / "ran")}, tmp_path / "a.pt")
    with pytest.raises(InputError, match=r"a\.pt"):
        checkpoints.load(tmp_path / "a.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [[1], {"weights": 1}, {"format": "one"}])
def test_another_programs_file_is_named(content, tmp_path):
    torch.save(content, tmp_path / "a.pt")
    with pytest.raises(InputError, match=r"a\.pt"):
        checkpoints.load(tmp_path / "a.pt")


def test_a_newer_format_is_refused_and_not_taken_for_damage(tmp_path):
    checkpoints.save_checkpoint(tmp_path, {})
    checkpoints.save_checkpoint(tmp_path, {"format": checkpoints.FORMAT + 1})
    with pytest.raises(InputError, match="newer value-mbrl"):
        checkpoints.load_checkpoint(tmp_path, repair=True)


def test_a_changed_byte_is_noticed_or_harmless(tmp_path):
    path, weights, draws = tmp_path / "a.pt", torch.randn(200), random.Random(0)
    checkpoints.save(path, {"weights": weights})
    data, noticed = path.read_bytes(), 0
    for place in draws.sample(range(len(data)), 300):
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x08]) + data[place + 1 :])
        try:
            assert torch.equal(checkpoints.load(path)["weights"], weights)
        except checkpoints.DamagedFileError:
            noticed += 1
    assert noticed > 100


def test_the_task_file_describes_nested_spaces_in_flattening_order(tmp_path):
    env, spaces = Drift(), gym.spaces
    parts = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)])
    env.observation_space = spaces.Dict([("z", spaces.Box(0, 1, (2, 3), np.float64)), ("a", parts)])
    save_task(tmp_path, Task(env))
    saved = checkpoints.load(tmp_path / "task.pt")
    assert saved["low"].tolist() == [-2, -2] and saved["high"].dtype == torch.float64
    assert (saved["action_shape"], saved["action_dtype"]) == ([2], "float32")
    assert saved["observation_dtype"] == "float64"
    described = [{"type": "Discrete", "n": 3, "start": -1}, {"type": "Other"}]
    assert list(saved["observation_space"]["spaces"].items()) == [
        ("z", {"type": "Box", "shape": [2, 3]}),
        ("a", {"type": "Tuple", "spaces": described}),
    ]
