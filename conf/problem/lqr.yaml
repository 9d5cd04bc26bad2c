# No noise and no entropy, so the adaptive critics can solve it too. Unstable without control.
dynamics: [[0, 0.1, 0], [0.3, -1, 0.5]]
dynamics_noise: []
cost: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
cost_noise: []
discount: 0.95
temperature: 0.0
