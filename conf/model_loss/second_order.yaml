name: second_order
_target_: mbrl.losses.second_order
form: bound  # or taylor, or norm
