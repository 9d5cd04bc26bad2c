# @package _global_
env:
  name: walker2d
  id: Walker2d-v5
  termination_rule: mbrl.envs.rules.walker2d
  dyna: {updates_per_step: 20, target_entropy: -3}
steps: 300000
warmup_steps: 5000
