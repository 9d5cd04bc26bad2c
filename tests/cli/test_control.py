import json
import subprocess
import sys

import numpy as np
import pytest

from mbrl.cli import control as command

SHORT_FLIGHTS = (
    "problem=pitch problem.runs=3 problem.duration=4 problem.training_time=1 problem.jump_time=2"
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def call(arguments, folder="out"):
        words = arguments.split()
        monkeypatch.setattr(sys, "argv", ["mbrl-control", *words, f"run_dir={folder}"])
        command.main()
        path = tmp_path / folder / "summary.json"
        return json.loads(path.read_text()) if path.exists() else None

    return call


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def test_the_documented_command_and_its_reruns(run, tmp_path, capsys):
    arguments = "method=lq_exact problem=lq2 problem.discount=0.99 problem.temperature=1"
    summary = run(arguments)
    assert summary["K0"] == pytest.approx(-57.29072417, abs=1e-8)
    assert [np.shape(summary[key]) for key in ("K2", "gain", "covariance")] == [
        (2, 2),
        (1, 2),
        (1, 1),
    ]
    before = contents(tmp_path / "out")
    assert set(before) == {"config.yaml", "run.json", "metrics.jsonl", "summary.json", "plots.png"}
    run(arguments)
    assert "Already finished" in capsys.readouterr().out
    with pytest.raises(SystemExit, match=r"problem.discount: 0.99 -> 0.9"):
        run("problem.discount=0.9")
    assert contents(tmp_path / "out") == before


def test_an_unfinished_run_starts_again(run, tmp_path):
    arguments = "method=lq_iteration method.iterations=30 plots=false"
    first, metrics = run(arguments), tmp_path / "out" / "metrics.jsonl"
    rows = metrics.read_text().count("\n")
    (tmp_path / "out" / "summary.json").unlink()
    assert run(arguments)["K2"] == first["K2"] and metrics.read_text().count("\n") == rows


@pytest.mark.parametrize(
    "arguments",
    [
        "method=lq_q_learning problem=lq3 method.samples=1 method.iterations=500",
        "method=hdp problem=lqr method.iterations=7 method.plant=learned method.model.steps=5",
        "method=value_iteration problem=nonlinear method.points=21",
        *(
            f"method={name} problem=lqr method.iterations=2 plots=false"
            for name in ("dhp", "gdhp", "adhdp", "addhp", "adgdhp")
        ),
        f"method=idhp {SHORT_FLIGHTS} plots=false",
        f"method=idhp_scheduled {SHORT_FLIGHTS} plots=false",
        f"method=idhp_wavelet {SHORT_FLIGHTS}",
    ],
)
def test_every_method_logs_rows_that_end_in_its_summary(run, tmp_path, arguments):
    summary = run(arguments)
    lines = (tmp_path / "out" / "metrics.jsonl").read_text().splitlines()
    rows = [json.loads(line) for line in lines]
    assert all({"env_step", "wall_time", "error"} <= row.keys() for row in rows)
    assert rows[-1].items() <= summary.items()
    assert (tmp_path / "out" / "plots.png").exists() == ("plots=false" not in arguments)


def test_a_sweep_over_methods_takes_their_keys(tmp_path):
    sweep = "-m method=lq_iteration,lq_q_learning,lq_exact method.iterations=9 plots=false"
    code = "from mbrl.cli.control import main; main()"
    words = [sys.executable, "-c", code, *sweep.split(), "hydra.sweep.dir=s"]
    result = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    summaries = [json.loads(path.read_text()) for path in tmp_path.glob("s/*/summary.json")]
    assert [summary["iterations"] for summary in summaries] == [9, 9]
    assert "lq_exact got an unexpected keyword argument 'iterations'" in result.stderr


def test_a_problem_file_and_its_edits(run, tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("dynamics: [[1, 1]]\ncost: [[1, 0], [0, 1]]\ndiscount: 1\ntemperature: 2\n")
    arguments = "problem=file problem.path=mine.yaml problem.temperature=0 plots=false"
    assert run(arguments)["K2"] == [[pytest.approx((1 + 5**0.5) / 2)]]
    path.write_text(path.read_text().replace("[[1, 1]]", "[[2, 1]]"))
    with pytest.raises(SystemExit, match=r"problem\.dynamics"):
        run(arguments)


def test_a_sampling_function_from_the_users_folder(run, tmp_path):
    (tmp_path / "my_lq_problem.py").write_text(
        "import numpy as np\nfrom mbrl.envs.lq_problem import SampledLQ\n"
        "def make() -> KnownOnlyToTypeCheckers:\n"
        "    return SampledLQ(lambda rng, n: (rng.normal(0, 0.5, (n, 1, 2)), np.eye(2)), 0.8)\n"
    )
    summary = run(
        "method=lq_q_learning method.iterations=500 "
        "problem=custom problem._target_=my_lq_problem.make"
    )
    assert summary["K2"] == [[pytest.approx(1 / (1 - 0.8 * 0.25), rel=0.01)]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("problem.discount=1.2", "problem.discount must be"),
        ("problem.discount=1", "discount must be below 1"),
        ("problem.cost=[[1,0],[0,1]]", "cost has shape"),
        ("method=lq_q_learning problem.dynamics_noise=[[[3,0,0],[0,3,0]]]", "ill-posed"),
        ("method=idhp_wavelet problem=lq2", "cannot solve"),
        ("method=lq_exact problem=nonlinear", "cannot solve"),
        ("method=hdp problem=lq2", "without noise"),
        ("method=hdp problem=lqr method.iterations=null", "needs a value"),
        ("method=hdp problem=lqr method.model.optimizer=newton", "optimizer must be one of"),
        ("method=idhp problem=pitch problem.runs=100000", "20,000,000"),
        ("method=idhp problem=pitch +method.speed=1", "speed"),
        ("problem=file problem.path=absent.yaml", "cannot read"),
    ],
)
def test_mistakes_are_named_and_leave_no_folder(run, tmp_path, arguments, message):
    with pytest.raises(SystemExit, match=message):
        run(arguments)
    assert not (tmp_path / "out").exists()


def test_results_survive_without_matplotlib(run, monkeypatch, capsys):
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    assert "K2" in run("problem=lq3")
    assert "value-mbrl[report]" in capsys.readouterr().err


def test_help_needs_no_torch():
    code = "import sys; sys.modules['torch'] = None; from mbrl.cli.control import main; main()"
    result = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True)
    assert result.returncode == 0 and "lq_q_learning" in result.stdout
