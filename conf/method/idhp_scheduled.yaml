defaults: [idhp, _self_]
actor_rate:
  _target_: mbrl.control.rates.ScheduledRate
  training: 2.0
  operating: 0.02
  training_time: ${oc.select:problem.training_time,20.0}
