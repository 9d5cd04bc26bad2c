defaults: [hdp, _self_]
action_dependent: true
value_weight: 0.0
iterations: 2000  # the slowest of the six to settle
