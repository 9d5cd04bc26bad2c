_target_: mbrl.control.hjb.value_iteration
points: 41  # along each state
tolerance: 1e-7
max_iterations: 2000
