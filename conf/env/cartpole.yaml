# @package _global_
env:
  name: cartpole
  id: mbrl.envs:ContinuousCartPole-v0
  termination_rule: mbrl.envs.cartpole.termination_rule
  reward_rule: mbrl.envs.cartpole.reward_rule
  dyna: {updates_per_step: 10, target_entropy: -0.05}
  pets: {hidden: [64, 64, 64], warmup_steps: 50}
steps: 5000
warmup_steps: 200
eval_every: 250
eval_episodes: 3
