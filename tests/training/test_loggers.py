import os
import signal
import sys
import time
from pathlib import Path

import pytest
from composed import config_of
from processes import TINY, Started, command, finish, rows, run, untimed, wait_for
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from wandb_peers import Server, records, values

from mbrl.errors import InputError
from mbrl.training.run_folder import RunFolder, read_info
from mbrl.training.tensorboard_logger import TensorBoardLogger
from mbrl.training.wandb_logger import WandbLogger, group_name

WANDB = (*TINY, "logger=wandb", "run_dir=a")


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """The client can find no account and no server but this one."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("WANDB_", "XDG_", "NETRC"))]:
        monkeypatch.delenv(name)
    with Server() as server:
        monkeypatch.setenv("HOME", str(tmp_path))
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
        monkeypatch.setenv("WANDB_X_DISABLE_STATS", "true")
        monkeypatch.setenv("WANDB_X_DISABLE_MACHINE_INFO", "true")
        monkeypatch.setenv("WANDB_X_FILE_STREAM_TRANSMIT_INTERVAL", "0.05")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("DRIFT_FAULT", "fault")
        yield server
        server.up.set()
        server.shutdown()


@pytest.fixture
def key(monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)


def run_files(folder):
    return sorted(Path(folder).glob("wandb/offline-run-*/*.wandb"))


def own(row):
    return {key: value for key, value in row.items() if not key.startswith("_")}


def history(file):
    return [own(values(record.item)) for record in records(file, "history")]


def test_each_job_is_a_wandb_run_grouped_by_all_but_the_seed(monkeypatch, server):
    monkeypatch.setenv("WANDB_MODE", "offline")
    finish("-m", *WANDB, "seed=1,2", "learner.discount=0.9,0.8", f"logger.tags=[{'t' * 70}]")
    groups, ids = {}, set()
    for folder in Path("a").glob("*seed*"):
        (file,) = run_files(folder)
        started = records(file, "run")[0]
        config = values(started.config.update)
        groups.setdefault(started.run_group, []).append(
            (config["learner"]["discount"], config["seed"])
        )
        ids.add(started.run_id)
        assert history(file) == rows(folder)
        axes = {metric.glob_name: metric.step_metric for metric in records(file, "metric")}
        assert axes["*"] == "env_step" and records(file, "exit")[0].exit_code == 0
    assert sorted(map(sorted, groups.values())) == [[(0.8, 1), (0.8, 2)], [(0.9, 1), (0.9, 2)]]
    assert len(ids) == 4 and not server.history


def test_with_no_key_it_logs_offline_marks_a_failure_and_resumes_the_same_run(server):
    Path("fault").write_text("nan")
    failed = run(*WANDB)
    assert failed.code == 1 and "(no API key): logging offline" in failed.err
    Path("fault").unlink()
    finish(*WANDB)
    files = run_files("a")
    assert [records(file, "exit")[0].exit_code for file in files] == [1, 0]
    assert {records(file, "run")[0].run_id for file in files} == {read_info(Path("a"))["id"]}
    assert history(files[0]) + history(files[1]) == rows("a") and not server.history


def test_after_a_kill_the_server_has_each_row_once(server, key):
    # The checkpoint is at step 20 and the kill at 25, so two rows are made twice.
    Path("fault").write_text("wait")
    started = Started(command, *WANDB, "log_every=2")
    wait_for(lambda: sum(map(len, server.history.values())) == 12)
    os.kill(started.pid, signal.SIGKILL)
    started.result()
    Path("fault").unlink()
    finish(*WANDB, "log_every=2")
    (sent,) = server.history.values()
    assert [untimed(own(row)) for row in sent] == list(map(untimed, rows("a")))


def test_a_server_that_never_answers_costs_seconds_and_later_gets_every_row(server, key):
    server.up.clear()
    began = time.monotonic()
    assert "logging offline" in finish(*WANDB, "logger.timeout=3", "steps=20").err
    assert time.monotonic() - began < 60
    assert history(run_files("a")[0]) == rows("a")
    server.up.set()
    finish(*WANDB, "logger.timeout=3")
    (sent,) = server.history.values()
    assert [own(row) for row in sent] == rows("a")


def test_an_outage_in_the_middle_does_not_hang_the_end(server, key):
    Path("fault").write_text("wait")
    started = Started(command, *WANDB, "logger.timeout=3")
    wait_for(lambda: any(server.history.values()))
    server.up.clear()
    Path("fault").unlink()
    began = time.monotonic()
    assert started.result().code == 0 and time.monotonic() - began < 30
    assert rows("a")[-1]["env_step"] == 40 and Path("a/summary.json").exists()


def test_the_death_of_the_clients_own_process_costs_only_its_rows(monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    Path("fault").write_text("wait")
    started = Started(command, *WANDB)
    wait_for(lambda: any(Path().glob("waiting-*")))
    for child in Path(f"/proc/{started.pid}/task/{started.pid}/children").read_text().split():
        os.kill(int(child), signal.SIGKILL)
    Path("fault").unlink()
    result = started.result()
    assert result.code == 0 and "W&B failed" in result.err and "Traceback" not in result.err
    assert rows("a")[-1]["env_step"] == 40


@pytest.mark.parametrize("setting", [{"mode": "of"}, {"timeout": 0}, {"tags": "a"}])
def test_nonsensical_wandb_settings_are_refused(setting):
    with pytest.raises(InputError, match=f"logger.{next(iter(setting))}"):
        WandbLogger(RunFolder("a"), **setting)


def scalars(folder, tag):
    events = EventAccumulator(f"{folder}/tensorboard", purge_orphaned_data=False).Reload()
    return [(event.step, event.value) for event in events.Scalars(tag)]


def test_tensorboard_has_each_row_once_after_a_kill():
    settings = (*TINY, "logger=tensorboard", "log_every=2", "run_dir=a")
    Path("fault").write_text("SIGKILL")
    assert run(*settings).code == -signal.SIGKILL
    Path("fault").unlink()
    finish(*settings)
    for tag in ("eval/return", "loss/critic"):
        expected = [(row["env_step"], pytest.approx(row[tag])) for row in rows("a") if tag in row]
        assert scalars("a", tag) == expected


def test_tensorboard_takes_the_rows_of_other_commands():
    with RunFolder("a") as folder, TensorBoardLogger(folder) as logger:
        for error in (4, 2):
            logger.log({"error": error, "note": "text"})
    assert scalars("a", "error") == [(0, 4), (1, 2)]


def test_tensorboard_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch.utils.tensorboard", None)
    with pytest.raises(InputError, match=r"value-mbrl\[tensorboard\]"):
        TensorBoardLogger(RunFolder("a"))


def test_a_preset_that_a_run_does_not_use_leaves_it_in_its_wandb_group():
    usual = group_name(config_of("algorithm=mbpo"))
    assert group_name(config_of("algorithm=mbpo env.svg.max_epochs=7")) == usual
    assert group_name(config_of("algorithm=mbpo env.dyna.real_share=0.5")) != usual
