"""Agents: what the loop trains."""

from mbrl.agents.base import Agent
from mbrl.agents.dyna import Dyna
from mbrl.agents.imagination import Imagination
from mbrl.agents.model_free import ModelFree
from mbrl.agents.policy import Policy
from mbrl.agents.sac import SAC
from mbrl.agents.svg import SVG

__all__ = ["SAC", "SVG", "Agent", "Dyna", "Imagination", "ModelFree", "Policy"]
