import numpy as np
import pandas as pd
import pytest

from mbrl.errors import InputError
from mbrl.identify import tables
from mbrl.identify.reading import Columns, Spelling, read_log

ROWS = 30
STAMPS = pd.date_range("2024-03-13 23:58", periods=ROWS, freq="10s")
VALUES = np.c_[1000.25 + 1.5 * np.arange(ROWS), np.arange(ROWS) % 4 - 1.5]
TABLE = pd.DataFrame(
    {"Time": 10 * np.arange(ROWS), "温度 (°C)": VALUES[:, 0], "Valve": VALUES[:, 1]}
)
CLEAN = TABLE.to_csv(index=False)
GERMAN = TABLE.to_csv(index=False, sep=";", decimal=",")
NAMES = ["Time"], ["温度 (°C)"], ["Valve"]


@pytest.fixture
def read(tmp_path):
    def read(*contents, batch=None, time=NAMES[0], **spelling):
        paths = [tmp_path / f"{index}.csv" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            text = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_log(paths, Columns(time, *NAMES[1:], batch=batch), Spelling(**spelling))

    return read


def assert_clean(log):
    assert log.values.tolist() == VALUES.tolist()
    assert log.linked.tolist() == [True] * (ROWS - 1) + [False]
    assert log.sample_time == 10
    assert not any(log.left_out.values())


def with_cell(row, column, value):
    """`row` is as an editor counts it."""
    table = TABLE.astype(object)
    table.loc[row - 2, column] = value
    return table


def dated(pattern):
    return TABLE.assign(Time=STAMPS.strftime(pattern))


def breaks(log):
    return np.flatnonzero(~log.linked[:-1]).tolist()


FORMS = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace(";10", ";1.0"),
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "title rows": "Dryer 2, line 1\nTime;13.03.2024\n\n" + GERMAN,
    "units row": CLEAN.replace("Valve\n", "Valve\ns,°C,%\n"),
    "spaces and case": CLEAN.replace("Time,温度 (°C),Valve", " TIME , 温度（°c） ,valve"),
    "empty rows": CLEAN.replace("\n50,", "\n\n,,\n50,") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "unused text column": TABLE.assign(Note='open; "slowly",\nthen shut'),
    "shuffled": TABLE.sample(frac=1, random_state=0),
    "newest first": dated("%Y-%m-%d %H:%M:%S")[::-1],
    "zoned": dated("%Y-%m-%dT%H:%M:%S+02:00"),
    "day first": dated("%d/%m/%Y %H:%M:%S"),
    "dotted": dated("%d.%m.%Y %H:%M:%S"),
    "month first, 12 hours": dated("%m/%d/%Y %I:%M:%S %p"),
    "month names": dated("%d %b %Y, %H:%M:%S"),
    "times of day": TABLE.assign(Time=(STAMPS - pd.Timedelta(hours=5)).strftime("%H:%M:%S")),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, form):
    assert_clean(read(FORMS[form]))


def test_a_date_and_a_time_in_two_columns(read):
    table = dated("%H:%M:%S").assign(Date=STAMPS.strftime("%d.%m.%Y"))
    assert_clean(read(table, time=["Date", "Time"]))


@pytest.mark.parametrize("times", [TABLE.Time, STAMPS], ids=["seconds", "dates"])
def test_workbooks_and_parquet(tmp_path, times):
    table = TABLE.assign(Time=times)
    table.set_index("Time").to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Log", index=False, startrow=2, startcol=1)
    for name in ("a.parquet", "a.xlsx"):
        assert_clean(read_log([tmp_path / name], Columns(*NAMES)))


def test_two_sheets_that_could_be_the_log_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        with_cell(7, "Valve", "shut").to_excel(book, sheet_name="May", index=False)
        TABLE.to_excel(book, sheet_name="June", index=False)
    with pytest.raises(InputError, match=r"'May', 'June'.*sheet="):
        read_log([path], Columns(*NAMES))
    with pytest.raises(InputError, match="row 7, column 'Valve': 'shut'"):
        read_log([path], Columns(*NAMES), Spelling(sheet="May"))
    assert_clean(read_log([path], Columns(*NAMES), Spelling(sheet="June")))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04\xff\xfe" * 9])
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_log([tmp_path / name], Columns(*NAMES))


