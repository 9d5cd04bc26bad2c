"""mbrl-eval."""

import json
import math
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mbrl.cli.checks import FLAG, SEED, TRAINING_RULES, check, whole
from mbrl.cli.command import Config, run_command, torch_threads
from mbrl.cli.results import open_trained_run, quote_text_arguments, require_extra
from mbrl.errors import InputError

if TYPE_CHECKING:
    from mbrl.agents import Agent
    from mbrl.envs.task import Task

_RULES = {
    "episodes": whole(1),
    "seed": SEED,
    "video": (
        "true, false or a file that ends in .mp4",
        lambda value: isinstance(value, bool) or str(value).lower().endswith(".mp4"),
    ),
    "diagnostics": FLAG,
    "horizon": whole(1, 1000),
    **{key: TRAINING_RULES[key] for key in ("device", "threads", "compile")},
}


def main() -> None:
    quote_text_arguments("run_dir", "video")
    run_command("eval", print_evaluation)


def print_evaluation(config: Config) -> None:
    # Simulators print too, and standard output is for the one JSON object.
    with redirect_stdout(sys.stderr):
        result = evaluate(config)
    print(json.dumps(result))


def evaluate(config: Config) -> dict[str, Any]:
    check(config, _RULES)
    folder, trained = open_trained_run(config)
    if config["diagnostics"]:
        if not (trained.get("model") and trained.get("fitter")):
            raise InputError(f"algorithm={trained['algorithm']['name']} has no model to diagnose")
        require_extra("report", "matplotlib")
    if config["video"]:
        require_extra("video", "imageio", "imageio_ffmpeg")
        from mbrl.analysis.video import allow_rendering_without_screen

        allow_rendering_without_screen()

    # Imported late: --help and mistakes need no torch.
    from mbrl.cli.build import build_task
    from mbrl.training.evaluation import run_episodes, summarize

    with ExitStack() as stack:
        stack.enter_context(torch_threads(config["threads"]))
        task = build_task(trained["env"])
        stack.callback(task.env.close)
        agent = _load_agent(folder, trained, task, config)
        files = {}
        if config["video"]:
            files["video"] = str(_film(folder, trained, task, agent, config))
        episodes = run_episodes(agent, task, config["episodes"], config["seed"])
        if config["diagnostics"]:
            files["diagnostics"] = str(_diagnose(folder, task, agent, episodes, config["horizon"]))
        scores = summarize(episodes, task)
    return {
        **{key: score if math.isfinite(score) else None for key, score in scores.items()},
        "returns": [float(episode.rewards.sum()) for episode in episodes],
        "episodes": config["episodes"],
        "seed": config["seed"],
        **files,
    }


def _load_agent(folder: Path, trained: Config, task: Task, config: Config) -> Agent:
    """The policy alone where that is enough, since a checkpoint can take gigabytes."""
    from mbrl.analysis.policy import POLICY, PolicyAgent, read_policy
    from mbrl.cli.trained import load_agent

    if config["diagnostics"] or not (folder / POLICY).exists():
        return load_agent(folder, trained, task, config["device"], config["compile"])
    policy = read_policy(folder)
    if any(policy.arguments[key] != getattr(task, key) for key in ("state_size", "action_size")):
        raise InputError(
            f"the task {trained['env']['id']} no longer has the sizes that {folder} was trained on"
        )
    return PolicyAgent(policy)


def _film(folder: Path, trained: Config, task: Task, agent: Agent, config: Config) -> Path:
    from mbrl.analysis.video import record_episode
    from mbrl.cli.build import build_task

    if "rgb_array" not in task.env.metadata.get("render_modes", ()):
        raise InputError(f"{trained['env']['id']} draws no pictures, so there can be no video")
    path = folder / "video.mp4" if config["video"] is True else Path(config["video"]).expanduser()
    drawn = build_task(trained["env"], render_mode="rgb_array")
    with drawn.env:
        record_episode(agent, drawn, config["seed"], path)
    return path


def _diagnose(folder: Path, task: Task, agent: Any, episodes: list[Any], horizon: int) -> Path:
    from mbrl.analysis.diagnostics import diagnose
    from mbrl.analysis.diagnostics_page import write_diagnostics

    if not agent.model.inputs.count:
        raise InputError(f"the model of {folder} has not been fitted: the run ended in its warm-up")
    diagnosis = diagnose(agent.model, getattr(agent, "value", None), episodes, task, horizon)
    return write_diagnostics(diagnosis, folder, f"The model of {folder.resolve().name}")
