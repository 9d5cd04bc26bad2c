# @package _global_
env:
  name: inverted_pendulum
  id: InvertedPendulum-v5
  termination_rule: mbrl.envs.rules.inverted_pendulum
  dyna: {updates_per_step: 10, target_entropy: -0.05}
steps: 3000
warmup_steps: 500
eval_every: 250
eval_episodes: 3
