name: mppi
_target_: mbrl.agents.planners.MPPI
plans: 200
iterations: 3
plan_spread: 0.5
plan_temperature: 0.2
noise_correlation: 0.5
