"""What the commands that read finished runs share."""

import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from mbrl.cli.checks import Rule
from mbrl.cli.command import Config
from mbrl.errors import InputError
from mbrl.training.run_folder import SUMMARY, read_config

TEXT: Rule = "text", lambda value: isinstance(value, str) and bool(value)


def quote_text_arguments(*keys: str) -> None:
    """Keep Hydra from parsing these overrides: a sweep's folders have = and , in their names."""
    is_sweep = {"-m", "--multirun"} & set(sys.argv)
    for place, argument in enumerate(sys.argv):
        key, _, value = argument.partition("=")
        is_syntax = value in ("", "null", "true", "false") or value.startswith(("'", '"', "["))
        if key in keys and not is_syntax and (not is_sweep or Path(value).exists()):
            quoted = value.rstrip("\\").replace("'", r"\'")
            sys.argv[place] = f"{key}='{quoted}'"


def check_settings(config: Config, rules: Mapping[str, Rule]) -> None:
    for key, (wanted, test) in rules.items():
        if not test(config[key]):
            raise InputError(f"{key} must be {wanted}, not {config[key]!r}")


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(f"this needs {' and '.join(missing)}: pip install 'value-mbrl[{extra}]'")


def open_trained_run(config: Config) -> tuple[Path, Config]:
    """The folder named by `run_dir`, and the config that it was trained with."""
    if not config["run_dir"]:
        raise InputError("name the run's folder, as in run_dir=runs/a")
    folder = Path(str(config["run_dir"])).expanduser()
    if not folder.exists():
        raise InputError(f"{folder} does not exist")
    trained = read_config(folder)
    if not {"algorithm", "env"} <= trained.keys():
        raise InputError(f"{folder} is not a run of mbrl-train")
    if not (folder / SUMMARY).exists():
        warn(f"{folder} has not finished: using what it last saved.")
    return folder, trained


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
