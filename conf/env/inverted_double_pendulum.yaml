# @package _global_
env:
  name: inverted_double_pendulum
  id: InvertedDoublePendulum-v5
  termination_rule: mbrl.envs.rules.inverted_double_pendulum
  dyna: {updates_per_step: 20, target_entropy: -0.5}
steps: 20000
warmup_steps: 500
