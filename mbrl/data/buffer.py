"""The replay buffer."""

from typing import Any

import torch
from torch import Tensor, nn


class ReplayBuffer(nn.Module):
    """The newest `capacity` packed transitions. On a CPU, memory is taken only as it fills."""

    storage: Tensor

    def __init__(
        self, state_size: int, action_size: int, capacity: int, device: torch.device | str = "cpu"
    ) -> None:
        super().__init__()
        self.capacity = capacity
        self.added = 0
        width = 2 * state_size + action_size + 2
        self.storage = torch.empty(capacity, width, dtype=torch.float64, device=device)

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    @property
    def rows(self) -> Tensor:
        """(len(self), width), by slot."""
        return self.storage[: len(self)]

    def add(self, rows: Tensor) -> None:
        """Append (count, width), overwriting the oldest rows once full."""
        while len(rows):
            slot = self.added % self.capacity
            count = min(len(rows), self.capacity - slot)
            self.storage[slot : slot + count] = rows[:count]
            self.added += count
            rows = rows[count:]

    def clear(self) -> None:
        self.added = 0

    def sample(self, *shape: int) -> Tensor:
        """Uniform draws with replacement: (*shape, width)."""
        slots = torch.randint(len(self), shape, device=self.storage.device)
        return nn.functional.embedding(slots, self.storage)

    def since(self, added: int) -> Tensor:
        """The rows still held that came after the first `added`, oldest first."""
        first = max(added, self.added - len(self))
        slots = torch.arange(first, self.added, device=self.storage.device) % self.capacity
        return self.storage[slots]

    def get_extra_state(self) -> dict[str, Any]:
        # Through NumPy, because torch would save the unused storage behind a slice.
        return {"added": self.added, "rows": torch.from_numpy(self.rows.cpu().numpy())}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.added = state["added"]
        self.storage[: len(state["rows"])] = state["rows"]
