# @package _global_
env:
  name: humanoid
  id: Humanoid-v5
  kwargs:  # 45 observations, as in the MBPO paper
    include_cinert_in_observation: false
    include_cvel_in_observation: false
    include_qfrc_actuator_in_observation: false
    include_cfrc_ext_in_observation: false
  termination_rule: mbrl.envs.rules.humanoid
  dyna: {updates_per_step: 20, target_entropy: -2, final_rollout_length: 25, rollout_growth: [20000, 300000]}
steps: 300000
warmup_steps: 5000
