"""mbrl-train."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from mbrl.cli.added_keys import implied_values
from mbrl.cli.checks import TRAINING_RULES, check
from mbrl.cli.command import (
    Config,
    choose_run_dir,
    clock_start,
    in_sweep,
    run_command,
    torch_threads,
)
from mbrl.cli.late_folder import LateFolder
from mbrl.training.interrupts import deferred_signals
from mbrl.training.run_folder import RunFolder

_LOOP_KEYS = "steps warmup_steps seed eval_every eval_episodes log_every checkpoint_every"


def main() -> None:
    run_command("train", train)


def train(config: Config) -> None:
    started = clock_start()
    check(config, TRAINING_RULES)
    label = f"{config['algorithm']['name']}_{config['env']['name']}_seed{config['seed']}"
    path = choose_run_dir(config, label)
    folder = RunFolder(path, config | {"run_dir": str(path)}, implied=implied_values)
    with ExitStack() as stack:
        late = LateFolder(folder, stack)
        if (summary := late.earlier_summary) and summary.get("env_step") == config["steps"]:
            return _print_summary("Already finished", folder, summary)

        # Imported late: --help, config errors and finished runs need no torch.
        from mbrl.cli.build import bind, build_agent, build_task
        from mbrl.training.loop import Trainer

        stack.enter_context(torch_threads(config["threads"]))
        task = build_task(config["env"])
        stack.callback(task.env.close)
        eval_task = build_task(config["env"])
        stack.callback(eval_task.env.close)
        prefill: Sequence[Any] = ()
        if config.get("prefill") is not None:
            from mbrl.identify.prefill import logged_experience

            prefill = logged_experience(Path(str(config["prefill"])).expanduser(), task)
        # The buffer is sized by `steps`.
        agent = build_agent(config | {"steps": config["steps"] + len(prefill)}, task)
        open_logger = bind(config["logger"]) if config.get("logger") else None
        late.make()
        # From here to the end, so that a signal also lets the logger close.
        stack.enter_context(deferred_signals())
        trainer = Trainer(
            agent,
            task,
            eval_task,
            folder=folder,
            loggers=[stack.enter_context(open_logger(folder))] if open_logger else [],
            prefill=prefill,
            progress_bar=not in_sweep(),
            started=started,
            **{key: config[key] for key in _LOOP_KEYS.split()},
        )
        summary = trainer.run()
    _print_summary("Finished", folder, summary)


def _print_summary(state: str, folder: RunFolder, summary: dict[str, Any]) -> None:
    print(
        f"{state}: {summary['env_step']} steps in {summary['wall_time']:.0f} s, return "
        f"{summary['eval/return']:.1f} ± {summary['eval/return_std']:.1f}. Results: {folder.path}",
        flush=True,
    )
