import json
import os
import pty
import re
import subprocess
import sys
import termios
import time
import types
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import torch
from composed import config_of, trainer_of
from processes import DRIFT, TINY, TINY_DYNA, assert_same_run, finish, refusal, rows, run

from mbrl.cli.train import train
from mbrl.data import Experience
from mbrl.training import checkpoints, progress
from mbrl.training.run_folder import read_config, read_info


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("stpes=5", "unknown option stpes. Did you mean steps?"),
        ("learner.discont=0.5", "unknown option learner.discont. Did you mean discount?"),
        ("algorithm=mpbo", "algorithm/mpbo"),
        ("env=hoper", "hopper"),
        ("steps", "steps"),
        ("seed=1,2", "--multirun"),
        ("seed=${nothing}", "nothing"),
        ("env=gym", "env.id needs a value"),
        ("env=gym env.id=Nothing-v0", "Nothing"),
        ("env=gym env.id=no_module:Plant-v0", "no_module"),
        ("env=gym env.id=CartPole-v1", "Discrete"),
        (f"{' '.join(DRIFT)} +env.kwargs.actions=unbounded", "unbounded"),
        ("steps=-5", "steps must be"),
        ("steps=many", "steps must be"),
        ("eval_every=0", "eval_every must be"),
        ("learner.learning_rate=nan", "learning_rate must be"),
        ("learner.hidden=[9999999,9999999]", "out of memory"),
        ("device=cuda:99", "needs a CUDA GPU"),
        ("logger=wandb +logger.colour=red", "colour"),
        ("run_dir=/dev/null/run", "/dev/null/run"),
    ],
)
def test_bad_input_gets_a_short_message_before_any_work(overrides, cause, tmp_path):
    # With the compiled defaults: a message that came after compilation would leave a folder.
    assert cause in refusal(run(*overrides.split()))
    assert not list(tmp_path.iterdir())


def test_a_nan_from_the_task_is_named_and_keeps_the_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIFT_FAULT", "fault")
    (tmp_path / "fault").write_text("nan")
    assert "non-finite" in refusal(run(*TINY, "run_dir=a"))
    assert checkpoints.load_checkpoint(tmp_path / "a")["step"] == 20


