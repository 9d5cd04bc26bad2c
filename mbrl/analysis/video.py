"""Filming an episode."""

import ctypes.util
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import imageio.v2 as imageio
import numpy as np

from mbrl.agents import Agent
from mbrl.envs.task import Task
from mbrl.errors import InputError
from mbrl.training.evaluation import run_episodes
from mbrl.training.files import replacing

_FRAMES_PER_SECOND = 30


def allow_rendering_without_screen() -> None:
    """Call before MuJoCo is imported. Left to itself, it draws through a window."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        found = (name for name in ("EGL", "OSMesa") if ctypes.util.find_library(name))
        os.environ.setdefault("MUJOCO_GL", next(found, "glfw").lower())


def record_episode(agent: Agent, task: Task, seed: int, path: Path) -> None:
    """Write the first evaluation episode of `seed` as MP4. The task must render to `rgb_array`."""
    rate = task.env.metadata.get("render_fps") or _FRAMES_PER_SECOND
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, "episode.mp4")
        # Frames go straight to the encoder: a MuJoCo episode's would take 700 MB.
        with imageio.get_writer(
            draft, fps=rate, macro_block_size=2, ffmpeg_log_level="error"
        ) as writer:
            run_episodes(agent, Task(_Camera(task.env, writer)), 1, seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(draft.read_bytes())


class _Camera(gym.Wrapper):
    def __init__(self, env: gym.Env, writer: Any) -> None:
        super().__init__(env)
        self.writer = writer

    def reset(self, **options: Any) -> Any:  # type: ignore[override]
        return self._filmed(self.env.reset(**options))

    def step(self, action: Any) -> Any:
        return self._filmed(self.env.step(action))

    def _filmed(self, outcome: Any) -> Any:
        try:
            frame = self.env.render()
        except Exception as error:
            # Each graphics library fails with a type of its own.
            raise InputError(
                f"the task could not draw itself: {error}. Without a screen, MuJoCo needs EGL or "
                "OSMesa (libosmesa6), chosen by MUJOCO_GL."
            ) from error
        self.writer.append_data(np.asarray(frame))
        return outcome
