"""SAC of Stable-Baselines3 or SBX, acting and learning, in the peer's own environment.

`peer_sac.py LIBRARY ENV_ID WIDTH BATCH UPDATES_PER_STEP THREADS STEPS_PER_TURN`
"""

import importlib
import sys

import gymnasium as gym
import torch
from stable_baselines3.common.callbacks import BaseCallback
from turns import Turns

WARMUP_STEPS = 1000
# The observations that our `env=humanoid` leaves out.
HUMANOID_EXTRAS = ("cinert", "cvel", "qfrc_actuator", "cfrc_ext")


class TakeTurns(BaseCallback):
    def __init__(self, steps: int) -> None:
        super().__init__()
        self.steps, self.turns = steps, Turns()

    def _on_step(self) -> bool:
        trained = self.num_timesteps - WARMUP_STEPS
        if trained > 0 and trained % self.steps == 0:
            self.turns.end_turn()
        return True


def main(library: str, env_id: str, *numbers: str) -> None:
    width, batch, updates, threads, steps = map(int, numbers)
    torch.set_num_threads(threads)
    options = {f"include_{name}_in_observation": False for name in HUMANOID_EXTRAS}
    agent = importlib.import_module(library).SAC(
        "MlpPolicy",
        gym.make(env_id, **options if env_id.startswith("Humanoid") else {}),
        batch_size=batch,
        gradient_steps=updates,
        learning_starts=WARMUP_STEPS,
        buffer_size=100_000,
        policy_kwargs={"net_arch": [width, width]},
        seed=0,
        device="cpu",
    )
    agent.learn(100_000, callback=TakeTurns(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
