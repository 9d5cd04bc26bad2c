# @package _global_
defaults:
  - override /learner: sac
  - override /model: ensemble
  - override /model_loss: mle
  - override /sampler: uniform
  - override /value: network

algorithm:
  name: mbpo
  _target_: mbrl.agents.Dyna
  batch_size: 256
  refit_every: 250
  rollouts_per_step: ${env.dyna.rollouts_per_step}
  rollout_length: ${env.dyna.rollout_length}
  final_rollout_length: ${env.dyna.final_rollout_length}
  rollout_growth: ${env.dyna.rollout_growth}
  real_share: ${env.dyna.real_share}
  ramp_steps: 0

updates_per_step: ${env.dyna.updates_per_step}
learner:
  target_entropy: ${env.dyna.target_entropy}
