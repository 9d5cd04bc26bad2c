# @package _global_
# Tiny nets and no compilation: a whole model-based run in a few seconds.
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
value: {hidden: [16, 16], update_every: 1}
model: {members: 3, elites: 2, hidden: [16, 16]}
fitter: {batch_size: 32, epoch_batches: 5, max_epochs: 2}
algorithm: {batch_size: 32, refit_every: 50, rollouts_per_step: 10}
