import json
import os
import random
import shutil
import signal
import time
from itertools import count
from pathlib import Path

import pytest
import torch
from composed import trainer_of
from made_runs import PID, PLANNER, PROVEN, SVG, trained
from processes import (
    TINY,
    TINY_DYNA,
    Started,
    assert_same_agent,
    assert_same_run,
    command,
    command_with_file_limit,
    contents,
    finish,
    refusal,
    rows,
    run,
    train_and_die_at,
    untimed,
    wait_for,
)

from mbrl.agents import ModelFree
from mbrl.cli.train import train
from mbrl.errors import DivergedError, InputError, MbrlError
from mbrl.training import checkpoints, loop
from mbrl.training.run_folder import read_config, read_info


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    finish(*TINY, f"run_dir={folder}")
    return folder


@pytest.fixture
def fault(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIFT_FAULT", str(tmp_path / "fault"))
    return tmp_path / "fault"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


def like(source, folder, **changes):
    return read_config(source) | {"run_dir": str(folder)} | changes


def row_count(folder):
    metrics = folder / "metrics.jsonl"
    return metrics.read_bytes().count(b"\n") if metrics.exists() else 0


def test_kills_at_random_moments_change_no_number(tmp_path, folder):
    # MuJoCo, with checkpoints that fall inside episodes, between refits and between rows.
    settings = ("experiment=debug", "env=hopper", "steps=400", "log_every=3", "checkpoint_every=7")
    expected = tmp_path / "expected"
    finish(*settings, "algorithm.rollout_length=2", f"run_dir={expected}")
    config, draws = like(expected, folder), random.Random(0)
    for target in sorted(draws.sample(range(110), 24)):
        before = row_count(folder)
        started = Started(train, config)
        wait_for(lambda: row_count(folder) >= target and row_count(folder) != before)  # noqa: B023
        time.sleep(draws.uniform(0, 0.02))
        os.kill(started.pid, signal.SIGKILL)
        assert started.result().code == -signal.SIGKILL
    train(config)
    assert_same_run(folder, expected)
    times = [row["wall_time"] for row in rows(folder)]
    assert times == sorted(times)


def test_a_kill_at_every_point_of_writing_changes_no_number(unbroken, tmp_path):
    for point in count():
        config = like(unbroken, tmp_path / str(point))
        if Started(train_and_die_at, point, config).result().code == 0:
            break
        train(config)
        assert_same_run(tmp_path / str(point), unbroken)
    assert point > 20


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_saves_first(name, unbroken, folder, fault):
    fault.write_text(name)
    stopped = run(*TINY, f"run_dir={folder}")
    assert stopped.code == 128 + signal.Signals[name]
    assert stopped.err == f"{folder}: stopped and saved at step 25\n"
    assert not (folder / "summary.json").exists()
    fault.unlink()
    assert "going on from step 25" in finish(*TINY, f"run_dir={folder}").err
    assert_same_run(folder, unbroken)


def test_a_step_that_ctrl_c_breaks_is_a_stop_and_saves_nothing(unbroken, folder, fault):
    fault.write_text("broken by ctrl-c")
    stopped = run(*TINY, f"run_dir={folder}")
    assert stopped.code == 130 and "Traceback" not in stopped.err
    assert checkpoints.load_checkpoint(folder)["step"] == 20


def test_a_second_ctrl_c_stops_a_stuck_step(folder, fault):
    fault.write_text("wait")
    started = Started(command, *TINY, f"run_dir={folder}")
    wait_for(lambda: any(fault.parent.glob("waiting-*")))
    os.kill(started.pid, signal.SIGINT)
    time.sleep(0.3)
    assert started.process.is_alive()
    os.kill(started.pid, signal.SIGINT)
    assert started.result().code == 130


def test_a_second_process_is_refused(unbroken, folder, fault):
    fault.write_text("wait")
    first = Started(command, *TINY, f"run_dir={folder}")
    wait_for(lambda: any(fault.parent.glob("waiting-*")))
    second = run(*TINY, f"run_dir={folder}")
    fault.unlink()
    assert f"{folder} is in use by another process" in refusal(second)
    assert first.result().code == 0
    assert_same_run(folder, unbroken)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("name", ["checkpoint.pt", "policy.pt", "trace.json", "summary.json"])
def test_a_full_disk_costs_no_checkpoint(name, unbroken, folder):
    train(like(unbroken, folder, steps=20))
    (folder / f"{name}.partial").symlink_to("/dev/full")
    with pytest.raises(MbrlError, match=f"could not write .*{name}: No space left"):
        train(like(unbroken, folder))
    assert checkpoints.load_checkpoint(folder)["step"] >= 20
    train(like(unbroken, folder))
    assert_same_run(folder, unbroken)


def test_a_disk_that_fills_inside_a_checkpoint_costs_none(unbroken, folder):
    train(like(unbroken, folder, steps=20))
    good = (folder / "checkpoint.pt").read_bytes()
    result = Started(command_with_file_limit, len(good) // 2, *TINY, f"run_dir={folder}").result()
    assert result.code == 1 and "Traceback" not in result.err
    assert f"error: could not write {folder}/checkpoint.pt" in result.err
    assert (folder / "checkpoint.pt").read_bytes() == good
    assert not list(folder.glob("*.partial"))
    train(like(unbroken, folder))
    assert_same_run(folder, unbroken)


def flip_middle(data):
    middle = len(data) // 2
    return data[:middle] + bytes(byte ^ 1 for byte in data[middle:][:500]) + data[middle + 500 :]


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda _: b"", flip_middle]
)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(damage, unbroken, folder, caplog):
    shutil.copytree(unbroken, folder)
    (folder / "summary.json").unlink()
    (folder / "checkpoint.pt").write_bytes(damage((folder / "checkpoint.pt").read_bytes()))
    with (folder / "metrics.jsonl").open("a") as file:
        file.write('{"env_step": 5')
    train(like(unbroken, folder))
    assert "checkpoint.pt is damaged" in caplog.text
    assert_same_run(folder, unbroken)
    assert checkpoints.load(folder / "checkpoint.previous.pt")["step"] == 20


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("checkpoint*.pt", "checkpoint.*pt is missing or damaged"),
        ("metrics.jsonl", "metrics.jsonl is damaged"),
        ("config.yaml", "config.yaml is damaged"),
        ("run.json", "run.json is missing or damaged"),
        ("summary.json", "summary.json is missing or damaged"),
    ],
)
def test_damage_beyond_repair_is_named_and_nothing_is_touched(pattern, message, unbroken, folder):
    shutil.copytree(unbroken, folder)
    for path in folder.glob(pattern):
        path.write_text("")
    before = contents(folder)
    with pytest.raises(InputError, match=message):
        train(like(unbroken, folder, steps=60))
    assert contents(folder) == before


