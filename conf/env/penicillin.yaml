# @package _global_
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
  # Termination is learned: it follows the true temperature, which the sensor only approximates.
  reward_rule:
    _target_: mbrl.envs.penicillin.reward_rule
    kind: ${env.reward}
steps: 10000
eval_episodes: 10
