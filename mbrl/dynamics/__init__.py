"""The ensemble model, its fitting, rollouts and start-state samplers."""

from mbrl.dynamics.ensemble import Ensemble
from mbrl.dynamics.fitter import Fitter
from mbrl.dynamics.rollouts import Rollouts
from mbrl.dynamics.samplers import Sampler, boltzmann, uniform

__all__ = ["Ensemble", "Fitter", "Rollouts", "Sampler", "boltzmann", "uniform"]