def test_results_without_a_checkpoint_are_not_overwritten(unbroken, folder):
    shutil.copytree(unbroken, folder, ignore=shutil.ignore_patterns("checkpoint*"))
    with pytest.raises(InputError, match="no checkpoint"):
        train(like(unbroken, folder, steps=60))
    assert rows(folder) == rows(unbroken)


def test_a_finished_run_is_left_as_it_is(unbroken):
    before = contents(unbroken)
    assert finish(*TINY, f"run_dir={unbroken}").out.startswith("Already finished: 40 steps")
    assert contents(unbroken) == before


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("seed=1", "seed: 0 -> 1"),
        ("steps=30", "steps: 40 -> 30"),
        ("learner.discount=0.9", "learner.discount: 0.99 -> 0.9"),
        ("+env.kwargs.healthy=true", "env.kwargs.healthy: (absent) -> True"),
    ],
)
def test_another_config_is_refused_with_the_difference(change, shown, unbroken):
    before = contents(unbroken)
    assert refusal(run(*TINY, change, f"run_dir={unbroken}")).endswith(f":\n  {shown}\n")
    assert contents(unbroken) == before


@pytest.mark.parametrize("first", [20, 25, 5])
def test_an_extended_run_is_the_long_run_with_one_more_evaluation(first, unbroken, folder):
    train(like(unbroken, folder, steps=first))
    short, identity = rows(folder), read_info(folder)
    train(like(unbroken, folder))
    assert rows(folder)[: len(short)] == short and "eval/return" in short[-1]
    on_grid = [untimed(row) for row in rows(folder) if row["env_step"] % 10 == 0]
    assert on_grid == list(map(untimed, rows(unbroken)))
    assert_same_agent(folder, unbroken)
    assert read_config(folder)["steps"] == 40 and read_info(folder) == identity


