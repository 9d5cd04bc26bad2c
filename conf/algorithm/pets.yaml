# @package _global_
defaults:
  - override /model: ensemble
  - override /model_loss: mle
  - override /planner: cem

algorithm:
  name: pets
  _target_: mbrl.agents.pets.PETS
  horizon: 20
  particles: 5
  refit_every: 50

model:
  hidden: ${env.pets.hidden}
warmup_steps: ${env.pets.warmup_steps}
# An evaluation step costs as much as a training step.
eval_episodes: 1
