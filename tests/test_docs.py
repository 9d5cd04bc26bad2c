"""The examples in the manual, run as written but for their length."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from mbrl.training.run_folder import flatten

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, page="extending"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S)


def test_a_loss_from_the_users_own_folder(tmp_path):
    (tmp_path / "huber.py").write_text(blocks("python")[0])
    (tmp_path / "my_conf/model_loss").mkdir(parents=True)
    (tmp_path / "my_conf/model_loss/value_huber.yaml").write_text(blocks("yaml")[0])
    program, *arguments = blocks("sh")[0].split()
    command = [Path(sys.executable).with_name(program), *arguments, "experiment=debug", "run_dir=a"]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert yaml.safe_load((tmp_path / "a/config.yaml").read_text())["model_loss"]["delta"] == 0.5
    assert json.loads((tmp_path / "a/summary.json").read_text())["model/value_error"] > 0


def test_mbpo_in_plain_python_needs_no_hydra():
    program = blocks("python")[1].replace("3000", "505").replace("compile=True", "compile=False")
    program = program.replace("mle, runtime, value)", "mle, runtime, value, max_epochs=1)")
    program += "import sys; assert 'hydra' not in sys.modules; assert summary['model/mae'] < 0.1"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert float(result.stdout) >= 1


def test_the_optimal_control_examples(capsys):
    sampled, critic, online = blocks("python", "optimal-control")
    exec(sampled, {})
    assert -1 < float(capsys.readouterr().out.strip("[]\n")) < 0
    exec(critic, {})
    assert float(capsys.readouterr().out) > 0.95
    exec(online, flight := {})
    assert flight["state"][1] == pytest.approx(0, abs=0.5)


def test_from_the_generated_log_to_a_valve_position(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shorter = {"python": ["--rows=1000"], "mbrl-train": ["experiment=debug"]}
    for line in blocks("sh", "logged-data")[0].splitlines():
        program, *arguments = shlex.split(line)
        command = [Path(sys.executable).with_name(program), *arguments, *shorter.get(program, [])]
        subprocess.run(command, check=True)
    exec(blocks("python", "logged-data")[0], result := {})
    assert 0 < abs(result["valve"].item() - 2) <= 0.2


def test_every_training_key_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    conf = ROOT / "conf"
    groups = {path.name for path in conf.iterdir()} - {"experiment", "hydra", "method", "problem"}
    files = [conf / "train.yaml", *(f for group in groups for f in conf.glob(f"{group}/*.yaml"))]
    keys = {key for file in files for key in flatten(yaml.safe_load(file.read_text()) or {})}
    internal = r"hydra\.|kwargs\.|_rule\.|defaults|_$"
    names = {key.split(".")[-1] for key in keys if not re.search(internal, key)}
    assert {name for name in names if not re.search(rf"[`. ]{name}[`=]", manual)} == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
