"""The incremental model Δx′ ≈ FΔx + GΔu, fitted by recursive least squares."""

import numpy as np

from mbrl.errors import InputError


class IncrementalModel:
    """One model, or a `batch` of independent ones along leading axes. It starts at F = I, G = 0."""

    def __init__(
        self,
        state_size: int,
        action_size: int,
        forgetting: float = 0.995,
        initial_covariance: float = 100.0,
        batch: tuple[int, ...] = (),
    ) -> None:
        if not (0 < forgetting <= 1 and initial_covariance > 0):
            raise InputError("forgetting must be in (0, 1], and initial_covariance above 0")
        size = state_size + action_size
        self.forgetting, self.largest_trace = forgetting, size * initial_covariance
        # [F G], (..., n, n + m).
        self.jacobian = np.tile(np.eye(state_size, size), (*batch, 1, 1))
        self.covariance = np.tile(initial_covariance * np.eye(size), (*batch, 1, 1))

    def update(self, increments: np.ndarray, next_increment: np.ndarray) -> None:
        """(Δx, Δu) of shape (..., n + m) was followed by Δx′ of shape (..., n)."""
        column = increments[..., None]
        spread = self.covariance @ column
        row = spread.swapaxes(-1, -2)
        weight = 1 / (self.forgetting + row @ column)
        self.jacobian += (next_increment[..., None] - self.jacobian @ column) * weight * row
        # An outer product with itself, so the covariance stays exactly symmetric.
        self.covariance -= spread * row * weight
        # The wind-up guard: forgetting would inflate an unexcited direction without limit.
        trace = self.covariance.trace(axis1=-2, axis2=-1)[..., None, None]
        self.covariance /= np.maximum(self.forgetting, trace / self.largest_trace)
