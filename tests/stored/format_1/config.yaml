seed: 0
steps: 60
warmup_steps: 40
updates_per_step: 1
eval_every: 30
eval_episodes: 2
log_every: 10
checkpoint_every: 5000
buffer_size: 1000000
run_dir: tests/stored/format_1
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
    final_rollout_length: null
    rollout_growth:
    - 20000
    - 100000
  pets:
    hidden:
    - 200
    - 200
    - 200
    - 200
    warmup_steps: 200
learner:
  _target_: mbrl.agents.SAC
  hidden:
  - 8
  activation: relu
  critic_layer_norm: false
  learning_rate: 0.0003
  discount: 0.99
  target_rate: 0.005
  initial_temperature: 0.2
  target_entropy: -0.05
model:
  members: 3
  elites: 2
  hidden:
  - 8
  activation: silu
  layer_norm: []
  noise: none
  target: difference
fitter:
  learning_rate: 0.001
  weight_decay: 0.01
  batch_size: 256
  epoch_batches: 5
  max_epochs: 2
  patience: 5
  first_fit_factor: 3
  holdout_share: 0.2
  validation_size: 1024
  bootstrap: false
  dropout: []
  plain_share: 0.0
  clip_quantile: 0.95
model_loss:
  name: second_order
  _target_: mbrl.losses.second_order
  form: bound
sampler:
  name: boltzmann
  _target_: mbrl.dynamics.boltzmann
  beta: 0.5
  standardize: true
value:
  name: network
  _target_: mbrl.value.ValueNetwork
  hidden:
  - 8
  activation: silu
  learning_rate: 0.001
  update_every: 5
algorithm:
  name: second_order
  _target_: mbrl.agents.Dyna
  batch_size: 256
  refit_every: 20
  rollouts_per_step: 2
  rollout_length: 1
  final_rollout_length: null
  rollout_growth:
  - 20000
  - 100000
  real_share: 0.05
  ramp_steps: 0
logger: {}
