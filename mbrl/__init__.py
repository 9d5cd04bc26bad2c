"""Model-based reinforcement learning with value-aware models."""

import pkgutil
import time
from typing import Any

__version__ = "0.1.0"

# A run's wall time counts from here, so that it includes imports and compilation.
IMPORTED_AT = time.monotonic()


def __getattr__(name: str) -> Any:
    """`mbrl.load_policy` is imported on first use, since it needs torch."""
    if name == "load_policy":
        return pkgutil.resolve_name("mbrl.cli.trained:load_policy")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
