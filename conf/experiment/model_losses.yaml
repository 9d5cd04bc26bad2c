# @package _global_
# Every model loss under the same uniform sampler. Choose the task with env=.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 1,2,3,4,5
      algorithm: mbpo
      model_loss: mle,mse,vaml,vagram,second_order
