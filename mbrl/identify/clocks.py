"""Cells to times: numbers stay as they are, and dates and times of day become seconds."""

import numpy as np
import pandas as pd

from mbrl.identify.numbers import clean_text, refuse_cell, to_numbers

# After every separator in a date has become one space.
_DATE_FORMATS = {
    "ymd": ("%Y %m %d", "%Y%m%d", "%Y %b %d", "%y %m %d"),
    "dmy": ("%d %m %Y", "%d %b %Y", "%d %B %Y", "%d %m %y", "%d %b %y"),
    "mdy": ("%m %d %Y", "%b %d %Y", "%B %d %Y", "%m %d %y"),
}
_CLOCK = r"\d{1,2}:\d\d"
_ZONE = r":\d\d(?:[.,]\d+)?\s*(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$"
_HALF_DAY = 43_200
_SECOND = pd.Timedelta(seconds=1)


def to_times(
    column: pd.Series, decimal: str | None = None, date_order: str | None = None
) -> tuple[pd.Series, str]:
    """Floats, NaN where the cell is empty, and what they were: `number`, `clock` or `date`."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return _since_1970(pd.to_datetime(column, utc=True)), "date"
    if pd.api.types.is_timedelta64_dtype(column):
        return column / _SECOND, "clock"
    sample = clean_text(column.dropna().iloc[:100])
    if not sample.str.contains(r"\d:\d|\d[-/.年 ]+\w+[-/.月 ]+\d|[A-Za-z]{3} \d").mean() > 0.5:
        return to_numbers(column, decimal), "number"
    if sample.str.fullmatch(r"\d{1,3}(?:[ .]\d{3})+(?:[.,]\d+)?").all():
        # Digits in threes, and no date.
        return to_numbers(column, decimal), "number"
    text = clean_text(column)
    text = text[text != ""]
    if sample.str.match(r"\d+:").mean() > 0.5:
        return _times_of_day(text).reindex(column.index), "clock"
    return _dates(text, date_order).reindex(column.index), "date"


def _since_1970(stamps: pd.Series) -> pd.Series:
    return (stamps - pd.Timestamp(0, tz="UTC")) / _SECOND


def _times_of_day(text: pd.Series) -> pd.Series:
    if text.str.fullmatch(r"\d+:\d\d:\d\d(?:[.,]\d+)?").all():
        # Hours may pass 24.
        seconds = pd.to_timedelta(text.str.replace(",", "."), errors="coerce") / _SECOND
    else:
        seconds = _stamps("1970-01-01", text)
    if seconds.isna().any():
        refuse_cell(text, seconds.isna(), "is not a time of day")
    if (back := seconds.diff() < -_HALF_DAY).any():
        refuse_cell(
            text, back, "may be on the next day. Give the date too, as in time=[Date,Time]."
        )
    return seconds


def _dates(text: pd.Series, order: str | None) -> pd.Series:
    zoned = text.str.contains(_ZONE)
    if zoned.any() and not zoned.all():
        refuse_cell(text, zoned != zoned.iloc[0], "differs from the first row in having a zone")
    seconds = pd.Series(np.nan, text.index)
    if text.str.match(r"\d{4}-").all():
        seconds = _since_1970(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce"))
    if seconds.isna().any():
        day = text.str.replace(rf"[T\s,]+{_CLOCK}.*", "", regex=True)
        # Slicing is many times faster than a second pattern.
        rests = [part.str.slice(length) for length, part in text.groupby(day.str.len())]
        clock = pd.concat(rests).reindex(text.index).str.lstrip("T\t ,")
        seconds = _stamps(_iso_days(day, text, order), clock.mask(clock == "", "00:00"))
    if seconds.isna().any():
        refuse_cell(text, seconds.isna(), "is not a date and time")
    return seconds


def _stamps(day: pd.Series | str, clock: pd.Series) -> pd.Series:
    """Seconds from ISO days and times on a 24-hour or 12-hour clock. NaN where unreadable."""
    clock = clock.str.upper().str.replace(",", ".").str.replace("UTC", "Z")
    morning, afternoon = (clock.str.contains(half, regex=False) for half in ("AM", "PM"))
    hours = np.zeros(len(clock))
    if (morning | afternoon).any():
        twelve = clock.str.startswith("12:") & (morning | afternoon)
        hours = afternoon.to_numpy(float) - twelve.to_numpy(float)
        clock = clock.str.replace(r"\s*[AP]M", "", regex=True)
    stamps = pd.to_datetime(day + " " + clock, format="ISO8601", utc=True, errors="coerce")
    return _since_1970(stamps) + _HALF_DAY * hours


def _iso_days(day: pd.Series, text: pd.Series, order: str | None) -> pd.Series:
    """Every day as YYYY-MM-DD, in the one order of its parts that suits the whole column."""
    codes, spelled = pd.factorize(day)
    parts = pd.Series(spelled).str.replace(r"[-/.,\s年月日]+", " ", regex=True).str.strip()
    readings: dict[str, pd.Series] = {}
    for name, formats in _DATE_FORMATS.items():
        # A year of four digits in front leaves no doubt, whatever the setting.
        for pattern in formats if order in (None, name) else formats[: 3 * (name == "ymd")]:
            read = pd.to_datetime(parts, format=pattern, errors="coerce")
            readings[name] = readings.get(name, read).fillna(read)
    whole = {name: days for name, days in readings.items() if days.notna().all()}
    if not whole:
        nearest = max(readings.values(), key=lambda days: days.notna().to_numpy()[codes].sum())
        refuse_cell(text, nearest.isna().to_numpy()[codes], "is not a date like the others")
    chosen = whole.get("dmy", next(iter(whole.values())))
    for name, days in whole.items():
        shift = days - chosen
        # Dotted dates have the day first by custom, which is trusted where no interval hangs on it.
        if shift.nunique() > 1 or (name == "mdy" and shift.any() and "." not in spelled[0]):
            options = " or ".join(f"date_order={name}" for name in whole)
            refuse_cell(
                text,
                (days != chosen).to_numpy()[codes],
                f"does not show whether the day or the month comes first. Set {options}.",
            )
    return pd.Series(chosen.dt.strftime("%Y-%m-%d").to_numpy()[codes], text.index, dtype="string")
