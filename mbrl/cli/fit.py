"""mbrl-fit."""

import hashlib
import json
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mbrl.cli import checks
from mbrl.cli.command import Config, choose_run_dir, clock_start, run_command, torch_threads
from mbrl.cli.late_folder import LateFolder
from mbrl.cli.results import quote_text_arguments, require_extra, warn
from mbrl.errors import InputError
from mbrl.training.run_folder import RunFolder

if TYPE_CHECKING:
    from mbrl.identify.log import Log

REPORT = "report.html"

_MINARI = "minari:"
_NAME: checks.Rule = "a name", lambda value: isinstance(value, str | int | float)
_ROLES = ("time", "states", "actions", "disturbances")
_LABELS = ("batch", "reward", "terminated")
_FIT_KEYS = ("held_out", "max_history", "members", "hidden", "max_epochs", "seed")
_RULES: dict[str, checks.Rule] = {
    **checks.for_keys("data states actions disturbances missing", checks.one_or_more(_NAME)),
    **checks.for_keys("batch reward terminated sheet encoding", checks.optional(_NAME)),
    "time": checks.optional(checks.one_or_more(_NAME)),
    "dry_run": checks.FLAG,
    "decimal": checks.optional(checks.one_of("point", "comma")),
    "date_order": checks.optional(checks.one_of("dmy", "mdy", "ymd")),
    "held_out": checks.number("above 0 and below 1", lambda value: 0 < value < 1),
    "horizon": checks.optional(checks.whole(1)),
    "max_history": checks.whole(1, 200),
    "members": checks.whole(2, 100),
    **{key: checks.TRAINING_RULES[key] for key in ("seed", "threads", "hidden", "max_epochs")},
}


def main() -> None:
    quote_text_arguments("data", "time", "run_dir", "sheet", *_LABELS)
    run_command("fit", fit)


def fit(config: Config) -> None:
    started = clock_start()
    checks.check(config, _RULES)
    require_extra("fit", "pandas", "matplotlib")
    log = _read(config)
    if config["dry_run"]:
        return print(json.dumps(log.describe(), indent=2, ensure_ascii=False))

    path = choose_run_dir(config, f"fit_{Path(_listed(config['data'])[0]).stem}")
    # So that a model that controllers were trained on is never replaced by one of other data.
    digest = hashlib.sha256(log.values.tobytes() + log.linked.tobytes()).hexdigest()[:16]
    folder = RunFolder(path, config | {"run_dir": str(path), "data_digest": digest})
    with ExitStack() as stack:
        late = LateFolder(folder, stack)
        if summary := late.earlier_summary:
            return _print_summary("Already fitted", path, summary)

        # Imported late: --help and mistakes in the data need no torch.
        from mbrl.analysis.identification import write_fit_report
        from mbrl.identify.assessment import summarize_fit
        from mbrl.identify.fitting import fit_plant
        from mbrl.identify.storage import save_fit

        stack.enter_context(torch_threads(config["threads"]))
        result = fit_plant(log, **{key: config[key] for key in _FIT_KEYS})
        summary = summarize_fit(result, log, config["horizon"])
        late.make()
        save_fit(path, result.model, log)
        write_fit_report(path / REPORT, result, log, summary, config["horizon"])
        summary["wall_time"] = time.monotonic() - started
        folder.rewind()
        numbers = {key: value for key, value in summary.items() if isinstance(value, float)}
        folder.log({"env_step": summary["fitted_transitions"], **numbers})
        folder.finish(summary)
    _print_summary("Fitted", path, summary)


def _read(config: Config) -> Log:
    from mbrl.identify.reading import Columns, Spelling, read_log

    files = _listed(config["data"])
    if len(files) == 1 and files[0].startswith(_MINARI):
        from mbrl.identify.minari_data import read_minari

        if given := [key for key in (*_ROLES, *_LABELS) if config[key]]:
            raise InputError(f"a Minari data set names its own columns: leave out {given[0]}=")
        return read_minari(files[0].removeprefix(_MINARI))
    text = {
        key: None if config[key] is None else str(config[key])
        for key in (*_LABELS, "sheet", "encoding")
    }
    time, states, actions, disturbances = (_listed(config[role]) for role in _ROLES)
    missing = config["missing"]
    return read_log(
        files,
        Columns(time, states, actions, disturbances, *(text[label] for label in _LABELS)),
        Spelling(
            {"point": ".", "comma": ","}.get(config["decimal"]),
            config["date_order"],
            missing if isinstance(missing, list) else [missing],
            text["sheet"],
            text["encoding"],
        ),
    )


def _listed(names: Any) -> list[str]:
    """Hydra reads a name such as 101 as a number."""
    return [] if names is None else list(map(str, names if isinstance(names, list) else [names]))


def _print_summary(state: str, path: Path, summary: dict[str, Any]) -> None:
    for warning in summary["warnings"]:
        warn(warning)
    counts = {cause.replace("_", " "): n for cause, n in summary["left_out"].items() if n}
    left_out = ", ".join(f"{cause} {count}" for cause, count in counts.items())
    print(
        f"{state}: {summary['rows']} rows, history {summary['history']}. "
        f"Left out: {left_out or 'nothing'}.\n"
        f"Held-out RMSE {summary['rmse']:.4g} (persistence {summary['persistence_rmse']:.4g}, "
        f"linear {summary['linear_rmse']:.4g}). Report: {path / REPORT}"
    )
