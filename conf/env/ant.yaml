# @package _global_
env:
  name: ant
  id: Ant-v5
  kwargs: {include_cfrc_ext_in_observation: false}  # 27 observations, as in the MBPO paper
  termination_rule: mbrl.envs.rules.ant
  dyna: {updates_per_step: 20, target_entropy: -4, final_rollout_length: 25, rollout_growth: [20000, 100000]}
steps: 300000
warmup_steps: 5000
