# @package _global_
model_loss:
  name: mle
  _target_: mbrl.losses.mle
model:
  noise: learned
