"""The benchmark's results as Markdown tables and a chart."""

from pathlib import Path
from statistics import median
from typing import Any

from matplotlib.figure import Figure

Results = dict[str, Any]


def spread(values: list[float], unit: float = 1.0) -> str:
    """The median, then the least and the most."""
    middle, least, most = (f"{float(f'{f(values) * unit:.3g}'):g}" for f in (median, min, max))
    return f"{middle} ({least}–{most})" if len(values) > 1 else middle


def ratio(times: Results, slow: str, fast: str) -> str:
    return f"{median(times[slow]) / median(times[fast]):.2f}×"


def table(header: str, rows: list[list[str]]) -> str:
    lines = [header.split("|"), ["---"] * len(header.split("|")), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def model_based(results: Results) -> list[tuple[str, float, Results]]:
    """The work, the factor from seconds to its unit, and the times of `mbpo` and `mbrl-lib`."""
    rows = [
        ("MBPO on Hopper, ms per real step", 1e3, results["mbpo"]["step"]),
        ("a fitting epoch of 20 batches, ms", 1e3, results["mbpo"]["epoch"]),
        ("100,000 one-step rollouts, ms", 1e3, results["mbpo"]["rollouts"]),
    ]
    if "pets" in results:
        rows.append(("a PETS action, ms", 1e3, results["pets"] | {"mbpo": results["pets"]["ours"]}))
    if {"solve", "solve_peer"} <= results.keys():
        times = {"mbpo": results["solve"]["seconds"], "mbrl-lib": results["solve_peer"]["seconds"]}
        rows.append(("InvertedPendulum to 1000, s", 1, times))
    return rows


def markdown(results: Results) -> str:
    parts = []
    if "sac" in results:
        pairs = [("SBX", "ours"), ("SB3", "ours"), ("SBX", "ours fp32")]
        rows = [
            [
                *case.split(),
                *(spread(values, 1e3) for values in times.values()),
                *(ratio(times, *pair) for pair in pairs),
            ]
            for case, times in results["sac"].items()
        ]
        header = "task|updates a step|width|batch|threads|ours|ours, fp32|SBX|SB3"
        parts.append(table(f"{header}|over SBX|over SB3|fp32 over SBX", rows))
    if "mbpo" in results:
        rows = [
            [
                work,
                spread(t["mbpo"], unit),
                spread(t["mbrl-lib"], unit),
                ratio(t, "mbrl-lib", "mbpo"),
            ]
            for work, unit, t in model_based(results)
        ]
        parts.append(table("work|ours|mbrl-lib|ratio", rows))
        step = results["mbpo"]["step"]
        cost = f"{spread(step['second_order'], 1e3)} ms, {ratio(step, 'second_order', 'mbpo')}"
        parts.append(f"`second_order` per real step: {cost} that of `mbpo`.")
    if "svg" in results:
        step = results["svg"]
        rows = [[name, spread(step[name], 1e3), ratio(step, name, "mbpo")] for name in step]
        parts.append(table("algorithm|ms per real step|over mbpo", rows))
    if "growth" in results:
        step, memory = results["growth"]["step"], results["growth"]["megabytes"]
        rows = [[size, spread(step[size], 1e3), f"{max(memory[size]):.0f}"] for size in step]
        parts.append(table("stored transitions|ms per real step|peak MB", rows))
    if "start_up" in results:
        rows = [[name, spread(times)] for name, times in results["start_up"].items()]
        parts.append(table("start-up|s", rows))
    if "cuda" in results:
        rows = [[name, spread([1 / t for t in times])] for name, times in results["cuda"].items()]
        parts.append(table("on the GPU|SAC updates/s", rows))
    return "\n\n".join(parts)


def draw(results: Results, path: Path) -> None:
    sac = next(iter(results["sac"].values()))
    gains = {f"a SAC update, over {name}": (sac[name], sac["ours"]) for name in ("SBX", "SB3")}
    for work, _, times in model_based(results):
        gains[f"{work.rpartition(',')[0]}, over mbrl-lib"] = (times["mbrl-lib"], times["mbpo"])
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(gains), [median(slow) / median(fast) for slow, fast in gains.values()])
    axes.bar_label(bars, fmt="%.1f×", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("times faster than the peer, on one core")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
