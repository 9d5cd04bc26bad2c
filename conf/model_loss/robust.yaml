# @package _global_
model_loss:
  name: robust
  _target_: mbrl.losses.robust
model:
  noise: learned
