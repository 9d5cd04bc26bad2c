# @package _global_
env:
  name: fitted
  id: mbrl.identify.simulator:Fitted-v0
  model: ???  # a folder written by mbrl-fit
  controlled: 0  # the state to hold, by its place in states= from 0, or a list
  set_point: ???
  action_low: null  # the logged range
  action_high: null
  max_move: null  # with incremental=true: the largest logged move
  penalty: 1.0  # on the ensemble's disagreement, beyond what is usual on the log
  noisy: true  # add the noise that the model leaves unexplained
  extrapolate: false  # allow set points and limits outside the logged range
  kwargs:
    model: ${env.model}
    controlled: ${env.controlled}
    set_point: ${env.set_point}
    action_low: ${env.action_low}
    action_high: ${env.action_high}
    incremental: ${env.incremental}
    max_move: ${env.max_move}
    penalty: ${env.penalty}
    noisy: ${env.noisy}
    extrapolate: ${env.extrapolate}
  termination_rule: mbrl.envs.rules.never
  dyna:
    updates_per_step: 2  # a simulator's steps cost little
  pets:
    hidden: [64, 64]
steps: 10000
eval_episodes: 10
# Holding a set point is a small, short-sighted problem.
learner:
  hidden: [64, 64]
  learning_rate: 1e-3
  discount: 0.9
model:
  hidden: [64, 64]
