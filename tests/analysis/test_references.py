from pathlib import Path

import numpy as np
import pytest
from made_runs import write_run

from mbrl.analysis.comparison import Comparison
from mbrl.analysis.references import read_references
from mbrl.analysis.runs import read_runs
from mbrl.errors import InputError

PUBLISHED = Path(__file__).parents[3] / "shared/data/published_curves/returns.csv"
CLEAN = """method,env,seed,env_step,return
MBPO,HalfCheetah-v2,0,0,0.5
MBPO,HalfCheetah-v2,0,200,20.5
MBPO,HalfCheetah-v2,1,100,30.5
MBPO,HalfCheetah-v2,1,0,1.5
MBPO,HalfCheetah-v2,1,300,50.5
MBPO,Ant,0,0,999
"""


@pytest.fixture
def comparison(tmp_path):
    write_run(tmp_path / "a", [1], env={"name": "half_cheetah", "id": "HalfCheetah-v5"})
    return Comparison(read_runs([tmp_path])[0])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffFrom a paper\n\n"
        + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n\r\n"),
        CLEAN.replace("method,env,seed,env_step,return", "Algorithm, Task, Seed, Env Step, RETURN"),
        CLEAN + "mbpo,half cheetah,1,150,\n",
    ],
)
def test_seeds_are_interpolated_over_the_steps_they_share(tmp_path, comparison, text):
    (tmp_path / "curves.csv").write_bytes(text.encode())
    ((label, band),) = read_references(tmp_path / "curves.csv", comparison)["half_cheetah"].items()
    assert label == "MBPO (reference, n=2)"
    np.testing.assert_allclose([band.steps, band.value], [[0, 100, 200], [1, 20.5, 30.5]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("return", "score"), "no column eval/return"),
        (CLEAN.replace("HalfCheetah-v2", "Swimmer"), "no curve for half_cheetah.*Swimmer, Ant"),
        (CLEAN.replace("20.5", "high"), "'high'"),
        (CLEAN.replace(",1,", ",0,"), "two values for MBPO at step 0"),
        (CLEAN.replace("MBPO,Ant", ",Ant"), "no method"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(tmp_path, comparison, text, message):
    (tmp_path / "curves.csv").write_text(text)
    with pytest.raises(InputError, match=f"curves.csv.*{message}"):
        read_references(tmp_path / "curves.csv", comparison)


@pytest.mark.skipif(not PUBLISHED.exists(), reason="needs the published curves")
def test_published_curves(comparison):
    found = read_references(PUBLISHED, comparison)["half_cheetah"]
    assert [label.split()[0] for label in found] == ["DHMBPO", "MACURA", "MBPO", "SAC"]
    assert all(band.value[-1] > 3000 > band.value[0] for band in found.values())
