name: boltzmann
_target_: mbrl.dynamics.boltzmann
beta: 0.5
standardize: true
