import csv
import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
import yaml
from composed import config_of
from made_runs import PID, PLANNER, SVG, command, trained
from processes import rows

import mbrl
from mbrl.cli import evaluate, export, report, train
from mbrl.cli.added_keys import implied_values
from mbrl.cli.build import build_task
from mbrl.errors import InputError
from mbrl.training import checkpoints
from mbrl.training.run_folder import flatten, read_config
from mbrl.training.seeding import EVALUATION, episode_seed

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(params=["format_1", "svg_1", "cautious_svg_1", "cautious_svg_2"])
def folder(request, tmp_path):
    return shutil.copytree(STORED / request.param, tmp_path / "run")


def read(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def evaluated(folder, capsys, *arguments):
    capsys.readouterr()
    command(evaluate, f"run_dir={folder}", "episodes=2", *arguments)
    return json.loads(capsys.readouterr().out)["return"]


def test_it_is_evaluated_diagnosed_and_reported_on(folder, capsys):
    expected = read(folder, "summary")["eval/return"]
    assert evaluated(folder, capsys) == evaluated(folder, capsys, "diagnostics=true") == expected
    command(report, f"runs={folder}")
    assert [float(row["iqm"]) for row in summary_rows(folder)] == [expected]


def summary_rows(folder):
    return list(csv.DictReader((folder / "summary.csv").read_text().splitlines()))


def test_its_policy_and_its_export_take_the_actions_it_recorded(folder):
    command(export, f"run_dir={folder}")
    session, policy = onnxruntime.InferenceSession(folder / "policy.onnx"), mbrl.load_policy(folder)
    env = build_task(config_of("env=inverted_pendulum")["env"]).env
    observation, _ = env.reset(seed=episode_seed(0, EVALUATION, 0))
    for action in np.float32(read(folder, "trace")["actions"]):
        (exported,) = session.run(None, {"observation": np.float32([observation])})
        np.testing.assert_allclose([policy(observation), exported[0]], [action] * 2, atol=1e-4)
        observation = env.step(action)[0]


def test_it_is_extended_by_a_command_that_gives_its_settings(folder):
    stored, before = flatten(read_config(folder)), rows(folder)
    choices = [f"{group}={stored[f'{group}.name']}" for group in ("algorithm", "env", "model_loss")]
    settings = stored | implied_values(stored, flatten(config_of(" ".join(choices))))
    settings |= {"steps": stored["steps"] + 25, "run_dir": str(folder)}
    # A value that only another algorithm uses must not stand in the way.
    settings["env.pets.warmup_steps"] += 1
    command(train, *choices, *(f"++{key}={json.dumps(value)}" for key, value in settings.items()))
    after = rows(folder)
    assert after[: len(before)] == before and after[-1]["env_step"] == settings["steps"]
    assert any("loss/model" in row for row in after[len(before) :])


def older(source, folder, *keys):
    """A copy, as a release that did not yet have these keys would have written it."""
    config = read_config(shutil.copytree(source, folder))
    for key in keys:
        node, _, name = key.rpartition(".")
        del (config[node] if node else config)[name]
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder


@pytest.mark.parametrize(
    ("overrides", "added"),
    [
        (
            f"{SVG} model.target=difference learner.target_rate=0.005",
            "model.target learner.target_rate",
        ),
        (f"{PLANNER} algorithm.particles=5", "algorithm.particles buffer_size"),
        (f"{PID} algorithm.dither=0.1", "algorithm.dither env.distractors"),
    ],
    ids=["svg", "pets", "pid"],
)
def test_keys_added_later_change_nothing_for_an_older_run(overrides, added, tmp_path, capsys):
    source = trained(overrides)
    config = read_config(source)
    folder = older(source, tmp_path / "old", "env.history", *added.split())
    assert evaluated(folder, capsys) == read(source, "summary")["eval/return"]

    # Beside another seed from today's release, it is one group.
    shutil.copytree(source, tmp_path / "new")
    (tmp_path / "new" / "config.yaml").write_text(yaml.safe_dump(config | {"seed": 1}))
    command(report, f"runs={tmp_path}")
    assert [row["seeds"] for row in summary_rows(tmp_path)] == ["2"]

    train.train(config | {"run_dir": str(folder), "steps": config["steps"] + 1})
    assert rows(folder)[-1]["env_step"] == config["steps"] + 1


@pytest.mark.parametrize("folder", ["format_1"], indirect=True)
def test_an_added_key_that_changes_the_run_is_refused_with_the_value_it_had(folder, tmp_path):
    config = read_config(folder)
    old = older(folder, tmp_path / "old", "learner.discount")
    config["learner"]["discount"] = 0.9
    with pytest.raises(InputError, match=r":\n  learner.discount: 0.99 -> 0.9$"):
        train.train(config | {"run_dir": str(old)})


def test_state_added_later_starts_from_its_initial_value_with_a_warning(tmp_path, caplog):
    agent = torch.nn.Linear(1, 1)
    bias = agent.bias.item()
    checkpoints.restore_agent(agent, {"weight": torch.ones(1, 1)}, tmp_path)
    assert (agent.weight.item(), agent.bias.item()) == (1, bias) and "lacks bias" in caplog.text
    with pytest.raises(InputError, match=r"does not fit.*gain"):
        checkpoints.restore_agent(agent, {"gain": torch.ones(1)}, tmp_path)
