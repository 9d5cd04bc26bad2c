# @package _global_
value:
  name: critic
  _target_: mbrl.value.CriticValue
learner:
  activation: silu  # a ReLU critic has no curvature
