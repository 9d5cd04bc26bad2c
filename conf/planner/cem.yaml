name: cem
_target_: mbrl.agents.planners.CEM
plans: 200
iterations: 3
plan_spread: 0.5
elite_share: 0.1
plan_momentum: 0.1
