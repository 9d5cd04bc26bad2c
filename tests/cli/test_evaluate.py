import json
import shutil

import imageio.v2 as imageio
import numpy as np
import pytest
from made_runs import LARGE, MIXED, MODEL_BASED, PID, PLANNER, PROVEN, SVG, command, trained

from mbrl.cli import evaluate


@pytest.fixture
def run(capsys):
    def evaluated(folder, *arguments):
        capsys.readouterr()
        command(evaluate, f"run_dir={folder}", "episodes=2", *arguments)
        return json.loads(capsys.readouterr().out)

    return evaluated


@pytest.mark.parametrize("overrides", [MIXED, SVG, PROVEN, PLANNER, PID])
def test_the_runs_own_seed_repeats_its_last_evaluation(run, overrides):
    folder = trained(overrides)
    summary = json.loads((folder / "summary.json").read_text())
    logged = {key[5:]: value for key, value in summary.items() if key.startswith("eval/")}
    result = run(folder)
    assert logged.items() <= result.items()
    assert np.mean(result["returns"]) == result["return"] != run(folder, "seed=7")["return"]


def test_a_video_shows_every_step_and_changes_no_number(run, tmp_path):
    path = tmp_path / "new" / "a film.mp4"
    assert run(trained(MIXED), f"video={path}") == run(trained(MIXED)) | {"video": str(path)}
    with imageio.get_reader(path) as reader:
        frames = [frame.mean() for frame in reader.iter_data()]
    np.testing.assert_allclose(frames, 20 * np.arange(11), atol=4)


def test_diagnostics_write_a_page_and_change_no_number(run, tmp_path):
    folder = shutil.copytree(trained(MODEL_BASED), tmp_path / "a")
    page = folder / "diagnostics.html"
    assert run(folder, "diagnostics=true") == run(folder) | {"diagnostics": str(page)}
    assert page.read_text().count("<img") == len(list(folder.glob("figures/*.pdf"))) == 4
    assert "share of second-order loss" in page.read_text()


@pytest.mark.parametrize(
    ("overrides", "argument", "message"),
    [
        (LARGE, "video=true", "draws no pictures"),
        (MIXED, "video=policy.pt", "ends in .mp4"),
        (MIXED, "diagnostics=true", "algorithm=sac has no model"),
        (MIXED, "episodes=0", "episodes must be a whole number of at least 1"),
        (MIXED, "run_dir=nowhere", "nowhere does not exist"),
        (MIXED, "run_dir=null", "name the run's folder"),
    ],
)
def test_mistakes_are_named(run, overrides, argument, message):
    with pytest.raises(SystemExit, match=message):
        run(trained(overrides), argument)


def test_a_damaged_policy_is_named(run, tmp_path):
    path = shutil.copytree(trained(MIXED), tmp_path / "a") / "policy.pt"
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(SystemExit, match=r"a/policy\.pt is missing or damaged"):
        run(path.parent)


def test_an_unfinished_run_is_stated(tmp_path, capsys):
    (shutil.copytree(trained(MIXED), tmp_path / "a") / "summary.json").unlink()
    command(evaluate, f"run_dir={tmp_path / 'a'}", "episodes=1")
    assert "has not finished" in capsys.readouterr().err
