"""Model-based reinforcement learning with value-aware models."""

import time

__version__ = "0.1.0"

# A run's wall time counts from here, so that it includes imports and compilation.
IMPORTED_AT = time.monotonic()
