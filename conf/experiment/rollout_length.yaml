# @package _global_
# Fixed rollout lengths, with no growth along the run. Choose the task with env=.
algorithm:
  final_rollout_length: null

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 1,2,3,4,5
      algorithm.rollout_length: 1,3,5,10,15
