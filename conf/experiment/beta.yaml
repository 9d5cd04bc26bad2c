# @package _global_
# How strongly rollouts favour valuable start states; 0 is uniform. Choose the task with env=.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 1,2,3,4,5
      sampler: boltzmann
      sampler.beta: 0,0.25,0.5,1,2
