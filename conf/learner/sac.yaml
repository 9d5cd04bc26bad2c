_target_: mbrl.agents.SAC
average_rate: 1.0
hidden: [256, 256]
activation: relu
critic_layer_norm: false
decorrelate: false
learning_rate: 3e-4
discount: 0.99
target_rate: 0.005
initial_temperature: 0.2
target_entropy: null  # minus the number of actions
penalty_limit: null
