"""Writing a comparison as report.html, tables and figures."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from mbrl.analysis import report_plots
from mbrl.analysis.comparison import ALL_TASKS, ENOUGH_SEEDS, Band, Comparison, Result
from mbrl.analysis.figures import COLORS, STYLE
from mbrl.analysis.groups import differing_keys
from mbrl.analysis.page import Page, format_cell
from mbrl.analysis.statistics import SEEDS_FOR_INTERVAL, Estimate
from mbrl.analysis.table_files import write_csv, write_latex
from mbrl.errors import InputError

_MODEL_ERRORS = {
    "model/rmse": "state RMSE",
    "model/reward_mae": "reward MAE",
    "model/value_error": "value error",
    "model/mse": "state MSE",
    "model/mae": "state MAE",
    "model/mape": "state MAPE (%)",
}
_CONTROL_QUALITY = {
    "eval/mae": "MAE",
    "eval/mse": "MSE",
    "eval/rmse": "RMSE",
    "eval/mape": "MAPE (%)",
    "eval/overshoot": "overshoot",
    "eval/settling_time": "settling time",
    "eval/movement": "actuator movement",
}
_MOST_INTERVALS = 30


def write_report(
    comparison: Comparison,
    folder: Path,
    title: str = "Report",
    references: Mapping[str, Mapping[str, Band]] | None = None,
    baseline: str | None = None,
) -> list[str]:
    """Write report.html, summary.csv, summary.tex, improvement.csv and figures/.

    Returns the warnings that the page opens with.
    """
    with matplotlib.rc_context(STYLE):
        return _Report(comparison, folder, title, references or {}, baseline).write()


class _Report:
    def __init__(
        self,
        comparison: Comparison,
        folder: Path,
        title: str,
        references: Mapping[str, Mapping[str, Band]],
        baseline: str | None,
    ) -> None:
        self.comparison, self.folder, self.references = comparison, folder, references
        self.improvements = comparison.improvements(baseline)
        self.page = Page(title)
        self.figure_names: Counter[str] = Counter()

    def write(self) -> list[str]:
        self.folder.mkdir(parents=True, exist_ok=True)
        warnings = self._warnings()
        for warning in warnings:
            self.page.warning(warning)
        self._summary()
        self._across_tasks()
        for task in self.comparison.tasks:
            self._task(task)
        if left_out := self.comparison.left_out:
            self.page.heading("Runs left out")
            self.page.table(["run", "why"], sorted(left_out.items()))
        self.page.write(self.folder / "report.html")
        return warnings

    def _warnings(self) -> list[str]:
        comparison, warnings = self.comparison, []
        if left_out := comparison.left_out:
            unfinished = sum(len(result.unfinished) for result in comparison.results)
            warnings.append(
                f"Runs left out of the numbers: {len(left_out)}, of which {unfinished} unfinished. "
                "The report ends with their names and the reasons."
            )
        if few := sum(0 < len(result.runs) < ENOUGH_SEEDS for result in comparison.results):
            warnings.append(
                f"Too few seeds in {few} of {len(comparison.results)} groups: with fewer than "
                f"{ENOUGH_SEEDS} an interval is too narrow, and with fewer than "
                f"{SEEDS_FOR_INTERVAL} none is given."
            )
        for task in comparison.tasks:
            budgets = {one.runs[0].config.get("steps") for one in comparison.ranked(task)} - {None}
            if len(budgets) > 1:
                warnings.append(
                    f"On {task} the groups ran for different numbers of steps. "
                    "at_step= compares them at the same one."
                )
        return warnings

    def _summary(self) -> None:
        comparison, rows = self.comparison, self.comparison.summary
        when = f"at step {comparison.at_step}" if comparison.at_step else "at its end"
        metrics = dict.fromkeys(
            f"{result.metric} ({'higher' if result.sign > 0 else 'lower'} is better)"
            for result in comparison.results
        )
        self.page.heading("Summary")
        self.page.paragraph(
            f"A run's score is its {' or '.join(metrics)} {when}. The IQM is the mean of the "
            "middle half of the seeds. Brackets and bands are 95 % bootstrap intervals. Steps and "
            "seconds to the threshold are medians, given where most runs reached it."
        )
        header = ["task", "group", "seeds", "steps", "IQM", "mean", "threshold", "reached"]
        header += ["steps to it", "seconds to it", "note"]
        cells = [
            [
                *(row[key] for key in ("task", "group", "seeds", "steps")),
                _interval(result.score),
                row["mean"],
                row["threshold"],
                f"{row['reached']} of {row['seeds']}",
                *(row[key] for key in ("steps_to_threshold", "seconds_to_threshold", "note")),
            ]
            for row, result in zip(rows, comparison.results, strict=True)
        ]
        self.page.table(header, cells)
        write_latex(self.folder / "summary.tex", header, cells)
        write_csv(self.folder / "summary.csv", list(rows[0]), rows)
        columns = ["task", "group", "over", "probability", "low", "high", "fewest_seeds"]
        pairs = [(*one[:3], *one.probability, one.fewest_runs) for one in self.improvements]
        write_csv(
            self.folder / "improvement.csv",
            columns,
            [dict(zip(columns, pair, strict=True)) for pair in pairs],
        )

    def _across_tasks(self) -> None:
        tasks, estimates = self.comparison.across_tasks()
        if estimates or any(one.task == ALL_TASKS for one in self.improvements):
            self.page.heading("Across tasks")
        if estimates:
            self.page.paragraph(
                f"On the tasks that these methods share: {'; '.join(tasks)}. Each task's scores "
                "are scaled from 0 for its worst run to 1 for its best. Tasks weigh the same, and "
                "the bootstrap draws seeds within each."
            )
            ranked = sorted(estimates.items(), key=lambda item: -item[1].value)
            self.page.table(["group", "IQM"], [(label, _interval(one)) for label, one in ranked])
            figure = report_plots.intervals(dict(ranked[:_MOST_INTERVALS]), "IQM of scaled scores")
            self._figure(figure, "iqm", "The interquartile mean across tasks.")
        self._improvement(ALL_TASKS, "Averaged over the tasks that each pair shares.")

    def _task(self, task: str) -> None:
        comparison, results = self.comparison, self.comparison.tasks[task]
        self.page.heading(task)
        drawn = [result for result in results if result.runs or result.unfinished]
        if len(drawn) > len(COLORS):
            self.page.paragraph(f"The figures show the best {len(COLORS)} of {len(drawn)} groups.")
            drawn = [*comparison.ranked(task), *(one for one in drawn if not one.runs)]
            drawn = drawn[: len(COLORS)]
        # A method keeps its colour from task to task while there are enough colours.
        few = len(comparison.labels) <= len(COLORS)
        labels = comparison.labels if few else [result.group.label for result in drawn]
        colors = dict(zip(labels, COLORS, strict=False))
        if drawn:
            step_name = "real steps" if "env.name" in drawn[0].group.task_settings else "iterations"
            figure = report_plots.learning_curves(
                drawn,
                colors,
                self.references.get(task, {}),
                comparison.thresholds[task],
                step_name,
            )
            caption = (
                "The IQM of the finished runs, unsmoothed. "
                "On the right each evaluation stands at its median wall time."
            )
            self._figure(figure, f"curves_{task}", caption)
        # With several tasks these two figures stand once, across the tasks.
        is_only = len(comparison.tasks) == 1
        if is_only and len(ranked := comparison.ranked(task)) > 1:
            scores = {result.group.label: result.score for result in ranked[:_MOST_INTERVALS]}
            figure = report_plots.intervals(scores, f"IQM of {ranked[0].metric}")
            self._figure(figure, "iqm", "The interquartile mean of the scores.")
        self._improvement(task, "Above 0.5 the first is more often better." if is_only else None)
        self._control_quality(task, drawn, colors)
        self._model_errors(task, drawn, colors)
        if keys := differing_keys([result.group.settings for result in results]):
            self.page.heading("Settings that differ", 3)
            self.page.table(
                ["group", *keys],
                [[one.group.label, *map(one.group.settings.get, keys)] for one in results],
            )

    def _improvement(self, task: str, caption: str | None) -> None:
        """A table and, given a caption, a figure."""
        if not (found := [one for one in self.improvements if one.task == task]):
            return
        self.page.heading("Probability of improvement", 3)
        self.page.table(
            ["a run of", "beats a run of", "with probability", "fewest seeds"],
            [(one.method, one.over, _interval(one.probability), one.fewest_runs) for one in found],
        )
        if caption:
            shown = {
                f"{one.method} over {one.over}": one.probability for one in found[:_MOST_INTERVALS]
            }
            figure = report_plots.intervals(shown, "probability of improvement", guide=0.5)
            self._figure(figure, "improvement", caption)

    def _control_quality(self, task: str, drawn: list[Result], colors: dict[str, str]) -> None:
        if not self._final_table(task, "Control quality", _CONTROL_QUALITY):
            return
        if self.comparison.at_step:
            return self.page.paragraph("Runs keep only their last trace, so at_step shows none.")
        # A seed that the groups share gives each controller the same start and disturbances.
        shared = Counter(run.config.get("seed") for result in drawn for run in result.runs)
        traces, trace_colors = {}, {}
        for result in filter(lambda result: result.runs, drawn):
            run = max(
                result.runs,
                key=lambda run: (shared[run.config.get("seed")], -(run.config.get("seed") or 0)),
            )
            label = f"{result.group.label} (seed {run.config.get('seed')})"
            try:
                traces[label], trace_colors[label] = run.trace(), colors[result.group.label]
            except InputError as error:
                self.page.warning(str(error))
        if traces:
            caption = "The first episode of the last evaluation, on the lowest seed in common."
            self._figure(report_plots.closed_loop(traces, trace_colors), f"traces_{task}", caption)

    def _model_errors(self, task: str, drawn: list[Result], colors: dict[str, str]) -> None:
        logged = self._final_table(task, "Model errors", _MODEL_ERRORS)
        names = {metric: logged[metric] for metric in list(_MODEL_ERRORS)[:3] if metric in logged}
        modelled = [one for one in drawn if one.runs and names.keys() & one.runs[0].metrics.keys()]
        if modelled:
            caption = "One-step errors on each run's own held-out transitions, in the task's units."
            figure = report_plots.model_errors(modelled, colors, names)
            self._figure(figure, f"model_{task}", caption)

    def _final_table(self, task: str, heading: str, names: dict[str, str]) -> dict[str, str]:
        """The IQM of those metrics' last values. Returns the part of `names` that was logged."""
        results = [
            result
            for result in self.comparison.tasks[task]
            if any(names.keys() & run.metrics.keys() for run in result.runs)
        ]
        keys = {key for result in results for run in result.runs for key in run.metrics}
        logged = {metric: name for metric, name in names.items() if metric in keys}
        if logged:
            self.page.heading(heading, 3)
            self.page.table(
                ["group", "seeds", *logged.values()],
                [
                    [one.group.label, len(one.runs), *(_interval(one.final(key)) for key in logged)]
                    for one in results
                ],
            )
        return logged

    def _figure(self, figure: Figure, name: str, caption: str) -> None:
        stem = re.sub(r"[^a-z0-9]+", "_", name.lower())[:80].strip("_")
        self.figure_names[stem] += 1
        if self.figure_names[stem] > 1:
            stem += f"-{self.figure_names[stem]}"
        self.page.figure(figure, caption, self.folder / "figures" / stem)


def _interval(estimate: Estimate) -> str:
    value, low, high = map(format_cell, estimate)
    return value if estimate.low != estimate.low else f"{value} [{low}, {high}]"
