import shutil

import numpy as np
import onnxruntime
import pytest
from made_runs import LARGE, MIXED, MODEL_BASED, PID, PLANNER, SVG, command, trained

import mbrl
from mbrl.cli import export
from mbrl.cli.build import build_task
from mbrl.training import checkpoints
from mbrl.training.run_folder import read_config


def fresh_observations(task):
    random = np.random.default_rng(0)
    observations = []
    for seed in range(50):
        observations.append(task.reset(seed))
        observations.append(task.step(random.uniform(-1, 1, task.action_size)).next_observation)
    return np.array(observations)


@pytest.mark.parametrize(
    ("overrides", "dtype"), [(SVG, "float32"), (LARGE, "float64"), (MIXED, "float32")]
)
def test_one_file_matches_the_policy_in_a_batch_and_alone(tmp_path, overrides, dtype):
    folder = shutil.copytree(trained(overrides), tmp_path / "a")
    before = set(folder.iterdir())
    command(export, f"run_dir={folder}")
    assert set(folder.iterdir()) - before == {folder / "policy.onnx"}
    model = (folder / "policy.onnx").read_bytes()
    assert b".py" not in model

    task = build_task(read_config(folder)["env"])
    observations = fresh_observations(task)
    expected = mbrl.load_policy(folder)(observations)
    session, inputs = onnxruntime.InferenceSession(model), observations.astype(dtype)
    together = session.run(["action"], {"observation": inputs})[0]
    alone = np.concatenate([session.run(None, {"observation": row[None]})[0] for row in inputs])
    allowed = 1e-5 * (task.action_space.high - task.action_space.low)
    assert (np.ptp(expected, axis=0) > 100 * allowed).all()
    for actions in (together, alone):
        assert (actions.shape, actions.dtype) == (expected.shape, task.action_space.dtype)
        assert (np.abs(actions - expected) <= np.maximum(allowed, np.spacing(expected))).all()


@pytest.mark.parametrize("activation", ["relu", "silu"])
def test_a_net_that_float32_cannot_follow_is_exported_in_float64(tmp_path, capsys, activation):
    folder = shutil.copytree(trained(MODEL_BASED), tmp_path / "a")
    saved = checkpoints.load(folder / "policy.pt")
    # The second layer takes back the first one's offset, which has cost float32 its digits.
    saved["state"]["net.biases.0"] += 1e5
    saved["state"]["net.biases.1"] -= 1e5 * saved["state"]["net.weights.1"].sum(1)
    saved["arguments"]["activation"] = activation
    checkpoints.save(folder / "policy.pt", saved)
    command(export, f"run_dir={folder}")
    assert "Input: float32 [batch, 4]. Net: float64" in capsys.readouterr().out
    observations = fresh_observations(build_task(read_config(folder)["env"]))
    session = onnxruntime.InferenceSession(folder / "policy.onnx")
    (actions,) = session.run(None, {"observation": observations.astype(np.float32)})
    np.testing.assert_allclose(actions, mbrl.load_policy(folder)(observations), atol=6e-5)


def test_forcing_float32_on_a_policy_that_needs_more_is_warned_of(tmp_path, capsys):
    folder = shutil.copytree(
        trained(LARGE), tmp_path / "a", ignore=shutil.ignore_patterns("check*")
    )
    command(export, f"run_dir={folder}", "input_dtype=float32", f"output={tmp_path}/b/p.onnx")
    assert "float32 observations move the action" in capsys.readouterr().err
    session = onnxruntime.InferenceSession(tmp_path / "b" / "p.onnx")
    assert session.get_inputs()[0].type == "tensor(float)"


def test_a_file_that_misses_the_tolerance_is_not_written(tmp_path):
    with pytest.raises(SystemExit, match="over tolerance=1e-30"):
        command(export, f"run_dir={trained(LARGE)}", "tolerance=1e-30", f"output={tmp_path}/p.onnx")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("overrides", "argument", "message"),
    [
        (PLANNER, "seed=0", "no policy net: algorithm=pets is a planner"),
        (PID, "seed=0", "algorithm=pid acts without one.*gains are in summary.json"),
        (MIXED, "output=policy.pt", "ends in .onnx"),
        (MIXED, "input_dtype=half", "auto, float32, float64"),
        (MIXED, "run_dir=.", "not a run folder"),
    ],
)
def test_mistakes_are_named(overrides, argument, message):
    with pytest.raises(SystemExit, match=message):
        command(export, f"run_dir={trained(overrides)}", argument)
