_target_: mbrl.agents.SVG
horizon: 9
gradient_limit: null
caution: 0
caution_growth: [14000, 22000]
average_rate: 0.002
hidden: [256, 256]
activation: silu
critic_layer_norm: true
decorrelate: false
learning_rate: 3e-4
discount: 0.995
target_rate: 0.005
initial_temperature: 0.1
target_entropy: null  # minus the number of actions
penalty_limit: null
