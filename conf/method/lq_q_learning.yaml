_target_: mbrl.control.lq.lq_q_learning
samples: 200
iterations: null  # four million draws in all
step_scale: null  # c in the step size c / (c + t): 5, or more for a slowly contracting problem
lag: 0.02  # 0 renews the targets at every step
