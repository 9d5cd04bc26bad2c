# @package _global_
# Tiny nets and no compilation: a whole run of any algorithm in a few seconds.
steps: 300
warmup_steps: 100
updates_per_step: 1
eval_every: 100
eval_episodes: 1
log_every: 50
checkpoint_every: 100
compile: false
precision: fp32
learner: {hidden: [16, 16]}
value: {_optional_: [hidden, update_every], hidden: [16, 16], update_every: 1}
model: {members: 3, elites: 2, hidden: [16, 16]}
fitter: {batch_size: 32, epoch_batches: 5, max_epochs: 2}
algorithm:
  # Passed only to the algorithms that take them.
  _optional_: [batch_size, refit_every, rollouts_per_step, start_count, critic_updates, horizon, test_steps]
  batch_size: 32
  refit_every: 50
  rollouts_per_step: 10
  start_count: 32
  critic_updates: 5
  horizon: 3
  test_steps: 100
