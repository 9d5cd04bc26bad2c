# @package _global_
defaults:
  - override /learner: sac

algorithm:
  name: sac
  _target_: mbrl.agents.ModelFree
  batch_size: 256
