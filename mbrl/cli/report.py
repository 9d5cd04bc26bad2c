"""mbrl-report."""

from pathlib import Path

from mbrl.cli.added_keys import align_releases
from mbrl.cli.checks import ANY_NUMBER, SEED, check, list_of, one_of, optional, whole
from mbrl.cli.command import Config, run_command
from mbrl.cli.results import TEXT, quote_text_arguments, require_extra, warn
from mbrl.errors import InputError

_RULES = {
    **dict.fromkeys(("output", "metric", "baseline", "reference", "title"), optional(TEXT)),
    "runs": (
        "a folder, as in runs=runs/s, or a list of folders",
        lambda value: TEXT[1](value) or (value and list_of(TEXT)[1](value)),
    ),
    "better": one_of("auto", "higher", "lower"),
    "at_step": optional(whole(1)),
    "seed": SEED,
}


def main() -> None:
    quote_text_arguments("runs", "output", "baseline", "reference", "title")
    run_command("report", report)


def report(config: Config) -> None:
    check(config | {"threshold": None}, _RULES)
    threshold = config["threshold"]
    if threshold is not None:
        for value in threshold.values() if isinstance(threshold, dict) else [threshold]:
            check({"threshold": value}, {"threshold": ANY_NUMBER})
    given = config["runs"]
    roots = [Path(root).expanduser() for root in ([given] if isinstance(given, str) else given)]
    if len(roots) > 1 and not config["output"]:
        raise InputError("with several folders of runs, say where the report goes with output=")
    folder = Path(config["output"] or roots[0]).expanduser()
    require_extra("report", "matplotlib", "pandas")
    from mbrl.analysis.comparison import Comparison
    from mbrl.analysis.references import read_references
    from mbrl.analysis.report import write_report
    from mbrl.analysis.runs import read_runs

    runs, unreadable = read_runs(roots)
    for reason in unreadable.values():
        warn(reason)
    align_releases([run.config for run in runs])
    options = {key: config[key] for key in ("metric", "better", "threshold", "at_step", "seed")}
    comparison = Comparison(runs, **options)
    comparison.left_out |= unreadable
    references = None
    if config["reference"]:
        references = read_references(Path(config["reference"]).expanduser(), comparison)
    title = config["title"] or ", ".join(root.resolve().name for root in roots)
    for warning in write_report(comparison, folder, title, references, config["baseline"]):
        warn(warning)
    counted = sum(len(result.runs) for result in comparison.results)
    total, groups = len(runs) + len(unreadable), len(comparison.results)
    print(f"Wrote {folder / 'report.html'}. Runs counted: {counted} of {total}. Groups: {groups}.")
