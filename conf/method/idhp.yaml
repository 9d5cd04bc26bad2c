_target_: mbrl.control.pitch.idhp_experiments
actor_rate: 0.1
critic_rate: 0.05
target_rate: 0.05
discount: 0.8
scale: 5.0
forgetting: 0.995
initial_covariance: 100.0
