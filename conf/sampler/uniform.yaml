name: uniform
_target_: mbrl.dynamics.uniform
