"""Short rollouts of a policy through the model, branched from real states."""

from collections.abc import Callable

import torch
from torch import Tensor

from mbrl.data import ReplayBuffer, Transitions
from mbrl.dynamics.ensemble import Ensemble
from mbrl.dynamics.samplers import Sampler, effective_sample_size
from mbrl.nn import Runtime
from mbrl.value import ValueFunction

# A sampler chooses among at most this many stored states, so its cost stops growing there.
_CANDIDATES = 50_000
# Rows per member and call: on a CPU the activations then stay in the cache.
_MEMBER_ROWS = {"cpu": 256, "cuda": 2048}


class Rollouts:
    """`policy` maps states (batch, state_size) to sampled actions."""

    def __init__(
        self,
        model: Ensemble,
        policy: Callable[[Tensor], Tensor],
        sampler: Sampler,
        value: ValueFunction,
        runtime: Runtime,
    ) -> None:
        self.model, self.policy, self.sampler, self.value = model, policy, sampler, value
        self.chunk = len(model.elites) * _MEMBER_ROWS[runtime.device.type]
        self._step = runtime.compile(self._step_chunk)

    @torch.no_grad()
    def branch(
        self, real: ReplayBuffer, imagined: ReplayBuffer, count: int, length: int
    ) -> dict[str, Tensor | float]:
        """Add `count` rollouts of at most `length` steps from real states to `imagined`."""
        stored = real.rows if len(real) <= _CANDIDATES else real.sample(_CANDIDATES)
        candidates = Transitions.unpack(stored, self.model.state_size).state
        starts = self.sampler(candidates, self.value, count)
        size = effective_sample_size(starts, len(candidates))
        before = imagined.added
        self.run(candidates[starts], length, imagined)
        return {
            "sampler/ess": size,
            "sampler/ess_share": size / len(candidates),
            "rollout/length": (imagined.added - before) / count,
        }

    @torch.no_grad()
    def run(self, states: Tensor, length: int, imagined: ReplayBuffer) -> None:
        """Roll out from states (count, state_size). Ended and non-finite rollouts stop."""
        for _ in range(length):
            if not len(states):
                break
            # The shuffle gives each rollout a new member; the repeats pad the last chunk.
            order = torch.randperm(len(states), device=states.device)
            survivors = []
            for indices in order.split(self.chunk):
                places = torch.randperm(self.chunk, device=states.device)
                rows, finite = self._step(states[indices[places % len(indices)]])
                rows = rows[finite & (places < len(indices))]
                imagined.add(rows)
                step = Transitions.unpack(rows, self.model.state_size)
                survivors.append(step.next_state[step.terminated == 0])
            states = torch.cat(survivors)

    def _step_chunk(self, states: Tensor) -> tuple[Tensor, Tensor]:
        rows = self.model.step(states, self.policy(states)).pack().detach()
        return rows, rows.isfinite().all(-1)
