_target_: mbrl.control.lq.lq_exact
max_iterations: 100000
