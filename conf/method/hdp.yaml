# The other five critics start from this file.
_target_: mbrl.control.critics.adaptive_critic
action_dependent: false
value_weight: 1.0
hidden: [32, 32]
iterations: 1000
batch_size: 256
learning_rate: 0.01
exploration: 1.5
plant: given  # or learned, as `model` says
model:
  _target_: mbrl.control.plant_model.ModelFit
  optimizer: lbfgs  # sgd, momentum, adam or lbfgs
  hidden: [32, 32]
  samples: 2000
  steps: 1000
  batch_size: 256
  learning_rate: null  # the optimiser's own
