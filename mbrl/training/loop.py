"""The one training loop."""

import json
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from tqdm import tqdm

from mbrl.agents.base import Agent, Metrics, timed
from mbrl.envs.task import Task
from mbrl.errors import InputError
from mbrl.training import checkpoints
from mbrl.training.evaluation import checked_action, closed_loop_trace, run_episodes, summarize
from mbrl.training.files import write_text
from mbrl.training.interrupts import Interrupted, deferred_signals
from mbrl.training.recorder import Logger, Recorder
from mbrl.training.run_folder import RunFolder
from mbrl.training.seeding import TRAINING, episode_seed, random_state, restore_random_state

# An agent's attributes of these names are also saved on their own, for use without the run.
_PARTS = ("policy", "model")

log = logging.getLogger(__name__)


@dataclass
class Trainer:
    """Steps `task`, and evaluates on `eval_task`, a separate instance of it.

    `steps` includes the `warmup_steps` of random actions. Given a `folder`, the run is saved there
    and goes on from its last checkpoint. Seed torch before building the agent; `seed` fixes the
    tasks. Wall time counts from `started`, a `time.monotonic()`.
    """

    agent: Agent
    task: Task
    eval_task: Task
    steps: int
    warmup_steps: int = 1000
    seed: int = 0
    eval_every: int = 1000
    eval_episodes: int = 5
    log_every: int = 250
    checkpoint_every: int = 5000
    folder: RunFolder | None = None
    loggers: Sequence[Logger] = ()
    progress: bool = True
    started: float = field(default_factory=time.monotonic)

    def run(self) -> dict[str, float]:
        """Train to the end. Returns the summary: the last value of every metric."""
        self._begin()
        # The bar shows only on a terminal.
        hidden = None if self.progress else True
        bar = tqdm(total=self.steps, initial=self.step, unit="step", disable=hidden)
        with bar, deferred_signals() as signals:
            while self.step < self.steps:
                self._take_step()
                last = self.step == self.steps
                evaluate = last or self.step % self.eval_every == 0
                if evaluate or self.step % self.log_every == 0:
                    self._write_row(evaluate)
                if evaluate:
                    bar.set_postfix({"return": f"{self.summary['eval/return']:.1f}"}, refresh=False)
                bar.update()
                stop = bool(signals) and not last
                if last or stop or self.step % self.checkpoint_every == 0:
                    self._save()
                if stop:
                    raise Interrupted(f"stopped and saved at step {self.step}", signals[0])
        if self.folder is not None:
            self.folder.finish(self.summary)
        return self.summary

    def _take_step(self) -> None:
        metrics: Metrics = {}
        warming_up = self.step < self.warmup_steps
        with timed(metrics, "act"):
            if warming_up:
                action = torch.empty(self.task.action_size).uniform_(-1, 1).numpy()
            else:
                action = checked_action(self.agent, self.task, explore=True)
        with timed(metrics, "env"):
            experience = self.task.step(action)
            self.agent.observe(experience)
            if experience.terminated or experience.truncated:
                self.recorder.returns.append(self.task.episode_return)
                self._start_episode()
        self.step += 1
        if not warming_up:
            metrics |= self.agent.update()
        self.recorder.add(metrics)

    def _start_episode(self) -> None:
        self.task.reset(episode_seed(self.seed, TRAINING, self.episodes))
        self.episodes += 1

    def _write_row(self, evaluate: bool) -> None:
        metrics: Metrics = {}
        if evaluate:
            self.recorder.numbers()
            with timed(metrics, "eval"):
                episodes = run_episodes(self.agent, self.eval_task, self.eval_episodes, self.seed)
                scores = summarize(episodes, self.eval_task)
                metrics |= {f"eval/{key}": value for key, value in scores.items()}
                if self.folder is not None:
                    trace = json.dumps(closed_loop_trace(episodes[0], self.eval_task))
                    write_text(self.folder.path / "trace.json", trace)
        self.recorder.add(metrics)
        row = {"env_step": self.step, "wall_time": self._wall_time(), **self.recorder.take_row()}
        self.summary |= row
        if self.folder is not None:
            self.folder.log(row)
        for logger in self.loggers:
            logger.log(row)

    def _wall_time(self) -> float:
        return self.earlier_seconds + time.monotonic() - self.started

    def _save(self) -> None:
        if self.folder is None:
            return
        metrics: Metrics = {}
        with timed(metrics, "checkpoint"):
            state = {
                "recorder": self.recorder.state_dict(),
                "step": self.step,
                "episodes": self.episodes,
                "summary": self.summary,
                "wall_time": self._wall_time(),
                "metrics_bytes": self.folder.sync_metrics(),
                "agent": self.agent.state_dict(),
                "task": self.task.state_dict(),
                "random": random_state(),
            }
            checkpoints.save_checkpoint(self.folder.path, state)
            self._save_parts(self.folder)
        self.recorder.add(metrics)

    def _save_parts(self, folder: RunFolder) -> None:
        for name in _PARTS:
            if (part := getattr(self.agent, name, None)) is not None:
                content = {"arguments": part.arguments, "state": part.state_dict()}
                checkpoints.save(folder.path / f"{name}.pt", content)

    def _begin(self) -> None:
        self.step, self.episodes, self.earlier_seconds = 0, 0, 0.0
        self.recorder = Recorder()
        self.summary: dict[str, float] = {}
        if self.folder is None:
            return self._start_episode()
        state = checkpoints.load_checkpoint(self.folder.path, repair=True)
        if state is not None:
            return self._resume(self.folder, state)
        if self.folder.summary is not None or any(self.folder.path.glob("*.pt")):
            raise InputError(f"{self.folder.path} holds results but no checkpoint to go on from")
        self.folder.rewind()
        self._start_episode()

    def _resume(self, folder: RunFolder, state: dict[str, Any]) -> None:
        if state["step"] > self.steps:
            raise InputError(f"{folder.path} is at step {state['step']}, past steps={self.steps}")
        self.step, self.episodes = state["step"], state["episodes"]
        self.summary, self.earlier_seconds = state["summary"], state["wall_time"]
        self.recorder.load_state_dict(state["recorder"])
        self.agent.load_state_dict(state["agent"])
        if not self.task.replay(state["task"]):
            log.warning("The task does not repeat itself from a seed: starting a new episode.")
            self._start_episode()
        restore_random_state(state["random"])
        folder.rewind(state["metrics_bytes"])
        # A kill may have come between the checkpoint and these.
        self._save_parts(folder)
