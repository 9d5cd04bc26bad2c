"""What the commands that read finished runs share."""

import sys
from importlib.util import find_spec
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from mbrl.cli.added_keys import with_added_keys
from mbrl.cli.checks import Rule
from mbrl.cli.command import Config
from mbrl.errors import InputError
from mbrl.training.run_folder import SUMMARY, read_config

TEXT: Rule = "text", lambda value: isinstance(value, str) and bool(value)


def quote_text_arguments(*keys: str) -> None:
    """Keep Hydra from parsing these overrides: paths and labels may hold any character."""
    is_sweep = {"-m", "--multirun"} & set(sys.argv)
    for place, argument in enumerate(sys.argv):
        key, _, value = argument.partition("=")
        is_syntax = value in ("", "null", "true", "false") or value.startswith(("'", '"', "["))
        if key in keys and not is_syntax and (not is_sweep or Path(value).exists()):
            sys.argv[place] = f"{key}={QuotedString(value, Quote.single).with_quotes()}"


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
    return folder, with_added_keys(trained)


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
