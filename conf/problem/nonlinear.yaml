_target_: mbrl.control.regulator.nonlinear_benchmark
action_cost: 0.04
start: [1.0, 1.5]
state_range: [2.0, 1.6]
action_range: [3.0]
discount: 1.0
horizon: 25
