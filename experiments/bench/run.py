"""Time value-mbrl beside its peers. Run it on an idle machine: `make bench`.

`make bench ARGS="only=sac,mbpo"` measures some sections again and keeps the others.
`make bench ARGS="device=cuda"` times the GPU. `ARGS="only=none"` just prints the stored results.
`ARGS="out=FILE"` keeps another machine's times apart, and leaves the manual's chart alone.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import tables
from contest import ROOT, Command, alternate, ours, peer, time_command, train

TASKS = {
    "inverted_pendulum": "InvertedPendulum-v5",
    "hopper": "Hopper-v5",
    "humanoid": "Humanoid-v5",
}
# Task, updates per step, width, batch, threads.
SAC_CASES = [
    ("hopper", 20, 256, 256, 1),
    ("hopper", 1, 256, 256, 1),
    ("inverted_pendulum", 1, 256, 256, 1),
    ("humanoid", 20, 256, 256, 1),
    ("hopper", 20, 64, 256, 1),
    ("hopper", 20, 512, 256, 1),
    ("hopper", 20, 256, 1024, 1),
    ("hopper", 20, 256, 256, 2),
]
HEADLINE = "experiments/results/bench.json"
SOLVE_SEEDS = range(101, 106)
SVG = ("svg", "cautious_svg")
TURNS = "+logger._target_=turns.logger eval_every=1000000 checkpoint_every=1000000"
HOPPER = f"env=hopper {TURNS} warmup_steps=6000 log_every=250"
SAME_FIT = "fitter.patience=null fitter.max_epochs=10 fitter.first_fit_factor=1"
Results = dict[str, Any]


def stop_when(key: str, least: float) -> str:
    return f"+logger._target_=turns.stopper +logger.key={key} +logger.least={least}"


def sac() -> Results:
    results = {}
    for task, updates, width, batch, threads in SAC_CASES:
        steps = (100 if width * batch <= 256**2 else 40) // updates
        ours_with = (
            f"algorithm=sac env={task} updates_per_step={updates} threads={threads} {TURNS} "
            f"learner.hidden=[{width},{width}] algorithm.batch_size={batch} steps=100000 "
            f"warmup_steps=1000 log_every={steps}"
        )
        sizes = (TASKS[task], width, batch, updates, threads, steps)
        commands = {
            "ours": train(ours_with),
            "ours fp32": train(f"{ours_with} precision=fp32"),
            "SBX": peer("sbx", "peer_sac.py", "sbx", *sizes),
            "SB3": peer("sb3", "peer_sac.py", "stable_baselines3", *sizes),
        }
        turns = alternate(commands, rounds=5, cores=threads)
        results[f"{task} {updates} {width} {batch} {threads}"] = _per(turns, steps * updates)
    return results


def mbpo() -> Results:
    commands = {
        "mbpo": train(f"algorithm=mbpo {HOPPER} {SAME_FIT}"),
        "second_order": train(f"algorithm=second_order {HOPPER} {SAME_FIT}"),
        "mbrl-lib": peer("mbrl-lib", "peer_mbpo.py", "steps"),
    }
    turns = alternate(commands, rounds=3)
    return {
        "step": _per(turns, 250),
        "epoch": _per(turns, 10, "fit"),
        "rollouts": _per(turns, 1, "rollout"),
    }


def pets() -> Results:
    commands = {"ours": ours("pets_ours.py"), "mbrl-lib": peer("mbrl-lib", "pets_mbrl_lib.py")}
    return _per(alternate(commands, rounds=5), 1)


def svg() -> Results:
    """A turn is a quarter of their cycle of 1,000 steps, with a quarter of its refit."""
    quarter = "algorithm.refit_every=250 algorithm.critic_updates=63 fitter.epoch_batches=13"
    brief_start = "algorithm.first_updates=0 fitter.first_fit_factor=1"
    commands = {name: train(f"algorithm={name} {HOPPER} {quarter} {brief_start}") for name in SVG}
    commands["mbpo"] = train(f"algorithm=mbpo {HOPPER} {SAME_FIT}")
    return _per(alternate(commands, rounds=3), 250)


def growth() -> Results:
    turns = alternate({str(rows): ours("ours_prefilled.py", rows) for rows in (10**5, 10**6)}, 3)
    return {"step": _per(turns, 250), "megabytes": _per(turns, 1, "peak_megabytes")}


def start_up() -> Results:
    first_update = f"{stop_when('time/learn', 0)} log_every=1 fitter.max_epochs=1"
    brief_svg = "algorithm=cautious_svg env=hopper warmup_steps=500 algorithm.first_updates=0"
    cold, *warm = _from_cold(train(first_update), 4)
    cold_svg = _from_cold(train(f"{first_update} {brief_svg} algorithm.critic_updates=5"), 1)
    return {
        "--help": [time_command(train("--help"))[0] for _ in range(3)],
        "a config error": [time_command(train("steps=-1"))[0] for _ in range(3)],
        "first update, warm cache": warm,
        "first update, cold cache": [cold],
        "first update of cautious_svg, cold cache": cold_svg,
    }


def _from_cold(command: Command, count: int) -> list[float]:
    """Precompiled headers lie in the temporary folder, wherever the rest of the cache is."""
    with tempfile.TemporaryDirectory() as cache:
        folders = {"TORCHINDUCTOR_CACHE_DIR": cache, "TMPDIR": cache}
        return [time_command(command, **folders)[0] for _ in range(count)]


def solve() -> Results:
    until_solved = f"algorithm=mbpo steps=20000 eval_episodes=1 {stop_when('eval/return', 1000)}"
    time_command(train("algorithm=mbpo steps=510"))
    return _solve(lambda seed: train(f"{until_solved} seed={seed}"))


def solve_peer() -> Results:
    return _solve(lambda seed: peer("mbrl-lib", "peer_mbpo.py", "solve", seed))


def _solve(command: Any) -> Results:
    runs = [time_command(command(seed)) for seed in SOLVE_SEEDS]
    return {
        "seconds": [seconds for seconds, _ in runs],
        "steps": [json.loads(line)["steps"] for _, line in runs],
    }


def cuda() -> Results:
    modes = [("fp32", "eager"), ("fp32", "compiled"), ("fp32", "graphed"), ("bf16", "graphed")]
    bare = {
        f"{mode}, {kind}": ours("ours_update.py", "cuda", kind, mode, 200) for kind, mode in modes
    }
    command = f"algorithm=sac env=hopper device=cuda warmup_steps=1000 {TURNS}"
    whole = {
        f"mbrl-train, {updates} a step": train(
            f"{command} updates_per_step={updates} log_every={200 // updates}"
        )
        for updates in (1, 20)
    }
    # Each has one thread. The other cores only shorten their start.
    return _per(alternate(bare | whole, rounds=5, cores=8), 200)


def _per(turns: dict[str, list[dict[str, float]]], units: int, key: str = "seconds") -> Results:
    return {name: [turn[key] / units for turn in taken] for name, taken in turns.items()}


def main(device: str = "cpu", only: str = "", out: str = HEADLINE) -> None:
    on_cpu = [sac, mbpo, pets, svg, growth, start_up, solve, solve_peer]
    sections = {section.__name__: section for section in [*on_cpu, cuda]}
    default = ["cuda"] if device == "cuda" else [section.__name__ for section in on_cpu]
    path = Path(ROOT, out)
    results = json.loads(path.read_text()) if path.exists() else {}
    for name in only.split(",") if only else default:
        if name != "none":
            print(f"timing {name}", file=sys.stderr)
            results[name] = sections[name]()
            path.write_text(json.dumps(results, indent=1) + "\n")
    print(tables.markdown(results))
    if path == ROOT / HEADLINE and {"sac", "mbpo"} <= results.keys():
        tables.draw(results, ROOT / "docs" / "figures" / "speed.png")


if __name__ == "__main__":
    main(**dict(argument.split("=", 1) for argument in sys.argv[1:]))
