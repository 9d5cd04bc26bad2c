"""The one training loop."""

import json
import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from mbrl.agents.base import Agent, Metrics, timed
from mbrl.data import Experience
from mbrl.envs.task import Task
from mbrl.errors import DivergedError, InputError
from mbrl.training import checkpoints
from mbrl.training.evaluation import checked_action, closed_loop_trace, run_episodes, summarize
from mbrl.training.files import write_text
from mbrl.training.interrupts import Interrupted, deferred_signals
from mbrl.training.progress import Progress
from mbrl.training.recorder import Logger, Recorder
from mbrl.training.run_folder import TASK, RunFolder
from mbrl.training.seeding import TRAINING, episode_seed, random_state, restore_random_state
from mbrl.training.task_file import save_task

# An agent's attributes of these names are also saved on their own, for use without the run.
_PARTS = ("policy", "model")
# From this interval on, checkpoints are skipped while they have cost over this share of the time:
# a full buffer is slow to write, and a fast agent would otherwise spend much of its run on that.
_LONG_INTERVAL, _CHECKPOINT_SHARE = 5000, 0.01

log = logging.getLogger(__name__)


@dataclass
class Trainer:
    """Steps `task`, and evaluates on `eval_task`, a separate instance of it.

    `steps` includes the `warmup_steps` of random actions, but not the `prefill`, which the agent
    observes first. Given a `folder`, the run is saved there and goes on from its last checkpoint.
    Seed torch before building the agent; `seed` fixes the tasks. Wall time counts from `started`,
    a `time.monotonic()`.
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
    prefill: Iterable[Experience] = ()
    progress: bool = True
    progress_bar: bool = True
    started: float = field(default_factory=time.monotonic)

    def run(self) -> dict[str, float]:
        """Train to the end. Returns the summary: the last value of every metric."""
        with deferred_signals() as signals:
            self._begin()
            try:
                self._train(signals)
            except Exception as error:
                if not signals or self.saving:
                    raise
                # Ctrl-C reaches the compiler and a simulator's processes too, which then fail.
                message = f"{self._label()}: stopped within a step, too soon to save ({error})"
                raise Interrupted(message.partition("\n")[0], signals[0]) from error
            if self.folder is not None:
                self.folder.finish(self.summary)
        return self.summary

    def _train(self, signals: list[int]) -> None:
        shown = Progress(self._label(), self.step, self.steps, self.progress, self.progress_bar)
        with shown as progress:
            while self.step < self.steps:
                self._take_step()
                last = self.step == self.steps
                evaluate = last or self.step % self.eval_every == 0
                if evaluate or self.step % self.log_every == 0:
                    self._write_row(evaluate)
                progress.advance(self.step, self.summary)
                stop = bool(signals) and not last
                if last or stop or self._checkpoint_is_due():
                    self._save()
                if stop:
                    state = "stopped" if self.folder is None else "stopped and saved"
                    raise Interrupted(f"{self._label()}: {state} at step {self.step}", signals[0])

    def _checkpoint_is_due(self) -> bool:
        if self.step % self.checkpoint_every:
            return False
        share = self.recorder.seconds.get("time/checkpoint", 0) / self._wall_time()
        return self.checkpoint_every < _LONG_INTERVAL or share <= _CHECKPOINT_SHARE

    def _label(self) -> str:
        return "training" if self.folder is None else str(self.folder.path)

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
        scores = self._evaluate() if evaluate else {}
        row = {"env_step": self.step, "wall_time": self._wall_time()} | scores | self.recorder.row()
        # Only then, so that an evaluation or an earlier end changes no other row.
        if self.step % self.log_every == 0:
            self.recorder.clear()
        self.summary |= row
        if self.folder is not None:
            self.folder.log(row)
        for logger in self.loggers:
            logger.log(row)

    def _evaluate(self) -> dict[str, float]:
        # A diverged loss is a better message than the NaN action that follows from it.
        self.recorder.numbers()
        seconds: Metrics = {}
        with timed(seconds, "eval"):
            episodes = run_episodes(self.agent, self.eval_task, self.eval_episodes, self.seed)
            if self.folder is not None:
                trace = json.dumps(closed_loop_trace(episodes[0], self.eval_task))
                write_text(self.folder.path / "trace.json", trace)
        self.recorder.add(seconds)
        return {f"eval/{key}": value for key, value in summarize(episodes, self.eval_task).items()}

    def _wall_time(self) -> float:
        return self.earlier_seconds + time.monotonic() - self.started

    def _save(self) -> None:
        if self.folder is None:
            return
        self.saving = True
        seconds: Metrics = {}
        with timed(seconds, "checkpoint"):
            recorded = self.recorder.state_dict()
            # The last update can spoil the weights while its loss is still finite.
            for name, weight in self.agent.named_parameters():
                if weight.isnan().any():
                    raise DivergedError(f"learning diverged: {name} holds a NaN")
            state = {
                "recorder": recorded,
                "step": self.step,
                "steps": self.steps,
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
        self.recorder.add(seconds)
        self.saving = False

    def _save_parts(self, folder: RunFolder) -> None:
        for name in _PARTS:
            if (part := getattr(self.agent, name, None)) is not None:
                content = {"arguments": part.arguments, "state": part.state_dict()}
                checkpoints.save(folder.path / f"{name}.pt", content)

    def _begin(self) -> None:
        self.step, self.episodes, self.earlier_seconds, self.saving = 0, 0, 0.0, False
        self.recorder = Recorder()
        self.summary: dict[str, float] = {}
        if (folder := self.folder) is not None:
            if (state := checkpoints.load_checkpoint(folder.path, repair=True)) is not None:
                return self._resume(folder, state)
            if folder.summary or any(path.name != TASK for path in folder.path.glob("*.pt")):
                raise InputError(f"{folder.path} holds results but no checkpoint to go on from")
            folder.rewind()
            save_task(folder.path, self.task)
        for experience in self.prefill:
            self.agent.observe(experience)
        self._start_episode()

    def _resume(self, folder: RunFolder, state: dict[str, Any]) -> None:
        if state["steps"] > self.steps:
            raise InputError(f"{folder.path} holds a run of {state['steps']} steps: they only grow")
        self.step, self.episodes = state["step"], state["episodes"]
        self.summary, self.earlier_seconds = state["summary"], state["wall_time"]
        self.recorder.load_state_dict(state["recorder"])
        checkpoints.restore_agent(self.agent, state["agent"], folder.path)
        if not self.task.replay(state["task"]):
            log.warning("The task does not repeat itself from a seed: starting a new episode.")
            self._start_episode()
        restore_random_state(state["random"])
        folder.rewind(state["metrics_bytes"])
        # A kill may have come between the checkpoint and these.
        self._save_parts(folder)
