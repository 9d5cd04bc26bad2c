# @package _global_
defaults:
  - mbpo
  - override /model_loss: second_order
  - override /sampler: boltzmann

algorithm:
  name: second_order
