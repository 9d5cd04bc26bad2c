# @package _global_
# Holding a set point is a small, short-sighted problem that needs a precise policy.
env:
  name: ${env.id}
  id: ???  # such as my_module:MyPlant-v0
  dyna: {updates_per_step: 5}
  pets: {hidden: [64, 64]}
steps: 10000
eval_episodes: 10
learner:
  hidden: [64, 64]
  decorrelate: true
  learning_rate: 1e-3
  discount: 0.9
  target_rate: 0.03
  average_rate: 0.001
value: {_optional_: [hidden], hidden: [64, 64]}
model: {members: 5, elites: 4, hidden: [64, 64], decorrelate: true}
fitter: {plain_share: 0.5}
