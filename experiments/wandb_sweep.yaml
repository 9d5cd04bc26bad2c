# wandb sweep --project value-mbrl experiments/wandb_sweep.yaml, then wandb agent ID on each core.
name: model-losses
method: grid
metric:
  name: eval/return
  goal: maximize
program: mbrl-train
command:
  - ${env}
  - ${program}
  - logger=wandb
  - ${args_no_hyphens}
parameters:
  env:
    value: hopper
  model_loss:
    values: [mle, vagram, second_order]
  sampler.beta:
    values: [0, 0.5, 1]
  seed:
    values: [1, 2, 3]
