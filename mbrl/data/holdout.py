"""Which stored transitions a model may never train on."""

from typing import Any

import torch
from torch import Tensor, nn


class Holdout(nn.Module):
    """A growing set of buffer slots. A slot's side is drawn once and never changes.

    It takes `share` of the first `dense_slots` slots and a falling share of the later ones, so it
    keeps up with new data yet grows only logarithmically: about 6,300 of a million.
    """

    def __init__(self, share: float = 0.2, dense_slots: int = 5000) -> None:
        super().__init__()
        self.share = share
        self.dense_slots = dense_slots
        self.decided = 0
        self.slots = torch.empty(0, dtype=torch.int64)

    def extend(self, size: int) -> Tensor:
        """Decide the new slots below `size`. Returns all held-out slots, sorted."""
        new = torch.arange(self.decided, size)
        held = torch.rand(len(new)) < self.share * (self.dense_slots / (new + 1)).clamp(max=1)
        # However few the data, each side gets some.
        held = (held | (new == 1)) & (new != 0)
        self.slots = torch.cat([self.slots, new[held]])
        self.decided = size
        return self.slots

    def get_extra_state(self) -> dict[str, Any]:
        return {"decided": self.decided, "slots": self.slots}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.decided, self.slots = state["decided"], state["slots"]


def draw_training_slots(size: int, held_out: Tensor, *shape: int) -> Tensor:
    """Uniform draws below `size` that avoid the sorted `held_out`, at a cost free of `size`."""
    ranks = torch.randint(size - len(held_out), shape, device=held_out.device)
    return _slots_of(ranks, held_out)


def spread_training_slots(size: int, held_out: Tensor, most: int) -> Tensor:
    """All slots below `size` but the sorted `held_out`, or `most` of them, evenly spread."""
    free = size - len(held_out)
    count = min(free, most)
    return _slots_of(torch.arange(count, device=held_out.device) * free // count, held_out)


def _slots_of(ranks: Tensor, held_out: Tensor) -> Tensor:
    free_before = held_out - torch.arange(len(held_out), device=held_out.device)
    return ranks + torch.searchsorted(free_before, ranks, right=True)
