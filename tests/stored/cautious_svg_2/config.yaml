seed: 0
steps: 70
warmup_steps: 40
updates_per_step: 1
eval_every: 250
eval_episodes: 2
log_every: 10
checkpoint_every: 5000
buffer_size: 1000000
run_dir: tests/stored/cautious_svg_2
prefill: null
device: cpu
threads: 1
precision: fp32
compile: false
env:
  name: inverted_pendulum
  id: InvertedPendulum-v5
  kwargs: {}
  max_episode_steps: null
  termination_rule: mbrl.envs.rules.inverted_pendulum
  reward_rule: null
  history: 0
  distractors: 0
  controlled: null
  set_point: null
  tolerance: null
  incremental: false
  dyna:
    updates_per_step: 10
    target_entropy: -0.05
    rollouts_per_step: 400
    real_share: 0.05
    rollout_length: 1
    final_rollout_length: null
    rollout_growth:
    - 20000
    - 100000
  svg:
    hidden:
    - 256
    - 256
    - 256
    max_epochs: 60
  pets:
    hidden:
    - 200
    - 200
    - 200
    - 200
    warmup_steps: 200
learner:
  _target_: mbrl.agents.SVG
  horizon: 2
  gradient_limit: 2
  caution: 0.03
  caution_growth:
  - 14000
  - 22000
  average_rate: 0.001
  hidden:
  - 8
  activation: silu
  critic_layer_norm: true
  decorrelate: false
  learning_rate: 0.0003
  discount: 0.995
  target_rate: 0.005
  initial_temperature: 0.1
  target_entropy: null
  penalty_limit: null
model:
  members: 4
  elites: 4
  hidden:
  - 2
  - 2
  - 2
  activation: silu
  layer_norm:
  - 1.0
  - 0.1
  - 0.01
  noise: local
  target: difference
  decorrelate: false
  linear: false
  saturation: true
fitter:
  learning_rate: 0.003
  weight_decay: 0.05
  batch_size: 256
  epoch_batches: 1
  max_epochs: 30
  patience: null
  first_fit_factor: 3
  holdout_share: 0.02
  validation_size: 1024
  bootstrap: false
  dropout:
  - 0.0075
  - 0.005
  - 0.0025
  plain_share: 0.0
  clip_quantile: 0.95
model_loss:
  name: robust
  _target_: mbrl.losses.robust
sampler:
  name: uniform
  _target_: mbrl.dynamics.uniform
value:
  name: network
  _target_: mbrl.value.ValueNetwork
  hidden:
  - 8
  activation: silu
  learning_rate: 0.001
  update_every: 5
algorithm:
  name: cautious_svg
  _target_: mbrl.agents.Imagination
  batch_size: 8
  refit_every: 20
  first_updates: 40
  critic_updates: 2
  start_every: 80
  start_count: 4
  start_length: 2
  start_capacity: 51200
  proof_memory: 10000
logger: {}
