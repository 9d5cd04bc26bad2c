"""Optimal control with known answers: stochastic LQ, adaptive critics and incremental DHP."""

from mbrl.control.critics import AdaptiveCritic, adaptive_critic
from mbrl.control.hjb import value_iteration
from mbrl.control.idhp import IDHP
from mbrl.control.lq import LQSolution, lq_exact, lq_iteration, lq_q_learning
from mbrl.control.pitch import Pitch, idhp_experiments, short_period
from mbrl.control.plant_model import ModelFit
from mbrl.control.rates import MorletBank, ScheduledRate, WaveletRate
from mbrl.control.regulator import Regulator, RegulatorSolution, nonlinear_benchmark
from mbrl.control.rls import IncrementalModel
from mbrl.envs.lq_problem import SampledLQ, StochasticLQ

__all__ = [
    "IDHP",
    "AdaptiveCritic",
    "IncrementalModel",
    "LQSolution",
    "ModelFit",
    "MorletBank",
    "Pitch",
    "Regulator",
    "RegulatorSolution",
    "SampledLQ",
    "ScheduledRate",
    "StochasticLQ",
    "WaveletRate",
    "adaptive_critic",
    "idhp_experiments",
    "lq_exact",
    "lq_iteration",
    "lq_q_learning",
    "nonlinear_benchmark",
    "short_period",
    "value_iteration",
]
