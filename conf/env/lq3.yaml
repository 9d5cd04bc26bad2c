# @package _global_
env:
  name: lq3
  id: mbrl.envs.lq:LQ3-v0
  termination_rule: mbrl.envs.rules.never
steps: 10000
eval_episodes: 50
