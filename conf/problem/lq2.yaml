# With z = (x, u): x′ = (dynamics + Σ ωₖ dynamics_noiseₖ) z, for standard normal ωₖ.
dynamics: [[-1, -0.1, -0.2], [2.6, 0.5, 0.5]]
dynamics_noise:
  - [[0.6, 0.075, 0.125], [-0.8, 0.1, -0.375]]
  - [[-0.06, -0.06, 0.02], [0.2, 0.23, -0.09]]
cost:
  - [3.11, 1.5626, -0.2798]
  - [1.5626, 1.816175, -1.021425]
  - [-0.2798, -1.021425, 0.91585]
cost_noise: []
discount: 0.99
temperature: 1.0
