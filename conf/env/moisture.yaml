# @package _global_
env:
  name: moisture
  id: mbrl.envs:MoistureDrum-v0
  observation: full  # or paper: the five readings without the valve positions
  kwargs:
    set_point: ${env.set_point}
    observation: ${env.observation}
  controlled: 4
  set_point: 18.5
  tolerance: 0.3
  incremental: true
  termination_rule: mbrl.envs.rules.never
  reward_rule:
    _target_: mbrl.envs.moisture.reward_rule
    set_point: ${env.set_point}
steps: 10000
eval_episodes: 10
