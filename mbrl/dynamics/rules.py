"""What a model is told of a task and does not learn, and the checks on that."""

from collections.abc import Callable

import torch
from torch import Tensor

from mbrl.data import Transitions
from mbrl.errors import InputError

# next_state (batch, state_size) -> bool (batch,)
TerminationRule = Callable[[Tensor], Tensor]
# state, action in [-1, 1], next_state -> (batch,)
RewardRule = Callable[[Tensor, Tensor, Tensor], Tensor]


def check_rule_shape(name: str, rule: Callable[..., Tensor] | None, *inputs: Tensor) -> None:
    """Call it on rows like `inputs` (size,), so that it fails before the warm-up and not after."""
    if rule is None:
        return
    # Unlike any size, so that a rule written for a single state cannot pass.
    batch = 1 + max(map(len, inputs))
    result = rule(*(row.repeat(batch, 1) for row in inputs))
    if not torch.is_tensor(result) or result.shape != (batch,):
        found = f"shape {tuple(result.shape)}" if torch.is_tensor(result) else type(result).__name__
        raise InputError(
            f"the {name} must return a tensor with one value for each row, as `state[:, 0]` is: "
            f"for {batch} rows it gave {found}"
        )


def check_terminations(rule: TerminationRule | None, data: Transitions) -> None:
    """Refuse a rule that is plainly not the task's. Rare causes it cannot see are tolerated."""
    if rule is None:
        return
    ruled, real = rule(data.next_state).bool(), data.terminated.bool()
    wrong = int((ruled != real).sum())
    if wrong > max(2, 0.2 * int((ruled | real).sum())):
        raise InputError(
            f"the termination rule disagrees with the task on {wrong} of {len(real)} steps. "
            "Correct it, or set env.termination_rule=null to learn termination."
        )
