# @package _global_
algorithm:
  name: pid
  _target_: mbrl.agents.pid.PID
  derivative: true  # false for PI
  test_steps: 400  # the opening bump test
  dither: 0.1  # noise on training actions, as a share of half their range

warmup_steps: 0  # the bump test takes its place
