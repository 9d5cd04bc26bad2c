# Later entries win. The algorithm chooses the groups that are null here.
defaults:
  - command
  - _self_
  - learner: null
  - model: null
  - model_loss: null
  - sampler: null
  - planner: null
  - value: null
  - env: inverted_pendulum
  - algorithm: second_order
  - logger: none
  - experiment: null

seed: 0
steps: 20000  # real training steps, warm-up included
warmup_steps: 500
updates_per_step: 1
eval_every: 1000
eval_episodes: 5
log_every: 250
checkpoint_every: 5000
buffer_size: 1000000
run_dir: null  # a new folder under runs/
prefill: null  # a folder written by mbrl-fit, whose log the buffer starts with
device: cpu
threads: 1
precision: auto
compile: true

env:
  name: ???
  id: ???
  kwargs: {}
  max_episode_steps: null  # the task's own
  termination_rule: null  # learned
  reward_rule: null  # learned
  history: 0  # past observations and actions to append, for dead time
  distractors: 0  # irrelevant dimensions to append, to test a model
  controlled: null  # index into the flat observation, or a list: switches on the control metrics
  set_point: null  # a number, or one for each controlled variable
  tolerance: null  # the band that counts as settled: 5 % of the episode's largest error
  incremental: false  # whether an action is a change of the actuator's position
  dyna:  # what mbpo, vagram and second_order use on this task
    updates_per_step: 10
    target_entropy: null  # minus the number of actions
    rollouts_per_step: 400
    real_share: 0.05
    rollout_length: 1
    final_rollout_length: null  # no growth
    rollout_growth: [20000, 100000]
  svg:  # the model of svg and second_order_svg on this task
    hidden: [256, 256, 256]
    max_epochs: 60
  pets:  # what pets uses on this task
    hidden: [200, 200, 200, 200]
    warmup_steps: 200

hydra:
  help:
    app_name: mbrl-train
    template: |
      Train an agent. The same command with the same run_dir resumes it.

        mbrl-train algorithm=second_order env=hopper seed=1 steps=50000 run_dir=runs/a
        mbrl-train env=gym env.id=my_module:MyPlant-v0
        mbrl-train -m model_loss=mle,vagram,second_order seed=1,2,3 hydra.sweep.dir=runs/s

      Choose with group=option:

      $APP_CONFIG_GROUPS
      Set any of these with key=value:

      $CONFIG
