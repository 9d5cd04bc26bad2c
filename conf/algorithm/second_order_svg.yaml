# @package _global_
defaults:
  - svg
  - override /model_loss: second_order
  - override /sampler: boltzmann

algorithm:
  name: second_order_svg
fitter:
  plain_share: 0.5
