"""mbrl-control."""

import logging
import math
import sys
import time
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from typing import Any, get_type_hints

from mbrl.cli import checks
from mbrl.cli.checks import Rule, for_keys, list_of, one_of, optional, whole
from mbrl.cli.command import Config, choose_run_dir, clock_start, run_command, torch_threads
from mbrl.cli.late_folder import LateFolder
from mbrl.cli.signatures import signature
from mbrl.errors import InputError
from mbrl.training.run_folder import RunFolder

_SUMMARY_FORMAT = 1
_PAIR: Rule = (
    "two numbers of at least 0",
    lambda value: list_of(checks.NOT_NEGATIVE)[1](value) and len(value) == 2,
)
_RULES: dict[str, Rule] = {
    **for_keys("samples max_iterations batch_size steps points horizon runs", whole(1)),
    **for_keys(
        "tolerance critic_rate scale initial_covariance training operating interval duration dt "
        "action_limit rms_limit action_cost",
        checks.POSITIVE,
    ),
    **for_keys(
        "temperature exploration actor_rate high low training_time jump_time amplitude frequency "
        "excitation noise",
        checks.NOT_NEGATIVE,
    ),
    **for_keys("discount value_weight lag target_rate forgetting smoothing", checks.SHARE),
    **for_keys("step_scale lowest learning_rate", optional(checks.POSITIVE)),
    **for_keys("state_range action_range frequencies", list_of(checks.POSITIVE)),
    **for_keys("jump_range start_range", _PAIR),
    **for_keys("plots action_dependent", checks.FLAG),
    **{key: checks.TRAINING_RULES[key] for key in ("seed", "threads", "hidden")},
    "iterations": optional(whole(1)),
    "start": list_of(checks.ANY_NUMBER),
    "plant": one_of("given", "learned"),
}
_SHOWN = ("K0", "error", "gap_closed", "cost", "runs", "starts/passed", "jump/passed")

log = logging.getLogger(__name__)


def main() -> None:
    _allow_keys_of_swept_groups()
    run_command("control", control)


def _allow_keys_of_swept_groups() -> None:
    """Hydra checks a sweep's keys against the default method and problem, which have few of them.

    So they are forced, and each job refuses those that its own method or problem does not take.
    """
    for group in ("method", "problem"):
        if any(word.startswith(f"{group}=") and "," in word for word in sys.argv):
            sys.argv[:] = ["++" * word.startswith(f"{group}.") + word for word in sys.argv]


def control(config: Config) -> None:
    started = clock_start()
    config = config | {"problem": _with_file_contents(config["problem"])}
    checks.check(config, _RULES)
    label = f"{config['method']['name']}_{config['problem']['name']}_seed{config['seed']}"
    path = choose_run_dir(config, label)
    folder = RunFolder(path, config | {"run_dir": str(path)}, may_change=("run_dir",))
    with ExitStack() as stack:
        late = LateFolder(folder, stack)
        if summary := late.earlier_summary:
            return _print_summary("Already finished", folder, summary)

        stack.enter_context(torch_threads(config["threads"]))
        solve = _solver(config)
        journal = _Journal(late, started)
        began = time.monotonic()
        result = solve(report=journal)
        seconds = time.monotonic() - began - journal.own_seconds
        summary = {
            "format": _SUMMARY_FORMAT,
            **journal.rows[-1],
            **result.summary(),
            "solve_time": seconds,
        }
        if config["plots"] and not find_spec("matplotlib"):
            log.warning("No plots were drawn. They need: pip install 'value-mbrl[report]'")
        elif config["plots"]:
            from mbrl.analysis.control_plots import save_plots

            save_plots(result, journal.rows, path)
        # JSON has no infinity, which is the error of a flight that diverged.
        folder.finish({key: None if value == math.inf else value for key, value in summary.items()})
        _print_summary("Finished", folder, summary)


class _Journal:
    """Writes a method's reports as rows. The first opens the folder, so a mistake leaves none."""

    def __init__(self, late: LateFolder, started: float) -> None:
        from mbrl.cli.build import bind

        self.late, self.folder, self.started = late, late.folder, started
        self.loggers = (
            [bind(node)(self.folder)] if (node := self.folder.config.get("logger")) else []
        )
        self.rows: list[dict[str, float]] = []
        self.own_seconds = 0.0

    def __call__(self, iteration: int, metrics: dict[str, float]) -> None:
        now = time.monotonic()
        if not self.rows:
            self.late.make()
            # Only an unfinished run gets here, and its seed will make the same rows again.
            self.folder.rewind()
            self.loggers = [self.late.stack.enter_context(logger) for logger in self.loggers]
        self.rows.append({"env_step": iteration, "wall_time": now - self.started, **metrics})
        for destination in (self.folder, *self.loggers):
            destination.log(self.rows[-1])
        self.own_seconds += time.monotonic() - now


def _with_file_contents(problem: Config) -> Config:
    """A file's matrices go into the run's config, so that an edited file is another problem."""
    if problem["name"] != "file":
        return problem
    from mbrl.envs.lq_problem import read_problem

    given = {key: value for key, value in problem.items() if value is not None and key != "path"}
    return read_problem(str(problem["path"])) | given


def _solver(config: Config) -> partial[Any]:
    """The method with all its arguments but `report`."""
    method, node = _bind_all(config["method"]), config["problem"]
    hints, parameters = get_type_hints(method.func), signature(method.func).parameters
    for key, value in method.keywords.items():
        if value is None and key in parameters and parameters[key].default is not None:
            raise InputError(f"method.{key} needs a value for method={config['method']['name']}")
    make_problem = _bind_all(node)
    try:
        signature(make_problem).bind()
    except TypeError as error:
        raise InputError(f"problem={node['name']} is {error}") from None
    problem = make_problem()
    if not isinstance(problem, hints.get("problem", object)):
        raise InputError(
            f"method={config['method']['name']} cannot solve problem={node['name']}, which is a "
            f"{type(problem).__name__}. mbrl-control --help lists the pairs."
        )
    return partial(method, problem, **({"seed": config["seed"]} if "seed" in parameters else {}))


def _bind_all(node: Config) -> partial[Any]:
    """As `bind`, with the nodes inside it built too."""
    from mbrl.cli.build import bind

    inner = {
        key: _bind_all(value)()
        for key, value in node.items()
        if isinstance(value, dict) and "_target_" in value
    }
    return bind(node | inner)


def _print_summary(state: str, folder: RunFolder, summary: dict[str, Any]) -> None:
    shown = [f"{key} {summary[key]:.6g}" for key in _SHOWN if summary.get(key) is not None]
    print(
        f"{state}: {summary['env_step']} iterations in {summary['solve_time']:.2f} s, "
        f"{', '.join(shown)}. Results: {folder.path}"
    )
