defaults: [hdp, _self_]
action_dependent: true
value_weight: 0.5
