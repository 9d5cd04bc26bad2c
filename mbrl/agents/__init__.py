"""Agents: what the loop trains."""

from mbrl.agents.base import Agent
from mbrl.agents.dyna import Dyna
from mbrl.agents.model_free import ModelFree
from mbrl.agents.policy import Policy
from mbrl.agents.sac import SAC

__all__ = ["SAC", "Agent", "Dyna", "ModelFree", "Policy"]
