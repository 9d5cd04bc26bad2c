"""Names for the folders of runs and sweeps. All can be typed as a Hydra value, with no quotes."""

import hashlib
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from mbrl.training.run_folder import BOOKKEEPING

# Unless they are swept, these name no folder: a rerun that changes one meets the same runs, to
# extend them or be refused, and does not train the same seed a second time.
_NAMELESS_KEYS = ("steps", "threads", *BOOKKEEPING)
_LONGEST_NAME = 180


def overrides_by_key(texts: Iterable[str]) -> dict[str, str]:
    """Later ones win. A deleted key has the value `~`."""
    parts = (text.partition("=") for text in texts)
    return {key.lstrip("+~"): "~" if key[0] == "~" else value for key, _, value in parts}


def job_folder(texts: Iterable[str], swept: Collection[str]) -> str:
    """Such as `env-hopper+model_loss-mle+seed-1`, whatever the order of the overrides."""
    overrides = _naming(texts, swept)
    seed = overrides.pop("seed", None)
    name = _joined(f"{key}-{value}" for key, value in sorted(overrides.items()))
    return "+".join(filter(None, [name, seed and safe_name(f"seed-{seed}")]))


def sweep_folder(command: str, texts: Iterable[str], swept: Collection[str]) -> Path:
    """The same for the same command, and also with more seeds or more values of a swept key."""
    overrides = _naming(texts, swept)
    overrides.pop("seed", None)
    parts = [key if key in swept else f"{key}-{value}" for key, value in sorted(overrides.items())]
    return Path("runs", _joined([f"{Path(command).stem}_sweep", *parts]))


def safe_name(name: str) -> str:
    return _joined([name])


def _naming(texts: Iterable[str], swept: Collection[str]) -> dict[str, str]:
    return {
        key: value
        for key, value in overrides_by_key(texts).items()
        if key in swept or key.split(".")[0] not in _NAMELESS_KEYS
    }


def _joined(parts: Iterable[str]) -> str:
    """A name that stays distinct when characters must be dropped."""
    given = list(parts)
    name = "+".join(given)
    safe = "+".join(re.sub(r"[^\w.-]", "_", part, flags=re.ASCII) for part in given)[:_LONGEST_NAME]
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
