# @package _global_
env:
  name: fitted
  id: mbrl.identify.simulator:Fitted-v0
  model: ???  # a folder written by mbrl-fit
  controlled: 0  # which of its states to hold: one, or a list
  set_point: ???
  action_low: null  # the logged range
  action_high: null
  max_move: null  # with incremental=true: the largest logged move
  penalty: 1.0  # on the ensemble's disagreement, beyond what is usual on the log
  noise: true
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
    noise: ${env.noise}
    extrapolate: ${env.extrapolate}
  termination_rule: mbrl.envs.rules.never
eval_episodes: 10
