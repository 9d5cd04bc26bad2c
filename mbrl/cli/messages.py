"""Short messages for the failures whose cause is known."""

import difflib
import re

from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from mbrl.errors import MbrlError

_LAUNCHER_EXTRAS = {"joblib": "joblib", "submitit": "slurm", "ray": "ray"}


def known_cause(error: BaseException) -> str | None:
    """All that a user needs to read, or None if the error deserves its traceback."""
    if isinstance(error, MbrlError | OSError) and not isinstance(error, HydraException):
        return str(error)
    if isinstance(error, HydraException | OmegaConfBaseException):
        return _config_message(error)
    if isinstance(error, MemoryError) or re.search("allocate memory|out of memory", str(error)):
        return f"out of memory: use smaller nets, batches or buffers. {first_line(error)}"
    return None


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _config_message(error: BaseException) -> str:
    text = str(error) or str(error.__cause__)
    if found := re.search(r"Could not \w+ 'hydra/launcher/(joblib|submitit|ray)", text):
        return (
            f"this launcher needs an extra: pip install 'value-mbrl[{_LAUNCHER_EXTRAS[found[1]]}]'"
        )
    if found := re.match(r"Could not override '(.+)'\.\nTo append", text):
        return _unknown_option(found[1], error.__cause__)
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} needs a value: add {error.full_key}=..."
    if found := re.search(r"resolving interpolation: Missing mandatory value: (\S+)", text):
        return f"{found[1]} needs a value: add {found[1]}=..."
    # Without Hydra's search path and OmegaConf's node details.
    return re.split(r"\n+Config search path:|\n\s+full_key:", text)[0].strip()


def _unknown_option(key: str, cause: BaseException | None) -> str:
    node = getattr(cause, "parent_node", None)
    names = list(map(str, node)) if isinstance(node, DictConfig) else []
    close = difflib.get_close_matches(str(getattr(cause, "key", "")), names, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"See --help, or add it with +{key}=..."
    return f"unknown option {key}. {hint}"
