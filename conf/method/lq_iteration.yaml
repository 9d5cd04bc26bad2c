_target_: mbrl.control.lq.lq_iteration
samples: 200
iterations: 1000
