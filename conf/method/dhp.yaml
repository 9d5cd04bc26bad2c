defaults: [hdp, _self_]
action_dependent: false
value_weight: 0.0
