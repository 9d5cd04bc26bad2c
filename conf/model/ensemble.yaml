# @package _global_
model:
  members: 7
  elites: 5
  hidden: [200, 200, 200, 200]
  activation: silu
  layer_norm: []
  noise: none  # model_loss=mle or robust makes it learned
  target: difference
  decorrelate: false
  linear: false
  saturation: false

fitter:
  learning_rate: 1e-3
  weight_decay: 0.01
  batch_size: 256
  epoch_batches: 20
  max_epochs: 25
  patience: 5
  first_fit_factor: 3
  holdout_share: 0.2
  validation_size: 1024
  bootstrap: false
  dropout: []
  plain_share: 0.0
  clip_quantile: 0.95
