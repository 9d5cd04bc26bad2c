import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from composed import config_of, task_of
from identify.made_logs import fitted_tank, tank
from made_runs import command

from mbrl.analysis.policy import stored_transitions
from mbrl.cli import fit
from mbrl.cli.train import train
from mbrl.errors import InputError
from mbrl.identify.prefill import logged_experience
from mbrl.training.checkpoints import load_checkpoint

PENDULUM = "env=gym env.id=Pendulum-v1 env.max_episode_steps=25"
QUICK = "max_epochs=1", "hidden=[4]", "max_history=2"


def play(task, episodes=4):
    """Each episode's experience, under actions that are the same at every call."""
    rng = np.random.default_rng(0)
    for seed in range(episodes):
        task.reset(seed)
        yield [task.step(action) for action in rng.uniform(-1, 1, (25, 1))]


def assert_same_steps(logged, task):
    played = [step for episode in play(task) for step in episode]
    assert len(logged) == len(played)
    for step, expected in zip(logged, played, strict=True):
        assert np.hstack(step) == pytest.approx(np.hstack(expected), abs=1e-6)


@pytest.fixture(scope="module")
def pendulum_log(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("pendulum"), []
    for run, steps in enumerate(play(task_of(PENDULUM))):
        rows += [[run, t, *s.observation, 2 * s.action[0], s.reward] for t, s in enumerate(steps)]
        rows.append([run, len(steps), *steps[-1].next_observation, None, None])
    pd.DataFrame(rows, columns=["run", *"txywur"]).to_csv(folder / "log.csv", index=False)
    columns = "time=t", "states=[x,y,w]", "actions=u", "batch=run", "reward=r"
    command(fit, f"data={folder}/log.csv", *columns, *QUICK, f"run_dir={folder}/fit")
    return folder / "fit"


@pytest.mark.parametrize("history", [0, 2])
def test_a_table_gives_the_steps_that_the_task_gave(pendulum_log, history):
    task = task_of(f"{PENDULUM} env.history={history}")
    assert_same_steps(logged_experience(pendulum_log, task), task)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_minari_data_set_gives_the_steps_that_the_task_gave(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    task, episodes = task_of(PENDULUM), []
    for steps in play(task):
        before, actions, after, rewards, ended, cut = map(np.array, zip(*steps, strict=True))
        observations = np.r_[before, after[-1:]]
        episodes.append(
            EpisodeBuffer(None, None, None, observations, 2 * actions, rewards, ended, cut, {})
        )
    minari.create_dataset_from_buffers("pendulum/test-v0", episodes, gym.make("Pendulum-v1"))
    command(fit, "data=minari:pendulum/test-v0", *QUICK, f"run_dir={tmp_path}/fit")
    assert_same_steps(logged_experience(tmp_path / "fit", task), task)
    with pytest.raises(SystemExit, match="minari download pendulum/other-v0"):
        command(fit, "data=minari:pendulum/other-v0")


def test_an_ordinary_run_starts_with_the_log_in_its_buffer(pendulum_log, tmp_path):
    run = f"algorithm=sac experiment=debug steps=5 warmup_steps=0 run_dir={tmp_path}/a"
    train(config_of(f"{PENDULUM} {run} prefill={pendulum_log}"))
    rows = stored_transitions(load_checkpoint(tmp_path / "a"))
    logged = [step.observation for episode in play(task_of(PENDULUM)) for step in episode]
    assert len(rows) == 105
    assert rows[:100, :3].numpy() == pytest.approx(np.array(logged))


def test_a_fitted_plant_gives_the_log_its_own_rewards():
    limits = "env.action_low=2 env.action_high=4 env.set_point=6 env.penalty=0"
    task = task_of(f"env=fitted env.model={fitted_tank()} {limits}")
    before, actions, after, rewards, *_ = logged_experience(fitted_tank(), task).fields
    table = tank()
    rows = np.flatnonzero(table.u[:-1].between(2, 4))
    assert before == pytest.approx(table[["y", "d"]].to_numpy()[rows])
    assert after == pytest.approx(table[["y", "d"]].to_numpy()[rows + 1])
    assert actions[:, 0] == pytest.approx(table.u[rows] - 3)
    assert rewards == pytest.approx(-abs(table.y[rows + 1] - 6) / table.y[:480].std(ddof=0))


def test_a_log_of_another_plant_is_refused(pendulum_log):
    with pytest.raises(InputError, match="gives 3 observations, and the task has 4"):
        logged_experience(pendulum_log, task_of("env=inverted_pendulum"))
    with pytest.raises(InputError, match=r"'u' runs from 1.* the task allows -2 to 2"):
        logged_experience(fitted_tank(), task_of(PENDULUM))
    with pytest.raises(InputError, match="its columns are"):
        task = task_of(f"env=fitted env.model={fitted_tank()} env.set_point=6")
        logged_experience(pendulum_log, task)
