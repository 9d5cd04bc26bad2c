# @package _global_
# svg for tasks with impacts and falls, where a policy finds and exploits the model's errors.
defaults:
  - svg
  - override /model_loss: robust

algorithm:
  name: cautious_svg
  proof_memory: 10000
learner: {gradient_limit: 2, caution: 0.03, average_rate: 0.001}
model: {noise: local, saturation: true}
fitter: {learning_rate: 3e-3, weight_decay: 0.05, max_epochs: 30, bootstrap: false}
