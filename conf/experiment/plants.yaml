# @package _global_
# The learners against a tuned PID. Choose the plant with env=moisture or env=penicillin.
steps: 10000
eval_every: 2000
eval_episodes: 20

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 11,12,13,14,15
      algorithm: pid,sac,mbpo,vagram,second_order
