import csv
import json
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from made_runs import MODEL_BASED, command, trained, write_group, write_run

from mbrl.analysis import report_plots
from mbrl.cli import report

ODD = "=1+1 <b>&amp;</b> $\\nosuch$ _50%"


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_sweep_becomes_a_page_tables_and_figures(tmp_path, capsys):
    root = tmp_path / "β=1,2 it's"
    for env in ("hopper", "ant"):
        write_group(root, "sac", [1, 2, 3], env)
        write_group(root, ODD, [4, 5, 9], env)
    write_run(root / "<i>cut", [1], finished=False, env={"name": "ant", "id": "ant"}, steps=500)
    (write_run(root / "torn", [1]) / "config.yaml").write_text("")
    (tmp_path / "paper.csv").write_text(
        "method,env,env_step,return\nX,Ant-v4,0,0\nX,Ant-v4,9000,9\n"
    )
    command(report, f"runs={root}", f"reference={tmp_path / 'paper.csv'}", "baseline=sac")

    output = capsys.readouterr()
    assert "Runs counted: 12 of 14" in output.out
    assert all(text in output.err for text in ("torn/config.yaml", "1 unfinished", "few seeds"))
    summary = [
        (row["task"], row["group"], float(row["iqm"])) for row in rows_of(root / "summary.csv")
    ]
    assert summary == [
        (env, *group)
        for env in ("ant", "hopper")
        for group in ((f"'{ODD}", pytest.approx(6)), ("sac", pytest.approx(2)))
    ]
    chances = [float(row["probability"]) for row in rows_of(root / "improvement.csv")]
    assert chances == pytest.approx([1] * 3)
    latex = r"=1+1 \textless{}b\textgreater{}\&amp;\textless{}/b\textgreater{} \$\textbackslash{}"
    assert latex + r"nosuch\$ \_50\% & 3 & 500 & 6 {[}4, 9{]}" in (root / "summary.tex").read_text()

    page = Parsed(root / "report.html")
    assert {ODD, "<i>cut", "torn", root.name} <= set(page.texts)
    assert not page.tags & {"b", "i", "script", "link"}
    assert [source[:15] for source in page.sources] == ["data:image/png;"] * 4
    for name in ("iqm", "improvement", "curves_ant", "curves_hopper"):
        assert (root / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (root / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_a_real_run_shows_its_return_and_model_errors(tmp_path):
    folder = trained(MODEL_BASED)
    command(report, f"runs={folder}", f"output={tmp_path}")
    summary = json.loads((folder / "summary.json").read_text())
    assert float(rows_of(tmp_path / "summary.csv")[0]["iqm"]) == summary["eval/return"]
    assert f"{summary['model/rmse']:.4g}" in Parsed(tmp_path / "report.html").texts
    assert (tmp_path / "figures" / "model_inverted_pendulum.pdf").exists()


def test_controllers_are_overlaid_on_a_seed_they_share(tmp_path, monkeypatch):
    for name, seed in (("pid", 1), ("pid", 2), ("sac", 2), ("sac", 3)):
        rows = {"eval/mae": seed / 8, "eval/movement": 7.0}
        path = write_run(
            tmp_path / f"{name}{seed}", [1], rows=rows, algorithm={"name": name}, seed=seed
        )
        trace = {"format": 1, "actions": [[5], [6]], "controlled": [[seed], [len(name)]]}
        trace |= {"set_point": [18.5], "labels": ["moisture"], "dt": 10, "time_unit": "s"}
        (path / "trace.json").write_text(json.dumps(trace))
    figures, draw = [], report_plots.closed_loop
    monkeypatch.setattr(
        report_plots, "closed_loop", lambda *given: figures.append(draw(*given)) or figures[-1]
    )
    command(report, f"runs={tmp_path}")
    controlled, action = figures[0].axes
    np.testing.assert_equal(
        [line.get_xydata() for line in controlled.lines[:2]], [[[10, 2], [20, 3]]] * 2
    )
    assert (controlled.get_ylabel(), controlled.lines[2].get_ydata()[0]) == ("moisture", 18.5)
    np.testing.assert_equal(action.lines[0].get_xydata(), [[0, 5], [10, 6], [20, 6]])
    texts = set(Parsed(tmp_path / "report.html").texts)
    assert {"Control quality", "actuator movement", "0.1875", "0.3125"} <= texts


def test_a_sweep_that_has_only_begun_gets_a_report_without_numbers(tmp_path):
    write_run(tmp_path / "a", [], finished=False, steps=500)
    write_run(tmp_path / "b", [3], finished=False, steps=500, seed=1)
    command(report, f"runs={tmp_path}")
    (row,) = rows_of(tmp_path / "summary.csv")
    assert (row["seeds"], row["unfinished"], row["iqm"], row["mean"]) == ("0", "2", "", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "runs must be a folder"),
        ("runs=nowhere", "nowhere does not exist"),
        ("runs=empty", "empty holds no run folders"),
        ("runs=s/a/run.json", "run.json is not a folder"),
        ("runs=[s,empty]", "output="),
        ("runs=s threshold=high", "threshold must be a number"),
        ("runs=s baseline=ppo", "baseline=ppo is no group.*sac"),
        ("runs=s reference=no.csv", "no.csv"),
    ],
)
def test_mistakes_are_named_and_write_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_run(tmp_path / "s" / "a", [1])
    (tmp_path / "empty").mkdir()
    before = set(tmp_path.rglob("*"))
    with pytest.raises(SystemExit, match=message):
        command(report, *arguments.split())
    assert set(tmp_path.rglob("*")) == before


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(SystemExit, match=r"matplotlib: pip install 'value-mbrl\[report\]'"):
        command(report, f"runs={tmp_path}")
