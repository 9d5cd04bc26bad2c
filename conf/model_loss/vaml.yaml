name: vaml
_target_: mbrl.losses.vaml
