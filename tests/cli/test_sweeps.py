import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import filelock
import pytest
import yaml
from composed import config_of
from hydra.core.override_parser.overrides_parser import OverridesParser
from processes import (
    PATIENCE,
    TINY,
    Started,
    assert_same_run,
    command,
    contents,
    finish,
    rows,
    run,
    wait_for,
)

from mbrl.cli.folder_names import job_folder
from mbrl.cli.train import train
from mbrl.training import checkpoints
from mbrl.training.run_folder import read_config

ROOT = Path(__file__).parents[2]
SWEEP = ("-m", *TINY, "hydra.sweep.dir=s")
# The first job meets the fault, if there is one, and the second does not.
PAIR = (*SWEEP, "+env.kwargs.healthy=false,true")
JOBLIB = ("hydra/launcher=local", "hydra.launcher.n_jobs=2")


@pytest.fixture(autouse=True)
def fault(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DRIFT_FAULT", str(tmp_path / "fault"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"), prepend=os.pathsep)
    return tmp_path / "fault"


def runs(folder="s"):
    return sorted(path.parent for path in Path(folder).glob("*/run.json"))


def finished(folder="s"):
    return [(each / "summary.json").exists() for each in runs(folder)]


def start(*overrides):
    """A real command, since launchers start their workers from its interpreter."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    arguments = [sys.executable, "-m", "mbrl", *overrides]
    return subprocess.Popen(arguments, text=True, start_new_session=True, **pipes)


def launch(*overrides):
    process = start(*overrides)
    return process.communicate(timeout=2 * PATIENCE)[0], process.returncode


def assert_same_as_alone(folder):
    alone = Path(tempfile.mkdtemp(dir="."))
    train(read_config(folder) | {"run_dir": str(alone)})
    assert_same_run(folder, alone)


@pytest.mark.parametrize(
    ("kind", "reason"),
    [("nan", "the task returned a non-finite"), ("bug", "ZeroDivisionError"), ("SIGKILL", "its")],
)
def test_a_failed_job_stops_no_other_and_a_rerun_finishes_it(kind, reason, fault):
    fault.write_text(kind)
    result = run(*PAIR)
    assert result.code == 1 and finished() == [False, True]
    assert ("Traceback" in result.err) == (kind == "bug")
    summary = result.err.partition("error: 1 of 2 jobs finished in s.\n")[2].splitlines()
    assert summary[0].startswith(f"Failed: {reason}") and summary[1].endswith("healthy=False")

    fault.unlink()
    done = contents(runs()[1])
    again = finish(*PAIR)
    assert "going on from step 20" in again.err and "2 of 2 jobs finished" in again.err
    assert contents(runs()[1]) == done
    assert_same_as_alone(runs()[0])
    assert {path.name for path in Path("s").iterdir() if path not in runs()} == {"multirun.yaml"}


def test_a_rerun_with_no_folder_finds_the_same_runs_to_extend_add_to_or_refuse():
    finish("-m", *TINY, "seed=1,2", "steps=20")
    (sweep,) = Path("runs").iterdir()
    finish("-m", "seed=2,1,3", *reversed(TINY))
    assert [rows(each)[-1]["env_step"] for each in runs(sweep)] == [40, 40, 40]
    changed = run("-m", *TINY, "seed=1,2", "threads=2")
    assert changed.code == 1 and "threads: 1 -> 2" in changed.err
    assert list(Path("runs").iterdir()) == [sweep] and len(runs(sweep)) == 3


def test_steps_can_be_swept_and_each_job_has_its_own_clock():
    finish(*SWEEP, "steps=300,1")
    short, long = (rows(each)[-1] for each in runs())
    assert (short["env_step"], long["env_step"]) == (1, 300)
    assert short["wall_time"] < long["wall_time"]


@pytest.mark.parametrize(("run_dir", "parent"), [("a", "a"), ("'b/seed${seed}'", "b")])
def test_run_dir_is_the_parent_of_the_jobs_or_their_template(run_dir, parent):
    finish("-m", *TINY, "steps=1", "seed=1,2", f"run_dir={run_dir}")
    assert [read_config(each)["seed"] for each in runs(parent)] == [1, 2]
    assert parent == "b" or not Path("runs").exists()


def test_folder_names_are_distinct_and_can_be_typed_as_run_dir():
    values = ["[1,2]", "[1_2]", "1+b-2", "../..", "a/b", "a_b", "é", "è", "x" * 300, "x" * 301]
    names = [job_folder([f"a={value}", "seed=7"], ()) for value in values]
    names.append(job_folder(["a=1", "b=2", "seed=7"], ()))
    assert len(set(names)) == len(names)
    for name in names:
        (parsed,) = OverridesParser.create().parse_overrides([f"run_dir=s/{name}"])
        assert parsed.value() == f"s/{name}" and "/" not in name
        assert name.endswith("+seed-7") and len(name) < 255


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_running_job_and_starts_no_other(number):
    started = Started(command, *SWEEP, "seed=1,2", "steps=100000")
    wait_for(lambda: any(Path("s").glob("*/policy.pt")))
    os.kill(started.pid, number)
    result = started.result()
    assert result.code == 128 + number and "0 of 2 jobs finished" in result.err
    (only,) = runs()
    assert f"saved at step {checkpoints.load_checkpoint(only)['step']}\n" in result.err


def test_a_killed_launcher_leaves_no_job_behind():
    started = Started(command, *SWEEP, "seed=1,2", "steps=100000")
    wait_for(lambda: any(Path("s").glob("*/policy.pt")))
    os.kill(started.pid, signal.SIGKILL)
    assert started.result().code == -signal.SIGKILL
    with filelock.FileLock(runs()[0] / ".lock", timeout=20):
        assert finished() == [False]


def test_joblib_runs_two_at_once_and_outlives_a_crash(fault):
    # The worker that finishes first takes the third job.
    fault.write_text("SIGKILL")
    output, code = launch(*SWEEP, *JOBLIB, "+env.kwargs.healthy=false,true,1")
    assert code == 1 and "2 of 3 jobs finished" in output and "SIGKILL" in output, output
    assert "Traceback" not in output
    assert_same_as_alone(runs()[-1])


def test_ctrl_c_saves_every_joblib_job():
    process = start(*SWEEP, *JOBLIB, "hydra.launcher.n_jobs=3", "seed=1,2", "steps=100000")
    try:
        wait_for(lambda: len(list(Path("s").glob("*/policy.pt"))) == 2)
    finally:
        os.killpg(process.pid, signal.SIGINT)
    output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 130 and "Traceback" not in output, output
    for each in runs():
        assert f"{each}: stopped and saved at step" in output


def test_submitit_reports_a_failure_and_requeues_a_job_that_saved(fault):
    fault.write_text("wait")
    process = start(*SWEEP, "hydra/launcher=submitit_local", "eval_episodes=0,1")
    try:
        wait_for(lambda: any(fault.parent.glob("waiting-*")))
        job = int(next(fault.parent.glob("waiting-*")).name.partition("-")[2])
        worker = int(Path(f"/proc/{job}/stat").read_text().rpartition(")")[2].split()[1])
        # As Slurm announces a preemption or the time limit: to all of the job's processes.
        for pid in (job, worker):
            os.kill(pid, signal.SIGUSR2)
        wait_for(lambda: any("Requeued" in log.read_text() for log in Path("s").rglob("*.out")))
        time.sleep(0.3)
    finally:
        fault.unlink()
    output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 1 and "1 of 2 jobs finished" in output, output
    assert "Failed: eval_episodes must be" in output and "Traceback" not in output
    assert any("going on from step 25" in log.read_text() for log in Path("s").rglob("*.err"))
    assert_same_as_alone(runs()[0])


def test_ray_runs_a_sweep_on_a_local_instance(fault, tmp_path, monkeypatch):
    # Without this file Ray asks the clouds' metadata addresses where it runs, reporting or not.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    fault.write_text("nan")
    # Ray's socket paths must be short.
    with tempfile.TemporaryDirectory() as short, socket.create_server(("127.0.0.1", 0)) as proxy:
        for name, value in {
            "HOME": str(tmp_path),
            "RAY_TMPDIR": short,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only
            "http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}",
            "https_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}",
            "no_proxy": "127.0.0.1,localhost",
        }.items():
            monkeypatch.setenv(name, value)
        local = "address=local object_store_memory=80000000 num_cpus=2 include_dashboard=false"
        overrides = [f"++hydra.launcher.ray.init.{each}" for each in local.split()]
        output, code = launch(*PAIR, "hydra/launcher=ray_cluster", *overrides)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert code == 1 and "1 of 2 jobs finished" in output, output
    assert "Failed: the task returned a non-finite" in output and finished() == [False, True]
    assert_same_as_alone(runs()[1])


def test_the_slurm_config_submits_a_job_array_that_may_requeue(tmp_path, monkeypatch):
    for name in ("srun", "sbatch"):
        (tmp_path / name).write_text('#!/bin/sh\ncp "$1" submitted; echo no such partition; exit 1')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    result = run(*SWEEP, "seed=1,2,3", "hydra/launcher=slurm", "hydra.launcher.partition=short")
    assert result.code == 1 and "error: the launcher failed" in result.err
    assert "Traceback" not in result.err
    script = Path("submitted").read_text()
    for option in ("array=0-2", "partition=short", "time=240", "signal=USR2@120"):
        assert f"#SBATCH --{option}" in script


def test_the_users_own_experiment_is_a_sweep_without_the_flag_and_keeps_its_callback(tmp_path):
    (tmp_path / "mine/experiment").mkdir(parents=True)
    (tmp_path / "mine/experiment/seeds.yaml").write_text(
        "# @package _global_\n"
        "hydra:\n"
        "  mode: MULTIRUN\n"
        "  sweeper: {params: {seed: '1,2,3'}}\n"
        "  callbacks: {own: {_target_: hydra.experimental.callback.Callback}}\n"
    )
    result = run("--config-dir", "mine", "experiment=seeds", *TINY, "seed=4,5", "run_dir=s")
    assert result.code == 0 and "Warning" not in result.err, result.err
    assert [read_config(each)["seed"] for each in runs()] == [4, 5]


def test_a_missing_launcher_names_its_extra():
    hidden = (
        "import sys, importlib.metadata as installed; sys.modules['hydra_plugins'] = None; "
        "installed.entry_points = lambda **_: []; import mbrl.cli.train as t; t.main()"
    )
    arguments = [sys.executable, "-c", hidden, "-m", "seed=1,2", "hydra/launcher=slurm"]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert result.stderr == "error: this launcher needs an extra: pip install 'value-mbrl[slurm]'\n"


@pytest.mark.parametrize(
    ("name", "part", "key"),
    [
        ("model_losses", "model_loss", "name"),
        ("beta", "sampler", "beta"),
        ("rollout_length", "algorithm", "rollout_length"),
    ],
)
def test_a_ready_sweep_trains_five_variants(name, part, key):
    small = "learner.hidden=[8] model.hidden=[8] fitter.max_epochs=1 fitter.epoch_batches=1"
    short = "steps=12 warmup_steps=10 algorithm.rollouts_per_step=1 compile=false eval_episodes=1"
    finish(f"experiment={name}", "env=hopper", "seed=1", *small.split(), *short.split())
    (sweep,) = Path("runs").iterdir()
    configs = [read_config(each) for each in runs(sweep)]
    assert finished(sweep) == [True] * 5 and len({each[part][key] for each in configs}) == 5
    assert name != "rollout_length" or not any(
        each[part]["final_rollout_length"] for each in configs
    )


def test_the_wandb_sweep_names_real_options():
    sweep = yaml.safe_load((ROOT / "experiments/wandb_sweep.yaml").read_text())
    assert sweep["command"] == ["${env}", "${program}", "logger=wandb", "${args_no_hyphens}"]
    for key, choices in sweep["parameters"].items():
        for value in choices.get("values") or [choices["value"]]:
            assert str(value) in json.dumps(config_of(f"{key}={value}")[key.split(".")[0]])
