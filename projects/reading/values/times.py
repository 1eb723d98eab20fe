"""A time in one column or spread over several, as seconds since 1970 in UTC."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from projects.columns import Floats
from projects.reading.files.grid import Cell, Cells, listed, text, texts
from projects.reading.values import dates
from projects.reading.values.half_days import HalfDays
from projects.reading.values.zones import Zone

if TYPE_CHECKING:
    import polars as pl

MICRO = 10**6
DAY = 86400 * MICRO
EXCEL_EPOCH = 25569
EXCEL_DAYS = (32874, 73050)
EPOCH_SECONDS = (6e8, 4.1e9)
# Windows and .NET count tenths of a microsecond from this many seconds before 1970.
_TICKS_SINCE = (11_644_473_600, 62_135_596_800)

_NUMBER = re.compile(r"[0-9]+([.,][0-9]+)?(e\+?[0-9]+)?", re.IGNORECASE)
_COMPACT = re.compile(r"((?:19|20)[0-9]{6})([0-9]{2})([0-9]{2})(?:([0-9]{2})([0-9]{3})?)?")
_REGULAR = re.compile(
    r"(?:(?P<iso>\d{4})|\d\d?)(?P<mark>[-/.])\d\d?(?P=mark)(?(iso)\d\d?|\d{4})(?P<join>[ T])"
    r"\d\d?:\d\d(?P<seconds>:\d\d(?P<part>\.\d+)?)?(?P<half> [AP]M)?(?P<zone>Z|[-+]\d\d:?\d\d)?"
)
# The parts that are plain counts, with the microseconds in each and its greatest value.
COUNTED = {
    "hour": (3600 * MICRO, 24),
    "minute": (60 * MICRO, 59),
    "second": (MICRO, 60),
    "millisecond": (1000, 999),
    "microsecond": (1, 999_999),
    "nanosecond": (0.001, 999_999_999),
    "second_of_day": (MICRO, 86400),
}
HALVES = {
    "am": 0,
    "a": 0,
    "上午": 0,
    "午前": 0,
    "vorm": 0,
    "pm": 1,
    "p": 1,
    "下午": 1,
    "午後": 1,
    "nachm": 1,
}
_NOTHING = (math.nan, math.nan)
# Below this many rows, Python is done before Polars has started.
_FEW = 64


def shape(cells: list[Cell]) -> str | None:
    """What the head of a column holds: "stamp", "date", "clock", or None for none of them.

    Numbers give "epoch", "serial" or "fraction", and need a header to vouch for them.
    """
    some = [text(cell) for cell in cells[:: len(cells) // 12 + 1]]
    shapes = Counter(map(_shape, some))
    if shapes[None] * 2 > len(some) or not some:
        return None
    del shapes[None]
    return "stamp" if shapes["stamp"] else shapes.most_common(1)[0][0]


def _shape(cell: str) -> str | None:
    if not _NUMBER.fullmatch(cell):
        return dates.shape(cell)
    value = float(cell.replace(",", "."))
    if value <= 1:
        return "fraction"
    if dates.shape(_spelt_out(cell)):
        return "epoch" if len(cell) > 8 else "serial"
    wall, offset = _from_numbers(np.array([value]))
    return None if np.isnan(wall[0]) else "epoch" if offset[0] == 0 else "serial"


def _spelt_out(cell: str) -> str:
    found = _COMPACT.fullmatch(cell)
    return "{} {}:{}:{}.{}".format(*found.groups("00")) if found else cell


def _from_numbers(values: Floats, day_zero: int = 0) -> tuple[Floats, Floats]:
    """Excel's days, which are wall-clock time, or an epoch count of seconds to nanoseconds."""
    wall, offset = np.full(len(values), np.nan), np.full(len(values), np.nan)
    for per_second in (1, 1e3, 1e6, 1e9):
        fits = (values >= EPOCH_SECONDS[0] * per_second) & (values <= EPOCH_SECONDS[1] * per_second)
        wall[fits], offset[fits] = np.round(values[fits] * (MICRO / per_second)), 0
    for year_zero in _TICKS_SINCE:
        seconds = values / 1e7 - year_zero
        fits = (seconds >= EPOCH_SECONDS[0]) & (seconds <= EPOCH_SECONDS[1])
        wall[fits], offset[fits] = np.round(seconds[fits] * 1000) * 1000, 0
    fits = (values >= EXCEL_DAYS[0]) & (values <= EXCEL_DAYS[1])
    wall[fits] = _from_days(values[fits]) - (EXCEL_EPOCH - day_zero) * DAY
    return wall, offset


