# @package _global_
# Holding a set point is a small, short-sighted problem that needs a precise policy.
env:
  name: ${env.id}
  id: ???  # such as my_module:MyPlant-v0
  # No real steps in a batch: their noise would hide the little that one action changes.
  dyna: {updates_per_step: 5, rollouts_per_step: 200, rollout_length: 2, real_share: 0}
  svg: {hidden: [64, 64, 64], max_epochs: 10}
  pets: {hidden: [64, 64]}
steps: 10000
eval_episodes: 10
learner:
  hidden: [64, 64]
  decorrelate: true
  critic_layer_norm: true  # or they can diverge on rare windows, as when a valve meets its limit
  learning_rate: 1e-3
  discount: 0.9
  target_rate: 0.03
  average_rate: 0.001
value: {_optional_: [hidden], hidden: [64, 64]}
# Near a set point a plant is almost linear, and the weight decay keeps the model so.
model: {members: 4, elites: 4, hidden: [64, 64], linear: true}
fitter: {plain_share: 0.5, weight_decay: 1, patience: null, max_epochs: 8, holdout_share: 0.05}
