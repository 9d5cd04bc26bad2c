# @package _global_
defaults: [plant, _self_]

env:
  name: penicillin
  id: mbrl.envs:Penicillin-v0
  reward: monotone  # or literal, or tracking
  kwargs:
    reward: ${env.reward}
    set_point: ${env.set_point}
  controlled: 5
  set_point: 297.5
  tolerance: 0.1
  dyna: {target_entropy: -2}
  # Termination is learned: it follows the true temperature, which the sensor only approximates.
  reward_rule:
    _target_: mbrl.envs.penicillin.reward_rule
    kind: ${env.reward}
learner:
  discount: 0.8
  critic_layer_norm: false
  # A few trips at -1000 would drown the errors of 0.02 K. At this size a trip still never pays.
  penalty_limit: 30
