# @package _global_
defaults:
  - mbpo
  - override /model_loss: vagram

algorithm:
  name: vagram
