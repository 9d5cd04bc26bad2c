import math

import numpy as np
import pytest
from made_runs import write_group, write_run

from mbrl.analysis.comparison import ALL_TASKS, Comparison
from mbrl.analysis.runs import read_runs
from mbrl.errors import InputError


def compare(root, **options):
    return Comparison(read_runs([root])[0], **options)


def test_summary_of_known_runs(tmp_path):
    write_group(tmp_path, "sac", [100, 200, 400, 600, 4000])
    (row,) = compare(tmp_path, threshold=300).summary
    assert (row["iqm"], row["mean"]) == pytest.approx((400, 1060))
    assert 100 <= row["iqm_low"] < 400 < row["iqm_high"] <= 4000
    # The runs reach 300 never, never, and at steps 400, 300 and 200.
    assert (row["reached"], row["steps_to_threshold"], row["seconds_to_threshold"]) == (3, 400, 400)
    assert (row["seeds"], row["steps"], row["note"]) == (5, 500, "")


def test_no_time_to_a_threshold_that_most_runs_missed(tmp_path):
    write_group(tmp_path, "sac", [100, 200, 400, 600])
    (row,) = compare(tmp_path, threshold={"hopper": 300}).summary
    assert row["reached"] == 2
    assert math.isnan(row["steps_to_threshold"])


def test_default_threshold_is_nine_tenths_of_the_best_groups_gain(tmp_path):
    write_run(tmp_path / "a", [-1000, -500])
    write_run(tmp_path / "b", [-900, -200], algorithm={"name": "mbpo"})
    assert compare(tmp_path).thresholds == {"hopper": pytest.approx(-280)}


def test_runs_that_would_bias_the_average_are_left_out_and_named(tmp_path):
    write_run(tmp_path / "a", [0, 10], seed=1)
    write_run(tmp_path / "copy of a", [0, 10], seed=1)
    write_run(tmp_path / "b", [0, 20], seed=2)
    write_run(tmp_path / "cut", [999], finished=False, seed=3, steps=200)
    write_run(tmp_path / "nan", [999, math.nan], seed=4)
    write_run(tmp_path / "fit", [1], env=None, algorithm=None, data="log.csv")
    comparison = compare(tmp_path)
    (row,) = comparison.summary
    assert (row["iqm"], row["seeds"], row["unfinished"]) == (15, 2, 1)
    assert row["note"] == "too few seeds; 1 unfinished; 2 left out"
    assert comparison.left_out == {
        "copy of a": "the same config and seed as a",
        "cut": "unfinished: at step 100 of 200",
        "nan": "its last eval/return is not finite",
        "fit": "not a run of mbrl-train or mbrl-control",
    }
    np.testing.assert_allclose(comparison.results[0].band("eval/return").value, [0, 15])


def test_at_step_counts_every_run_that_got_there(tmp_path):
    write_run(tmp_path / "long", [1, 2, 30], seed=1)
    write_run(tmp_path / "running", [1, 4], finished=False, seed=2, steps=900)
    write_run(tmp_path / "short", [70], seed=3)
    write_run(tmp_path / "sparse", [70, None, 70], seed=4)
    comparison = compare(tmp_path, at_step=200)
    assert [(row["iqm"], row["seeds"], row["steps"]) for row in comparison.summary] == [(3, 2, 200)]
    assert comparison.left_out.keys() == {"short", "sparse"}


def test_curves_with_other_evaluation_steps_are_interpolated(tmp_path):
    write_run(tmp_path / "a", [10, 20, 30, 40], seed=1, eval_every=100)
    write_run(tmp_path / "b", [0, 100], seed=2, every=200, eval_every=200)
    band = compare(tmp_path).results[0].band("eval/return")
    np.testing.assert_allclose([band.steps, band.value], [[200, 300, 400], [10, 40, 70]])


def test_tasks_meet_only_as_scaled_strata(tmp_path):
    for env, scale in (("small", 1), ("large", 1e6)):
        write_group(tmp_path, "weak", np.array([0, 1, 2]) * scale, env)
        write_group(tmp_path, "strong", np.array([2, 3, 4]) * scale, env)
    write_group(tmp_path, "weak", [5], "lonely")
    comparison = compare(tmp_path)
    tasks, estimates = comparison.across_tasks()
    assert tasks == ["large", "small"]
    assert [estimates[name].value for name in ("weak", "strong")] == pytest.approx([0.25, 0.75])
    overall = comparison.improvements()[-1]
    assert overall[:3] == (ALL_TASKS, "strong", "weak")
    assert overall.probability.value == pytest.approx(8.5 / 9)
    assert comparison.improvements("strong")[-1].probability.value == pytest.approx(0.5 / 9)


def test_an_error_is_better_when_lower(tmp_path):
    write_run(tmp_path / "a", [1], rows={"eval/mae": 0.5})
    write_run(tmp_path / "b", [0], rows={"eval/mae": 0.1}, algorithm={"name": "pid"})
    assert compare(tmp_path, metric="mae").improvements()[0][1:3] == ("pid", "sac")
    assert compare(tmp_path, metric="mae", better="higher").improvements()[0].method == "sac"
    assert compare(tmp_path).improvements()[0].method == "sac"


def test_control_runs_beside_training_runs_take_their_own_metric(tmp_path):
    write_run(tmp_path / "a", [7])
    control = {
        "env": None,
        "algorithm": None,
        "problem": {"name": "lqr"},
        "method": {"name": "dhp"},
    }
    write_run(tmp_path / "b", [None], rows={"loss/critic": 3, "error": 0.25}, **control)
    rows = [
        (row["task"], row["group"], row["metric"], row["iqm"]) for row in compare(tmp_path).summary
    ]
    assert rows == [("hopper", "sac", "eval/return", 7), ("lqr", "dhp", "error", 0.25)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "retrun"}, "logged: eval/return"),
        ({"threshold": {"ant": 1}}, "tasks are hopper"),
    ],
)
def test_unknown_names_are_refused_with_the_known_ones(tmp_path, options, message):
    write_run(tmp_path / "a", [1])
    with pytest.raises(InputError, match=message):
        compare(tmp_path, **options)
