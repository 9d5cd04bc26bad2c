defaults: [idhp_scheduled, _self_]
actor_rate:
  _target_: mbrl.control.rates.WaveletRate
  rule: raise  # raise, cut or secant
  high: 0.2
  low: 0.05
  lowest: null  # the operating rate
  interval: 0.5
  frequencies: [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
  smoothing: 0.95
