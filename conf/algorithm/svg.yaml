# @package _global_
defaults:
  - override /learner: svg
  - override /model: ensemble
  - override /model_loss: mle
  - override /sampler: uniform
  - override /value: network

algorithm:
  name: svg
  _target_: mbrl.agents.Imagination
  batch_size: 256
  refit_every: 1000
  first_updates: ${warmup_steps}
  critic_updates: 250
  start_every: 80
  start_count: 1024
  start_length: 20
  start_capacity: 51200
  proof_memory: null

# The gradient passes through the model, which must therefore be smooth as well as accurate.
model:
  members: 4
  elites: 4
  hidden: ${env.svg.hidden}
  layer_norm: [1.0, 0.1, 0.01]
  noise: residual
fitter:
  epoch_batches: 50
  max_epochs: ${env.svg.max_epochs}
  patience: null
  holdout_share: 0.02
  bootstrap: true
  dropout: [0.0075, 0.005, 0.0025]
