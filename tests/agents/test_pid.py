import gymnasium as gym
import numpy as np
import pytest
import torch
from composed import trainer_of
from scipy import optimize, signal

from mbrl.agents import pid_tuning as tuning
from mbrl.agents.pid_law import Gains, start_loops, step_loops
from mbrl.errors import InputError
from mbrl.training.evaluation import run_episodes, summarize
from mbrl.training.run_folder import RunFolder


class Lags(gym.Env):
    """y ← pole y + (1 − pole) gains u, after `delay` steps, for u from 0 to 100 and y from 300."""

    def __init__(self, gains, pole=0.9, delay=1):
        self.gains, self.pole, self.delay = np.array(gains), pole, delay
        self.observation_space = gym.spaces.Box(-1e9, 1e9, self.gains.shape[:1], np.float64)
        self.action_space = gym.spaces.Box(0, 100, self.gains.shape[1:], np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.zeros(len(self.gains))
        self.sent = [self.action_space.low] * self.delay
        return 300 + self.state, {}

    def step(self, action):
        self.sent.append(action)
        self.state = self.pole * self.state + (1 - self.pole) * self.gains @ self.sent.pop(0)
        noise = 0.01 * np.abs(self.gains).max(1) * self.np_random.normal(size=len(self.state))
        return 300 + self.state + noise, 0.0, False, False, {}


gym.register("PIDLags-v0", Lags, max_episode_steps=100)


def actions_for(errors, incremental=False, **gains):
    gains = Gains(**dict.fromkeys(Gains._fields, 0) | gains)
    memory, actions = start_loops(gains, np.array(errors[:1])), []
    for error in errors:
        action, memory = step_loops(gains, memory, np.array([error]), incremental)
        actions.append(action.item())
    return np.array(actions)


def test_the_law_is_its_transfer_function_and_increments_sum_to_it():
    errors = np.append(0, np.random.default_rng(0).normal(0, 0.1, 30))
    gains = {"proportional": 0.5, "integral": 0.1, "derivative": 2, "smoothing": 0.6}
    slope = signal.lfilter([0.4, -0.4], [1, -0.6], errors)
    expected = 0.5 * errors + 0.1 * errors.cumsum() + 2 * slope
    assert actions_for(errors, bias=0.2, **gains) == pytest.approx(0.2 + expected)
    assert actions_for(errors, incremental=True, **gains).cumsum() == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_long_saturation_winds_nothing_up(sign):
    actions = actions_for([sign] * 100 + [-0.1 * sign], proportional=0.5, integral=0.2)
    assert sign * actions[-2:] == pytest.approx([1, 0.5 - 0.05 - 0.02])


def test_the_replay_scores_gains_as_the_plant_would():
    random = np.random.default_rng(0)
    actions, pushes = random.uniform(-1, 1, (2000, 1)), random.normal(0.1, 0.2, 2000)

    def episode(controller):
        errors, sent = [1.0], [0.0]
        for push in pushes:
            sent.append(controller(errors[-1]))
            errors.append(0.8 * errors[-1] - 0.5 * sent[-2] + push)
        return np.array(errors)[:, None]

    recorded = iter(actions.ravel())
    model = tuning.Regression.select([tuning.Record(episode(lambda _: next(recorded)), actions)])
    replay = tuning.Replay(model, np.eye(1), incremental=False)

    def true_cost(gain):
        return np.abs(episode(lambda error: np.clip(gain * error, -1, 1))[1:1001]).mean()

    gains = np.array([0.0, 0.5, 1.5])
    proportional_only = np.array([np.arcsinh(gains / 0.05), *np.outer([50, 0, 0, 0], np.ones(3))])
    assert replay(proportional_only) == pytest.approx(list(map(true_cost, gains)), rel=0.05)
    best = tuning.best_settings(replay, None, 0, derivative=True, seed=0)
    assert replay(best) < optimize.minimize_scalar(true_cost, bounds=(0, 2)).fun


@pytest.mark.parametrize(
    ("plant", "controlled", "set_point", "pairs"),
    [
        ("gains:[[-1000]],delay:8", [0], [-30000], {0: (0, -1)}),
        ("gains:[[0.2,-0.6],[0.004,0.001]]", [0, 1], [280, 300.2], {0: (1, 1), 1: (0, -1)}),
        ("gains:[[0.01,0.5]],pole:0.97", [0], [320], {1: (0, 1)}),
    ],
)
def test_finds_each_loop_and_its_sign_and_settles(plant, controlled, set_point, pairs):
    task = f"+env.kwargs={{{plant}}} env.controlled={controlled} env.set_point={set_point}"
    summary = trainer_of(
        f"algorithm=pid env=gym env.id=PIDLags-v0 steps=1000 eval_episodes=1 "
        f"{task.replace(', ', ',')}"
    ).run()
    for action, (variable, sign) in pairs.items():
        assert summary[f"pid/controlled_{action}"] == variable
        assert np.sign(summary[f"pid/kp_{action}"]) == sign
    assert summary["eval/settling_time"] < 50


def test_beats_the_grid_searched_pi_on_the_drum():
    trainer = trainer_of("algorithm=pid env=moisture steps=4000 eval_every=4000 eval_episodes=1")
    trainer.run()
    task = trainer.eval_task
    scores = summarize(run_episodes(trainer.agent, task, 40, seed=1), task)
    assert scores["mae"] < 0.0756 and scores["return"] > -79


@pytest.mark.parametrize("seed", [33, 34, 35])
def test_the_bumps_stand_out_from_the_drums_drift(seed):
    summary = trainer_of(f"algorithm=pid env=moisture steps=400 eval_episodes=2 seed={seed}").run()
    assert summary["pid/kp_0"] > 0 and summary["eval/mae"] < 0.12


def test_finds_the_grid_searched_pi_on_the_fermenter():
    summary = trainer_of(
        "algorithm=pid algorithm.derivative=false env=penicillin steps=2400 eval_every=2400 "
        "eval_episodes=1"
    ).run()
    # 500 L/(h K) and 800 L/(h² K), with 100 L/h to a unit of action.
    assert summary["pid/kp_0"] == pytest.approx(-5, rel=0.2)
    assert summary["pid/ki_0"] == pytest.approx(-8, rel=0.4)
    assert summary["pid/kd_0"] == 0


def test_gains_that_fail_their_trial_are_never_evaluated(monkeypatch):
    search = tuning.best_settings

    def reversed_after_the_first(replay, around, *settings):
        return search(replay, None, *settings) if around is None else around * [[-1], *[[1]] * 4]

    monkeypatch.setattr(tuning, "best_settings", reversed_after_the_first)
    summary = trainer_of("algorithm=pid env=moisture steps=800 eval_episodes=1").run()
    assert summary["pid/trial_error"] > 1 and summary["eval/mae"] < 0.15


@pytest.mark.parametrize("stop", [130, 470])
def test_resumes_exactly(tmp_path, stop):
    def run(steps, name):
        torch.manual_seed(0)
        with RunFolder(tmp_path / name) as folder:
            overrides = f"algorithm=pid env=moisture experiment=debug steps={steps}"
            summary = trainer_of(overrides, folder=folder).run()
        return {key: value for key, value in summary.items() if key.startswith(("pid", "eval"))}

    run(stop, "split")
    assert run(650, "split") == run(650, "whole")


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [("env=cartpole", "needs a set point"), ("env=moisture steps=300", "before the PID is")],
)
def test_refuses(overrides, cause):
    with pytest.raises(InputError, match=cause):
        trainer_of(f"algorithm=pid {overrides}")
