"""mbrl-export."""

from pathlib import Path

from mbrl.cli.checks import POSITIVE, SEED, check, one_of, optional
from mbrl.cli.command import Config, run_command
from mbrl.cli.results import (
    TEXT,
    open_trained_run,
    quote_text_arguments,
    require_extra,
    warn,
)
from mbrl.errors import InputError

_RULES = {
    "output": optional(TEXT),
    "input_dtype": one_of("auto", "float32", "float64"),
    "tolerance": POSITIVE,
    "seed": SEED,
}


def main() -> None:
    quote_text_arguments("run_dir", "output")
    run_command("export", export)


def export(config: Config) -> None:
    check(config, _RULES)
    folder, _ = open_trained_run(config)
    path = Path(config["output"] or folder / "policy.onnx").expanduser()
    if path.suffix.lower() != ".onnx":
        raise InputError(f"output must be a file that ends in .onnx, not {path}")
    require_extra("export", "onnx", "onnxruntime", "onnxscript")
    from mbrl.analysis.export import export_policy

    tolerance = config["tolerance"]
    result = export_policy(folder, path, config["input_dtype"], tolerance, config["seed"])
    print(
        f"Wrote {path}. Input: {result.input_dtype} [batch, {result.input_size}]. "
        f"Net: {result.net_dtype}. Largest error: "
        f"{result.error:.1e} of the action range, on {result.probes} "
        f"{'real' if result.probes_are_real else 'random'} observations."
    )
    rounding = f"float32 observations move the action by {result.float32_error:.1e} of its range"
    if config["input_dtype"] == "auto" and result.input_dtype == "float64":
        print(f"The input is float64 because {rounding}.")
    elif result.input_dtype == "float32" and result.float32_error > tolerance:
        warn(f"on top of that, {rounding}.")
    if result.history:
        print(
            f"The input is the observation, then {result.history} pairs of an earlier observation "
            "and the action after it, newest first."
        )
