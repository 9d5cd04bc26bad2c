name: vagram
_target_: mbrl.losses.vagram
form: bound  # or taylor, or norm
