"""Gymnasium adapters, termination rules and plants.

Importing this registers the plants, so any library can `gymnasium.make("mbrl.envs:Penicillin-v0")`.
"""

import gymnasium as gym

gym.register("Penicillin-v0", "mbrl.envs.penicillin:Fermenter", max_episode_steps=200)
gym.register("MoistureDrum-v0", "mbrl.envs.moisture:Drum", max_episode_steps=200)
gym.register("ContinuousCartPole-v0", "mbrl.envs.cartpole:CartPole", max_episode_steps=200)