UNCLEAR_DAY = TABLE.assign(Time=(STAMPS - pd.Timedelta(days=12)).strftime("%d/%m/%Y %H:%M:%S"))
UNCLEAR_COMMA = "Time;温度 (°C);Valve\n0;1,250;1\n10;1,500;2\n"
REFUSALS = {
    r"row 2, column 'Time'.*day or the month.*date_order=dmy": UNCLEAR_DAY,
    r"row 9, column 'Time'.*repeats that of row 4": with_cell(9, "Time", 20),
    r"row 5, column 'Valve': 'Bad' is not a number": with_cell(5, "Valve", "Bad"),
    r"row 8, column 'Valve': 'Bad'": "Log\n\n\n" + with_cell(5, "Valve", "Bad").to_csv(index=False),
    r"row 5, column 'Valve': '1e999' is not a finite": with_cell(5, "Valve", "1e999"),
    r"row 6, column 'Valve': '2,5' is not a number": with_cell(6, "Valve", "2,5"),
    r"row 2, column '温度 \(°C\)': '1,250' could have a decimal comma": UNCLEAR_COMMA,
    r"row 14, column 'Time'.*next day": dated("%H:%M:%S"),
    r"row 3 has 2 cells": CLEAN.replace("\n10,1001.75,", "\n10,"),
    r"row 3 has 4 cells": CLEAN.replace("1001.75", "1001,75"),
    r"no column 'Valve'. The columns are: 'Time', '温度 \(°C\)', 'V'": CLEAN.replace("Valve", "V"),
    r"'Valve' could mean columns 3 .* and 4": TABLE.assign(V=1).rename(columns={"V": "Valve"}),
    r"column 'Valve' has no values": TABLE.assign(Valve=None),
    r"no rows of data": TABLE[:0],
    r"not UTF-8 text.*encoding=": CLEAN.encode("gbk"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_is_ambiguous_or_wrong_is_refused_with_its_place(read, message):
    with pytest.raises(InputError, match=message):
        read(REFUSALS[message])


def test_options_settle_what_a_file_cannot(read):
    assert_clean(read(UNCLEAR_DAY, date_order="dmy"))
    assert read(UNCLEAR_DAY, date_order="mdy").left_out["gaps"] == 1
    assert read(UNCLEAR_COMMA, decimal=",").values[:, 0].tolist() == [1.25, 1.5]
    assert read(UNCLEAR_COMMA, decimal=".").values[:, 0].tolist() == [1250, 1500]
    for encoding in ("gbk", "utf-16"):
        assert_clean(read(CLEAN.encode(encoding), encoding=encoding))


@pytest.mark.parametrize("cell", [None, "NaN", "#N/A", "bad", -9999])
def test_no_transition_spans_a_missing_value(read, cell):
    log = read(with_cell(12, "Valve", cell), missing=["Bad", -9999])
    assert log.values.tolist() == np.delete(VALUES, 10, 0).tolist()
    assert breaks(log) == [9]
    assert (log.left_out["rows_with_missing_values"], log.left_out["transitions"]) == (1, 2)


def test_jitter_is_tolerated_but_one_lost_row_is_a_gap(read):
    jittered = TABLE.assign(Time=TABLE.Time + np.random.default_rng(0).uniform(-1.5, 1.5, ROWS))
    assert breaks(read(jittered)) == []
    log = read(jittered.drop(20))
    assert (breaks(log), log.left_out["gaps"]) == ([19], 1)


def test_a_stretch_at_another_rate_is_left_out(read):
    steps = np.r_[0, np.full(18, 10), np.full(11, 13)]
    log = read(TABLE.assign(Time=steps.cumsum()))
    assert breaks(log) == list(range(18, 29))
    assert log.left_out["irregular_steps"] == 11


def test_half_a_last_line_is_left_out(read):
    log = read(CLEAN + "300,10")
    assert log.values.tolist() == VALUES.tolist()
    assert log.left_out["rows_with_missing_values"] == 1


@pytest.mark.parametrize("times", [TABLE.Time, TABLE.Time % 100], ids=["one clock", "a clock each"])
def test_no_transition_spans_a_batch_boundary(read, times):
    table = TABLE.assign(Time=times, Lot=np.repeat(["B8", "B9", "B10"], 10))
    log = read(table.sample(frac=1, random_state=0), batch="Lot")
    assert log.values.tolist() == VALUES.tolist()
    assert (breaks(log), log.left_out["batch_boundaries"]) == ([9, 19], 2)


def test_files_continue_a_clock_or_start_their_own(read):
    assert_clean(read(TABLE[15:], TABLE[:15]))
    log = read(TABLE[:15], TABLE[15:].assign(Time=TABLE.Time - 150))
    assert (log.values.tolist(), breaks(log)) == (VALUES.tolist(), [14])
    with pytest.raises(InputError, match=r"1\.csv, row 2.*repeats that of row 2 of .*0\.csv"):
        read(TABLE, TABLE)


def test_the_size_limits_are_refused(read, tmp_path):
    with pytest.raises(InputError, match="over the limit of 5,000,000"):
        read(CLEAN + "\n" * tables.MAX_ROWS)
    with (path := tmp_path / "big.xlsx").open("wb") as file:
        file.truncate(tables.MAX_WORKBOOK_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 100 MB"):
        read_log([path], Columns(*NAMES))
