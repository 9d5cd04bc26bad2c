"""Episodes of an agent's best actions, apart from its training."""

from typing import Any, NamedTuple

import numpy as np

from mbrl.agents import Agent
from mbrl.envs.set_points import SetPoints
from mbrl.envs.task import Task
from mbrl.errors import DivergedError
from mbrl.training.control_quality import control_quality
from mbrl.training.seeding import EVALUATION, episode_seed, separate_stream

# Where a task has no time limit, a good policy would never end its episode.
UNLIMITED_EPISODE_STEPS = 10_000


class Episode(NamedTuple):
    """Observations and infos have one entry more than the rest: the reset's."""

    observations: np.ndarray
    actions: np.ndarray
    """(steps, action_size), in the task's units."""
    rewards: np.ndarray
    infos: list[dict[str, Any]]

    def controlled(self, set_points: SetPoints) -> np.ndarray:
        """The true values of the controlled variables: (steps + 1, controlled)."""
        values = map(set_points.true_values, self.observations, self.infos, strict=True)
        return np.array(list(values))


def checked_action(agent: Agent, task: Task, explore: bool) -> np.ndarray:
    """The agent's next action. A NaN never reaches the task."""
    action = agent.act(task.observation, explore=explore, first=not task.episode_actions)
    if not np.isfinite(action).all():
        raise DivergedError("learning diverged: the policy's action is not finite")
    return action


def run_episodes(agent: Agent, task: Task, episodes: int, seed: int) -> list[Episode]:
    """The same seed gives the same starts, so evaluations along a run are paired."""
    with separate_stream(episode_seed(seed, EVALUATION, 0)):
        return [
            _run_episode(agent, task, episode_seed(seed, EVALUATION, episode))
            for episode in range(episodes)
        ]


def _run_episode(agent: Agent, task: Task, seed: int) -> Episode:
    # Infos are copied, since some simulators return the same dict at every step.
    observations, rewards, infos = [task.reset(seed)], [], [dict(task.info)]
    for _ in range(task.step_limit or UNLIMITED_EPISODE_STEPS):
        experience = task.step(checked_action(agent, task, explore=False))
        observations.append(experience.next_observation)
        rewards.append(experience.reward)
        infos.append(dict(task.info))
        if experience.terminated or experience.truncated:
            break
    actions = np.array([task.to_task_units(action).ravel() for action in task.episode_actions])
    return Episode(np.array(observations), actions, np.array(rewards), infos)


def summarize(episodes: list[Episode], task: Task) -> dict[str, float]:
    """Means over the episodes; on a set-point task, of the control quality too."""
    returns = [episode.rewards.sum() for episode in episodes]
    summary = {
        "return": float(np.mean(returns)),
        "return_std": float(np.std(returns)),
        "length": float(np.mean([len(episode.rewards) for episode in episodes])),
    }
    if (set_points := task.set_points) is None:
        return summary
    scores = [
        control_quality(
            episode.controlled(set_points), episode.actions, set_points, task.step_limit
        )
        for episode in episodes
    ]
    return summary | {name: float(np.mean([each[name] for each in scores])) for name in scores[0]}


def closed_loop_trace(episode: Episode, task: Task) -> dict[str, Any]:
    """One episode as the report draws it: each action, and the controlled variables after it."""
    trace = {"format": 1, "actions": episode.actions.tolist()}
    if (set_points := task.set_points) is None:
        return trace
    return trace | {
        "controlled": episode.controlled(set_points)[1:].tolist(),
        "set_point": set_points.values.tolist(),
        "labels": set_points.labels,
        "dt": set_points.dt,
        "time_unit": set_points.time_unit,
    }
