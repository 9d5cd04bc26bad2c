# @package _global_
env:
  name: hopper
  id: Hopper-v5
  termination_rule: mbrl.envs.rules.hopper
  dyna: {updates_per_step: 20, target_entropy: -1, final_rollout_length: 15, rollout_growth: [20000, 150000]}
steps: 125000
warmup_steps: 5000
