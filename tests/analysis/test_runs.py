import pytest
from made_runs import write_run

from mbrl.analysis.runs import read_runs


def test_runs_are_found_at_any_depth_and_once(tmp_path):
    write_run(tmp_path / "a", [1])
    write_run(tmp_path / "deep" / "er" / "b", [1])
    write_run(tmp_path / ".hidden" / "c", [1])
    (tmp_path / "latest").symlink_to(tmp_path / "a")
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    assert [run.name for run in read_runs([tmp_path])[0]] == ["a", "deep/er/b"]


def test_a_row_still_being_written_is_no_damage(tmp_path):
    with (write_run(tmp_path / "a", [1, 2], finished=False) / "metrics.jsonl").open("a") as file:
        file.write('{"env_step": 300, "wall')
    (run,), unreadable = read_runs([tmp_path])
    assert (run.last_step, run.finished, unreadable) == (200, False, {})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("metrics.jsonl", b"\xff\x00\n"),
        ("metrics.jsonl", b'{"env_step": 100, "wal\n{"env_step": 200, "wall_time": 1}\n'),
        ("metrics.jsonl", b'{"env_step": 100, "wall_time": 1}\n'),
        ("metrics.jsonl", b'{"eval/return": 1}\n'),
        ("metrics.jsonl", b'{"env_step": 200, "wall_time": 1}\n3\n'),
        ("metrics.jsonl", None),
        ("config.yaml", b"a: [b"),
        ("summary.json", b""),
        ("run.json", b"[]"),
        ("run.json", None),
    ],
)
def test_a_damaged_file_is_named_and_costs_only_its_run(tmp_path, name, content):
    write_run(tmp_path / "good", [1, 2])
    path = write_run(tmp_path / "bad", [1, 2]) / name
    path.unlink() if content is None else path.write_bytes(content)
    runs, unreadable = read_runs([tmp_path])
    assert [run.name for run in runs] == ["good"]
    assert str(path.parent) in unreadable["bad"]
    assert name in unreadable["bad"]