def test_a_bug_keeps_its_traceback_and_any_error_can_show_one(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIFT_FAULT", "fault")
    (tmp_path / "fault").write_text("bug")
    result = run(*TINY)
    assert result.code == 1 and "faulty_tasks.py" in result.err
    monkeypatch.setenv("HYDRA_FULL_ERROR", "1")
    assert "Traceback" in run("steps=0").err


def test_with_no_compiler_the_run_says_so_once_and_goes_on_eagerly(tmp_path, monkeypatch):
    finish(*TINY_DYNA, "run_dir=eager")
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    (line,) = finish(*TINY_DYNA, "compile=true", "run_dir=a").err.splitlines()
    assert line.startswith("No C++ compiler")
    assert_same_run(tmp_path / "a", tmp_path / "eager")


def test_a_users_loss_may_name_types_that_only_a_type_checker_imports(tmp_path, monkeypatch):
    (tmp_path / "annotated_loss.py").write_text(
        "def absolute(prediction: Prediction, next_state: Tensor, value: Value) -> Tensor:\n"
        "    return (prediction.next_state - next_state).abs().sum(-1)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    loss = "model_loss=mse model_loss._target_=annotated_loss.absolute"
    assert trainer_of(f"experiment=debug steps=160 {loss}").run()["model/mae"] > 0


def test_the_run_folder_holds_what_scripts_rely_on(tmp_path):
    result = finish(*TINY_DYNA, "steps=45")
    (folder,) = (tmp_path / "runs").iterdir()
    assert re.fullmatch(r"[\w.-]+", folder.name) and result.err == ""
    assert re.fullmatch(rf"Finished: 45 steps in .* Results: runs/{folder.name}\n", result.out)
    assert [row["env_step"] for row in rows(folder)] == [10, 20, 30, 40, 45]
    assert [row["env_step"] for row in rows(folder) if "eval/return" in row] == [20, 40, 45]
    summary = json.loads((folder / "summary.json").read_text())
    assert summary.items() >= rows(folder)[-1].items()
    assert {"train/return", "loss/critic", "time/learn", "time/checkpoint"} <= summary.keys()
    assert read_config(folder)["steps"] == 45
    assert read_info(folder)["versions"]["torch"] == torch.__version__.partition("+")[0]
    for name in ("policy.pt", "model.pt", "task.pt"):
        assert checkpoints.load(folder / name)["format"] == 1


@pytest.mark.parametrize("override", ["run_dir=2027_01_01", "run_dir=0", "hydra.run.dir=here"])
def test_the_folder_is_the_one_typed(override, tmp_path):
    finish(*TINY, "steps=1", override)
    assert (tmp_path / override.partition("=")[2] / "summary.json").exists()


def test_help_and_a_finished_run_need_no_torch(tmp_path):
    finish(*TINY, "run_dir=a")
    for arguments, text in ((["--help"], "run_dir"), ([*TINY, "run_dir=a"], "Already finished")):
        command = [sys.executable, "-X", "importtime", "-m", "mbrl", *arguments]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert text in result.stdout and not re.search(r"\| +torch$", result.stderr, re.MULTILINE)


def test_a_plain_help_has_all_of_hydras_but_for_the_groups_of_other_commands():
    plain, full = (
        set(subprocess.check_output([sys.executable, "-m", "mbrl", *more, "--help"]).splitlines())
        for more in ([], ["seed=0"])
    )
    assert {line.split(b":")[0] for line in full - plain} == {b"method", b"problem"}


def test_wall_time_adds_up_over_resumes_without_the_pause(tmp_path):
    config = config_of(" ".join(TINY)) | {"run_dir": "a"}
    train(config | {"run_dir": "warm"})
    times = [time.monotonic()]
    train(config | {"steps": 20})
    times.append(time.monotonic())
    time.sleep(0.5)
    times.append(time.monotonic())
    train(config)
    working = time.monotonic() - times[2] + times[1] - times[0]
    walls = [row["wall_time"] for row in rows("a")]
    assert walls == sorted(walls) and 0 < walls[-1] <= working


def test_a_log_file_gets_lines_and_a_terminal_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    trainers = [replace(trainer_of(" ".join(TINY)), progress=True) for _ in range(2)]
    trainers[0].run()
    written = capsys.readouterr().err
    assert "\r" not in written and re.search(r"^step 30/40, return -\d+\.\d", written, re.MULTILINE)

    screen, terminal = pty.openpty()
    with open(terminal, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        termios.tcsetwinsize(terminal, (24, 120))
        trainers[1].run()
    # One read may come before the last write has crossed. A closed terminal ends in an error.
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    assert re.search(r"40/40 \[.*return -\d", shown.decode())
    os.close(screen)


def test_prefill_comes_first_fits_the_buffer_and_is_not_repeated(tmp_path, monkeypatch):
    logged = [Experience(*[np.full(2, n / 50)] * 3, 1.0, False, False) for n in range(50)]
    source = types.SimpleNamespace(logged_experience=lambda path, task: logged)
    monkeypatch.setitem(sys.modules, "mbrl.identify.prefill", source)
    config = config_of(" ".join(TINY)) | {"run_dir": "a", "prefill": "fit"}
    train(config | {"steps": 20})
    train(config)
    stored = checkpoints.load_checkpoint(tmp_path / "a")["agent"]["buffer._extra_state"]
    assert stored["added"] == len(stored["rows"]) == 90
    assert stored["rows"][:50, 0].tolist() == [n / 50 for n in range(50)]
    assert rows("a")[-1]["env_step"] == 40
