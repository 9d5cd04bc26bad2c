import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from composed import config_of
from identify.made_logs import fitted_tank, tank
from made_runs import command

from mbrl import load_policy
from mbrl.cli import export, fit
from mbrl.cli.train import train
from mbrl.identify import example
from mbrl.identify.simulator import FittedPlant

ALGORITHMS = sorted(path.stem for path in Path(__file__).parents[2].glob("conf/algorithm/*.yaml"))
QUICK = "max_epochs=1", "hidden=[4]", "max_history=4"
TANK = "data=log.csv", "time=t", "states=[y]", "actions=[u]", "run_dir=m", *QUICK


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tank(200).to_csv("log.csv", index=False)


def summary(folder="m"):
    return json.loads(Path(folder, "summary.json").read_text())


def train_on_tank(algorithm):
    task = f"env=fitted env.model={fitted_tank(2, 3)} env.set_point=6 env.max_episode_steps=20"
    train(config_of(f"{task} algorithm={algorithm} experiment=debug steps=104 run_dir=a"))


def test_the_generated_log_is_fitted_and_reported(capsys):
    command(example, "drum.csv", "--rows=800")
    columns = "time=Time (s)", 'states=["Moisture (%)"]', 'disturbances=["Inlet drift (%)"]'
    command(fit, "data=drum.csv", *columns, "actions=Valve", "run_dir=m", *QUICK)
    assert summary()["rmse"] < 0.5 * summary()["persistence_rmse"]
    assert summary()["rmse"] <= summary()["linear_rmse"]
    assert f"Held-out RMSE {summary()['rmse']:.4g}" in capsys.readouterr().out
    assert Path("m/report.html").read_text().count("<img") == 2


def test_odd_names_stay_text_and_faults_of_the_log_are_shown(capsys):
    names = {"t": "时间, s", "y": "<b>温度</b> $x^$", "u": "Valve [%]"}
    tank(200).assign(d=1).drop(50).rename(columns=names).to_csv("a=1 (b).csv", index=False)
    columns = "time=时间, s", f'states=["{names["y"]}"]', 'actions=["Valve [%]"]', "disturbances=d"
    command(fit, "data=a=1 (b).csv", *columns, "run_dir=m", *QUICK)
    printed, page = capsys.readouterr(), Path("m/report.html").read_text()
    assert "Left out: gaps 1, transitions 1" in printed.out
    assert "d never moved" in printed.err
    assert '<p class="warning">d never moved' in page
    assert "<td>gaps</td><td>1</td>" in page
    assert "<b>" not in page and "&lt;b&gt;温度" in page


def test_a_fit_is_not_repeated_and_never_replaced_by_one_of_other_data(capsys):
    command(fit, *TANK)
    model = Path("m/plant.pt").read_bytes()
    command(fit, *TANK)
    assert "Already fitted" in capsys.readouterr().out
    tank(200, seed=1).to_csv("log.csv", index=False)
    with pytest.raises(SystemExit, match="data_digest"):
        command(fit, *TANK)
    assert Path("m/plant.pt").read_bytes() == model


def test_a_dry_run_reads_several_files_and_writes_nothing(capsys):
    tank(100, seed=1).to_parquet("log.parquet")
    command(fit, *TANK, "data=log.*", "dry_run=true")
    read = json.loads(capsys.readouterr().out)
    assert (read["rows"], read["transitions"], read["sample_time"]) == (300, 298, 2)
    assert not Path("m").exists()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("states=[level]", "no column 'level'. The columns are: 't', 'y', 'u', 'd'"),
        ("states=[]", "name the table's states"),
        ("actions=[y]", "'y' is named twice"),
        ("data=other.csv", "other.csv is not a file"),
        ("held_out=0.99", "too few usable transitions"),
        ("held_out=1", "held_out must be"),
        ("data=minari:a/b-v0", "names its own columns"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_no_folder(override, message):
    with pytest.raises(SystemExit, match=f"^error: .*{message}"):
        command(fit, *TANK, override)
    assert not Path("m").exists()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_trains_on_the_model_and_acts_within_the_logged_range(algorithm):
    train_on_tank(algorithm)
    assert summary("a")["env_step"] == 104
    assert np.isfinite(summary("a")["eval/mae"])
    plant = FittedPlant(fitted_tank(2, 3), 6)
    assert plant.action_space.contains(load_policy("a")(plant.reset(seed=0)[0]))


def test_the_policy_exports():
    train_on_tank("sac")
    command(export, "run_dir=a")
    plant = FittedPlant(fitted_tank(2, 3), 6)
    seen = np.float32([plant.reset(seed=seed)[0] for seed in range(20)])
    actions = onnxruntime.InferenceSession("a/policy.onnx").run(None, {"observation": seen})[0]
    assert actions == pytest.approx(load_policy("a")(seen), abs=1e-4)
