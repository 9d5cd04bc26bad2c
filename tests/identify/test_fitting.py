from pathlib import Path

import numpy as np
import pytest
from identify.made_logs import as_log, bent, quick_fit, tank

from mbrl.errors import InputError
from mbrl.identify.assessment import held_out_runs, summarize_fit
from mbrl.identify.curves import predictions, step_responses
from mbrl.identify.example import drum_log
from mbrl.identify.fitting import fit_plant
from mbrl.identify.log import Log
from mbrl.identify.reading import Columns, read_log

TCLAB = Path(__file__).parents[3] / "shared/data/tclab"


def summary_of(table, **settings):
    return summarize_fit(quick_fit(table, **settings), as_log(table))


def test_the_errors_are_those_of_a_plain_least_squares_free_run():
    table = tank()
    summary = summary_of(table, max_history=1)
    y, u, d = (table[name].to_numpy() for name in "yud")
    end = int(0.8 * 599)
    law = np.linalg.lstsq(np.c_[y, u, d, np.ones(600)][:end], y[1 : end + 1])[0]
    run = [y[end]]
    for t in range(end, 599):
        run.append(law @ [run[-1], u[t], d[t], 1])
    truth = y[end + 1 :]
    assert summary["linear_rmse"] == pytest.approx(np.sqrt(np.mean((run[1:] - truth) ** 2)))
    assert summary["persistence_rmse"] == pytest.approx(np.sqrt(np.mean((y[end] - truth) ** 2)))
    assert summary["rmse"] == summary["linear_rmse"]
    assert (summary["uses_nets"], summary["feedback"], summary["warnings"]) == (False, False, [])


def test_the_held_out_end_plays_no_part_in_the_fit():
    table, other = tank(valve=bent), tank(valve=bent)
    other.loc[480:, ["y", "u", "d"]] *= 3
    first, second = (quick_fit(each, max_history=2, max_epochs=10).model for each in (table, other))
    assert first.layers is not None
    stretch = as_log(table).values[None, :40]
    assert np.array_equal(first.simulate(stretch), second.simulate(stretch))


def test_dead_time_needs_no_setting_and_shows_in_the_step_response():
    model = quick_fit(tank(2000, delay=10)).model
    assert 11 <= model.history <= 16
    response = step_responses(model, [1], 100).mean[0, :, 0]
    steps = np.arange(1, len(response) + 1)
    assert response == pytest.approx(2 * (1 - 0.8 ** np.maximum(steps - 10, 0)), abs=0.03)


def test_the_nets_are_kept_where_the_plant_is_not_linear():
    summary = summary_of(tank(1500, valve=bent), max_history=2, max_epochs=10)
    assert summary["uses_nets"]
    assert summary["rmse"] < 0.25 * summary["linear_rmse"]


def test_no_window_or_run_spans_a_break():
    """Each batch obeys the law exactly, and the jumps between them do not."""
    batches = [tank(50, delay=2, noise=0, seed=seed)[["y", "u", "d"]] for seed in range(12)]
    log = Log(["y"], ["u"], ["d"], np.vstack(batches), np.arange(600) % 50 < 49, 2.0, "s")
    summary = summarize_fit(fit_plant(log, max_epochs=1, hidden=[4]), log)
    assert summary["rmse"] < 1e-6
    assert summary["longest_run"] < 50


def test_the_band_holds_about_its_share():
    table = tank(3000, noise=0.1)
    fit, log = quick_fit(table, max_history=2), as_log(table)
    runs = held_out_runs(fit, log)
    curves = predictions(fit.model, log, runs).widened(fit.band_factors)
    truth = log.values[runs.rows, :1]
    assert 0.82 < np.mean((curves.low <= truth) & (truth <= curves.high)) < 0.97


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"y": np.random.default_rng(0).normal(size=600)}, "y is no better than"),
        ({"y": 7.0}, "y is no better than persistence"),
        ({"u": 3.0}, "u never moved"),
        ({"d": 0.0}, "d never moved"),
        ({"u": lambda table: 9 - table.y}, "u follows from the other columns"),
    ],
)
def test_a_useless_model_or_input_is_called_so(change, warning):
    summary = summary_of(tank().assign(**change), max_history=4)
    assert warning in " ".join(summary["warnings"])
    assert np.isfinite(summary["rmse"])


def test_a_large_offset_loses_no_digits():
    table = tank()
    plain, shifted = (summary_of(table.assign(y=table.y + y), max_history=4) for y in (0, 1e8))
    assert shifted["rmse"] == pytest.approx(plain["rmse"], rel=1e-3)


def test_too_short_a_log_is_refused():
    with pytest.raises(InputError, match="too few usable transitions: 23 to fit"):
        quick_fit(tank(30))


def test_the_drums_gain_and_dead_time_are_found_under_feedback():
    values = drum_log(3000)[:, 1:]
    log = Log(["moisture"], ["valve"], ["inlet"], values, np.arange(3000) < 2999, 10.0, "s")
    fit = fit_plant(log, max_history=16, max_epochs=1, hidden=[4])
    response = step_responses(fit.model, [1], 100).mean[0, :, 0]
    assert fit.excitation.feedback
    assert np.abs(response[:3]).max() < 0.1
    # The slope of 2.5 u / (1 + u / 8) at u = 2, and the first step of a lag of 4 steps.
    assert response[[3, -1]] == pytest.approx([1.6 * (1 - np.exp(-0.25)), 1.6], rel=0.12)


@pytest.mark.skipif(not TCLAB.exists(), reason="needs the TCLab logs")
@pytest.mark.parametrize(
    ("name", "state", "action"),
    [("random_3s", "", ""), ("steps_1s", " (degC)", " (%)")],
)
def test_the_real_heater_logs(name, state, action):
    states, actions = (
        [f"{kind} {n}{unit}" for n in (1, 2)]
        for kind, unit in (("Temperature", state), ("Heater", action))
    )
    log = read_log([TCLAB / f"{name}.csv"], Columns(["Time (sec)"], states, actions))
    summary = summarize_fit(fit_plant(log), log)
    assert not any(summary["left_out"].values())
    assert summary["rmse"] < 0.5 * summary["persistence_rmse"]
    assert summary["rmse"] <= summary["linear_rmse"]
