# @package _global_
defaults: [plant, _self_]

env:
  name: moisture
  id: mbrl.envs:MoistureDrum-v0
  observation: full  # or paper: the five readings without the valve positions
  kwargs:
    set_point: ${env.set_point}
    observation: ${env.observation}
  history: 8  # without older valve positions, a model cannot tell their effect from the drift
  controlled: 4
  set_point: 18.5
  tolerance: 0.3
  incremental: true
  dyna: {target_entropy: -0.5}  # wide exploration: one move of the valve does little
  termination_rule: mbrl.envs.rules.never
  reward_rule:
    _target_: mbrl.envs.moisture.reward_rule
    set_point: ${env.set_point}
learner:
  discount: 0.8
