"""mbrl-train."""

from contextlib import ExitStack
from typing import Any

from mbrl.cli.checks import TRAINING_RULES, check
from mbrl.cli.command import Config, choose_run_dir, clock_start, run_command
from mbrl.errors import InputError
from mbrl.training.run_folder import RunFolder

_LOOP_KEYS = "steps warmup_steps seed eval_every eval_episodes log_every checkpoint_every"


def main() -> None:
    run_command("train", train)


def train(config: Config) -> None:
    started = clock_start()
    check(config, TRAINING_RULES)
    label = f"{config['algorithm']['name']}_{config['env']['name']}_seed{config['seed']}"
    path = choose_run_dir(config, label)
    folder = RunFolder(path, config | {"run_dir": str(path)})
    with ExitStack() as stack:
        # A new folder is made only once the agent is built, so that a mistake leaves none behind.
        is_new = not path.exists()
        if not is_new and (summary := stack.enter_context(folder).summary):
            if summary["env_step"] > config["steps"]:
                raise InputError(
                    f"{path} has finished {summary['env_step']} steps, more than asked"
                )
            if summary["env_step"] == config["steps"]:
                return _print_summary("Already finished", folder, summary)

        # Imported late: --help, config errors and finished runs need no torch.
        import torch

        from mbrl.cli.build import bind, build_agent, build_task
        from mbrl.training.loop import Trainer

        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(config["threads"])
        tasks = [build_task(config["env"]) for _ in range(2)]
        for task in tasks:
            stack.callback(task.env.close)
        agent = build_agent(config, tasks[0])
        open_logger = config.get("logger") and bind(config["logger"])
        if is_new:
            stack.enter_context(folder)
        loggers = [stack.enter_context(open_logger(folder))] if open_logger else []
        settings = {key: config[key] for key in _LOOP_KEYS.split()}
        trainer = Trainer(
            agent, tasks[0], tasks[1], folder=folder, loggers=loggers, started=started, **settings
        )
        _print_summary("Finished", folder, trainer.run())


def _print_summary(state: str, folder: RunFolder, summary: dict[str, Any]) -> None:
    print(
        f"{state}: {summary['env_step']} steps in {summary['wall_time']:.0f} s, return "
        f"{summary['eval/return']:.1f} ± {summary['eval/return_std']:.1f}. Results: {folder.path}"
    )