@pytest.mark.parametrize(
    ("overrides", "stop"),
    [(SVG, 101), (PROVEN, 167), (PLANNER, 101), (PID, 125)],
    ids=["svg", "cautious_svg", "pets", "pid"],
)
def test_every_kind_of_agent_goes_on_from_the_middle_of_an_episode(overrides, stop, folder):
    expected = trained(overrides)
    train(like(expected, folder, steps=stop))
    train(like(expected, folder))
    assert_same_agent(folder, expected)
    assert untimed(rows(folder)[-1]) == untimed(rows(expected)[-1])


@pytest.mark.parametrize(
    ("every", "saved_at"), [(5000, [5000, 15000, 20000]), (4000, [*range(4000, 20001, 4000)])]
)
def test_long_intervals_skip_checkpoints_that_would_cost_over_one_percent(
    every, saved_at, monkeypatch
):
    # A made-up clock: a step takes a second, and a checkpoint 120.
    saved = []

    def save(trainer):
        saved.append(trainer.step)
        trainer.recorder.add({"time/checkpoint": 120})

    monkeypatch.setattr(loop.Trainer, "_save", save)
    monkeypatch.setattr(loop.Trainer, "_wall_time", lambda trainer: trainer.step)
    monkeypatch.setattr(
        loop.Trainer, "_take_step", lambda trainer: setattr(trainer, "step", trainer.step + 1)
    )
    options = {"steps": 20000, "eval_every": 20000, "log_every": 20000, "checkpoint_every": every}
    trainer_of(" ".join(TINY), **options).run()
    assert saved == saved_at


def test_a_run_that_failed_before_any_result_gives_way_to_a_new_config(unbroken, folder, fault):
    fault.write_text("nan")
    mistaken = like(unbroken, folder, seed=5, log_every=100, eval_every=100, checkpoint_every=100)
    with pytest.raises(InputError, match="non-finite"):
        train(mistaken)
    identity = read_info(folder)["id"]
    fault.unlink()
    train(like(unbroken, folder))
    assert_same_run(folder, unbroken)
    assert read_info(folder)["id"] != identity


@pytest.mark.parametrize("name", ["notes.txt", "run.json", "config.yaml"])
def test_a_folder_of_other_files_is_refused(name, unbroken, tmp_path):
    (tmp_path / name).write_text(json.dumps({"mine": 1}))
    with pytest.raises(InputError, match=str(tmp_path)):
        train(like(unbroken, tmp_path))
    assert json.loads((tmp_path / name).read_text()) == {"mine": 1}


def test_divergence_keeps_the_last_good_checkpoint(unbroken, folder, monkeypatch):
    def update(agent, original=ModelFree.update):
        metrics = original(agent)
        if agent.updates == 20:
            next(agent.learner.critics.parameters()).detach().fill_(torch.nan)
        return metrics

    monkeypatch.setattr(ModelFree, "update", update)
    with pytest.raises(DivergedError, match="NaN"):
        train(like(unbroken, folder, checkpoint_every=10))
    assert checkpoints.load_checkpoint(folder)["step"] == 20


def test_a_task_that_cannot_be_replayed_goes_on_with_a_warning(folder):
    settings = (*TINY, "+env.kwargs.repeatable=false", f"run_dir={folder}")
    finish(*settings, "steps=20")
    assert "does not repeat itself" in finish(*settings).err
    assert [row["env_step"] for row in rows(folder)] == [10, 20, 30, 40]


@pytest.mark.parametrize("settings", [TINY, TINY_DYNA], ids=["sac", "second_order"])
def test_a_seed_fixes_the_run_however_often_it_is_evaluated(settings, tmp_path):
    first, again, watched, other = (tmp_path / name for name in "abcd")
    finish(*settings, "steps=50", f"run_dir={first}")
    train(like(first, again))
    assert_same_run(again, first)

    train(like(first, watched, eval_every=5, checkpoint_every=33))
    assert_same_agent(watched, first)
    by_step = {row["env_step"]: row for row in rows(watched)}
    assert all(untimed(row).items() <= by_step[row["env_step"]].items() for row in rows(first))
    assert [step for step in by_step if "eval/return" in by_step[step]] == [*range(5, 51, 5)]

    train(like(first, other, seed=1))
    assert rows(other)[-1]["eval/return"] != rows(first)[-1]["eval/return"]
