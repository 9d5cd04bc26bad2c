name: mse
_target_: mbrl.losses.mse
