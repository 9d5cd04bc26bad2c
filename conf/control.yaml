defaults:
  - command
  - _self_
  - method: lq_exact
  - problem: lq2
  - logger: none

seed: 0
run_dir: null  # a new folder under runs/
threads: 1
plots: true

method:
  name: ${hydra:runtime.choices.method}
problem:
  name: ${hydra:runtime.choices.problem}
  _target_: mbrl.envs.lq_problem.StochasticLQ  # so that a file of matrices is a whole problem

hydra:
  help:
    app_name: mbrl-control
    template: |
      Solve an optimal control problem whose answer is known, and measure the error.

        mbrl-control method=lq_exact problem=lq2 problem.discount=0.99 problem.temperature=1 run_dir=runs/c
        mbrl-control method=lq_q_learning problem=file problem.path=my_problem.yaml
        mbrl-control method=gdhp problem=nonlinear method.plant=learned method.model.optimizer=adam
        mbrl-control method=idhp problem=pitch
        mbrl-control -m method=hdp,dhp problem=lqr seed=1,2,3 hydra.sweep.dir=runs/s

      method=                                     problem=
        lq_exact lq_iteration lq_q_learning         lq2 lq3 lqr file custom
        hdp dhp gdhp adhdp addhp adgdhp             lqr nonlinear file custom
        value_iteration                             lqr nonlinear file custom
        idhp idhp_scheduled idhp_wavelet            pitch

      logger= is none, wandb or tensorboard. Add --help to a command to see the keys of its method
      and problem. Set any of these with key=value:

      $CONFIG
