name: network
_target_: mbrl.value.ValueNetwork
hidden: [128, 128]
activation: silu
learning_rate: 1e-3
update_every: 5
