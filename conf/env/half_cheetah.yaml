# @package _global_
env:
  name: half_cheetah
  id: HalfCheetah-v5
  termination_rule: mbrl.envs.rules.never
  dyna: {updates_per_step: 40, target_entropy: -3}
steps: 400000
warmup_steps: 5000