def _from_days(days: Floats) -> Floats:
    """Microseconds, on the whole second wherever the digits that were written allow it."""
    seconds = days * 86400
    slack = np.zeros(len(days))
    for digits in (8, 7, 6, 5):
        slack[np.round(days, digits) == days] = 43201 / 10**digits
    whole = np.abs(seconds - np.round(seconds)) <= slack
    return np.where(whole, np.round(seconds) * MICRO, np.round(seconds * 1000) * 1000)


def half_of(cell: str) -> int | None:
    return HALVES.get(unicodedata.normalize("NFKC", cell).lower().replace(".", "").replace(" ", ""))


def is_rounded(cells: list[Cell]) -> bool:
    """Whether a spreadsheet has cut a count of seconds to a few digits, as in 1.71E+12."""
    numbers = [_number(text(cell))[0] for cell in cells]
    rounded = sum(n >= 1e9 and n == float(f"{n:.5e}") for n in numbers)
    return rounded >= max(2, 0.8 * len(cells))


class Times:
    """Reads one table's times. ``offset`` is the one that its header states, if any.

    ``day_zero`` is the Excel day from which the table's own count of days starts.
    ``first_half`` is as in `Options`.
    """

    def __init__(
        self,
        order: dates.DayOrder,
        zone: Zone,
        offset: int | None,
        day_zero: int = 0,
        first_half: str | None = "24",
    ) -> None:
        self.order, self.zone, self._offset, self._day_zero = order, zone, offset, day_zero
        self._half_days: dict[int, HalfDays] = defaultdict(lambda: HalfDays(first_half))
        self._above: dict[int, tuple[float, float]] = {}

    def settle(self, head: list[Cell]) -> None:
        """Settles the order of day and month before any row is read, if the head needs it."""
        for cell in (*head[:1], *head[-1:]):
            self._stamp(text(cell))

    def read(self, cells: Cells) -> Floats:
        """NaN where there is no readable time."""
        return self.read_parts({"date": cells})

    def read_parts(self, parts: Mapping[str, Cells], series: int = 0) -> Floats:
        """``parts`` are as `time_columns` names them. Each ``series`` runs in its own order."""
        wall, offset = self._without_counts(parts, series)
        for name in COUNTED.keys() & parts.keys():
            (size, most), counts = COUNTED[name], _each(parts[name], _number)[0]
            counts = counts if size >= MICRO else np.nan_to_num(counts)
            wall += np.where(counts <= most, np.round(size * np.minimum(counts, most)), np.nan)
        if "half" in parts:
            half = _each(parts["half"], _half)[0]
            marked = ~np.isnan(half) & (wall % DAY < DAY * 13 / 24)
            wall[marked] += (half[marked] - wall[marked] % DAY // (DAY // 2)) * (DAY // 2)
        local = np.isnan(offset) & ~np.isnan(wall)
        if "half" not in parts:
            wall[local] += np.round(self._half_days[series].shifts(wall[local] / MICRO)) * MICRO
        if self._offset is None:
            offset[local] = self.zone.offsets(wall[local] / MICRO, series)
        else:
            offset[local] = self._offset
        return np.asarray((wall - offset * MICRO) / MICRO)

    def _without_counts(self, parts: Mapping[str, Cells], series: int) -> Floats:
        """As `_stamps`, from the date and the time of day."""
        if "date" in parts:
            date = parts["date"]
        else:
            fields = zip(*(listed(parts[name]) for name in ("year", "month", "day")), strict=True)
            date = [f"{year}年{month}月{day}" for year, month, day in fields]
        if not {"clock", "digits"} & parts.keys():
            return self._stamps(date)
        read = _clock if "clock" in parts else _digits
        clock, offset = _each(parts.get("clock", parts.get("digits", [])), read)
        days = _each(date, self._stamp)[0] // DAY * DAY
        return np.array([self._filled_down(days, date, clock, series) + clock, offset])

    def _filled_down(self, days: Floats, date: Cells, clock: Floats, series: int) -> Floats:
        """A date that is written only where it changes, or only once, holds for the rows below."""
        timed = np.flatnonzero(~np.isnan(clock))
        if not len(timed):
            return days
        if np.isnan(days[timed]).any():
            day_above, clock_above = self._above.get(series, _NOTHING)
            written = np.r_[True, np.array([bool(cell) for cell in listed(date)])[timed]]
            source = np.maximum.accumulate(np.arange(len(written)) * written)
            midnights = np.r_[0, np.diff(clock[timed], prepend=clock_above) < -DAY / 2].cumsum()
            filled = np.r_[day_above, days[timed]][source] + (midnights - midnights[source]) * DAY
            days[timed] = filled[1:]
        self._above[series] = days[timed[-1]], clock[timed[-1]]
        return days

    def _stamps(self, cells: Cells) -> Floats:
        """Two rows: microseconds on the wall clock, and the offset where one is written."""
        if not isinstance(cells, list) and cells.dtype.is_float():
            return np.array(_from_numbers(cells.to_numpy(), self._day_zero))
        if isinstance(cells, list) or len(cells) < _FEW:
            return _each(cells, self._stamp)
        result = self._in_bulk(cells)
        if not (unread := np.isnan(result[0])).any():
            return result
        written = texts(cells)
        left = np.flatnonzero(unread & written.is_not_null().to_numpy())
        # Each round takes the cells that are spelt like one of them; the rest go one by one.
        for _ in range(3):
            if len(left) >= _FEW:
                result[:, left] = self._in_bulk(written.gather(left))
                left = left[np.isnan(result[0, left])]
        result[:, left] = _each(written.gather(left), self._stamp)
        return result

    def _in_bulk(self, cells: pl.Series) -> Floats:
        model = text(cells[len(cells) // 2])
        wall, offset = self._stamp(model)
        if _NUMBER.fullmatch(model) and len(model.partition(".")[0]) not in (8, 12, 14, 17):
            numbers = cells.str.replace(",", ".", literal=True).cast(float, strict=False)
            return np.array(_from_numbers(numbers.to_numpy(), self._day_zero))
        found = _REGULAR.fullmatch(model)
        order = "ymd" if found and found["iso"] else self.order.order
        if not found or not order or math.isnan(wall):
            return np.full((2, len(cells)), np.nan)
        date = found["mark"].join("%Y" if field == "y" else f"%{field}" for field in order)
        clock = ("%I:%M" if found["half"] else "%H:%M") + (":%S" if found["seconds"] else "")
        tail = ("%.f" if found["part"] else "") + (" %p" if found["half"] else "")
        layout = date + found["join"] + clock + tail + (found["zone"] or "")
        parsed = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        walls = (parsed.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "us")
        # %Y also takes two digits, which may well be the day.
        walls[(walls < EPOCH_SECONDS[0] * MICRO) | (walls > EPOCH_SECONDS[1] * MICRO)] = np.nan
        return np.array([walls, np.full(len(cells), offset)])

    def _stamp(self, cell: str) -> tuple[float, float]:
        cell = _spelt_out(cell)
        date, clock, offset = dates.split(cell)
        if (day := self.order.day(date)) is not None:
            return day * DAY + (clock or 0), math.nan if offset is None else offset
        if _NUMBER.fullmatch(cell):
            wall, offsets = _from_numbers(np.array(_number(cell)[:1]), self._day_zero)
            return wall[0], offsets[0]
        return _NOTHING


def _clock(cell: str) -> tuple[float, float]:
    if _NUMBER.fullmatch(cell):
        days = float(cell.replace(",", "."))
        return (_from_days(np.array([days]))[0], math.nan) if days <= 1 else _NOTHING
    _, clock, offset = dates.split(cell)
    return _NOTHING if clock is None else (clock, math.nan if offset is None else offset)


def bare_digits(cell: str) -> str:
    return re.sub(r"^(\d\d?)[-._ h](\d\d)[-._ m](\d\d)s?$", r"\1\2\3", cell)


def _digits(cell: str) -> tuple[float, float]:
    """A time of day such as 80010, or 08.00.10, for 08:00:10."""
    padded = bare_digits(cell).zfill(6)
    return _clock(f"{padded[:-4]}:{padded[-4:-2]}:{padded[-2:]}")


def _half(cell: str) -> tuple[float, float]:
    half = half_of(cell)
    return math.nan if half is None else half, math.nan


def _number(cell: str) -> tuple[float, float]:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan, math.nan


def _each(cells: Cells, read: Callable[[str], tuple[float, float]]) -> Floats:
    """Two rows of results, reading each distinct cell once."""
    written = cells if isinstance(cells, list) else cells.to_list()
    places: dict[Cell, int] = {}
    position = [places.setdefault(cell, len(places)) for cell in written]
    results = [read(plain) if (plain := text(cell).strip()) else _NOTHING for cell in places]
    return np.array(results, np.float64).reshape(-1, 2)[position].T
