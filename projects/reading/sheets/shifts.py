"""Shift sheets: a date, a shift, clock times that may run past midnight, a cause and a remark."""

import datetime as dt
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from projects.columns import Floats, Mask
from projects.errors import Refusal
from projects.reading.files.grid import Cell, text
from projects.reading.files.packed import Opener
from projects.reading.options import ColumnMap, Options, Question
from projects.reading.sheets.fields import Sheet, read_sheets
from projects.reading.values import dates

FIELDS = {
    "date": ["date", "day", "shift date", "work date", "datum", "日期", "日付"],
    "shift": ["shift", "shift name", "shift no", "schicht", "班次", "班别", "勤務"],
    "from": [
        *(
            "from",
            "start",
            "start time",
            "time from",
            "from time",
            "started",
            "begin",
            "stop start",
        ),
        *(
            "stopped",
            "von",
            "beginn",
            "开始时间",
            "开始",
            "起始時間",
            "開始",
            "time",
            "zeit",
            "时间",
        ),
    ],
    "to": [
        *("to", "end", "end time", "time to", "to time", "until", "ended", "finish", "finish time"),
        *("stop end", "restart", "restarted", "stop", "bis", "ende", "结束时间", "结束", "終了"),
    ],
    "minutes": ["minutes", "duration", "min", "mins", "hours", "downtime", "dauer", "时长"],
    "cause": [
        *("cause", "reason", "delay cause", "stop cause", "stop reason", "delay reason", "delay"),
        *("downtime reason", "activity", "category", "type", "description", "code", "delay code"),
        *("ursache", "grund", "tätigkeit", "停机原因", "原因", "工序", "理由"),
    ],
    "remark": [
        *("remark", "remarks", "comment", "comments", "note", "notes", "description", "details"),
        *("bemerkung", "bemerkungen", "kommentar", "备注", "備考"),
    ],
}
_DAY, _NOON, _EVENING = 86_400, 12 * 3600, 17 * 3600
# From 10:30 to 10:00 is a slip of the pen, and no stop of 23.5 hours.
_LONGEST_OVERNIGHT = 20 * 3600
_NIGHT = re.compile(r"night|nacht|夜|晚|^ns?$|^n/s$", re.IGNORECASE)
_BORING = re.compile(
    r"(tbm )?(boring|mining|excavat(e|ing|ion)|advanc(e|ing)|tunnell?ing)"
    r"|vortrieb|(正常)?掘进|掘削",
    re.IGNORECASE,
)
_BARE_CLOCK = re.compile(r"([01]?\d|2[0-4])[.,h ]?([0-5]\d)")
_TWO_CLOCKS = re.compile(r"(\d\d?[:.]\d\d) ?(?:[-–—~]|to|bis) ?(\d\d?[:.]\d\d)")


class Line(NamedTuple):
    start: float
    end: float
    cause: str
    remark: str


@dataclass
class ShiftSheet:
    lines: list[Line] = field(default_factory=list)
    rejected: list[tuple[int, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_shift_sheet(
    file: Opener, filename: str, given: ColumnMap, options: Options, day_starts: dt.time
) -> ShiftSheet:
    result = ShiftSheet()
    # Days are added on the wall clock, so the zone comes last.
    for sheet in read_sheets(file, filename, FIELDS, given, replace(options, time_zone="UTC")):
        if not {"from", "cause"} <= sheet.columns.keys():
            raise Question(
                "A shift sheet needs columns for the date, from, to and the cause. This has "
                f"{', '.join(sheet.source.layout.headers[:12])}.",
                hint='By API, name them in the mapping, as in {"Why": {"channel": "cause"}}, '
                f"with any of {', '.join(FIELDS)}.",
            )
        _read(
            sheet,
            ZoneInfo(options.time_zone),
            day_starts.hour * 3600 + day_starts.minute * 60,
            result,
        )
    if not result.lines:
        why = " Line {}: {}".format(*result.rejected[0]) if result.rejected else ""
        raise Refusal(f"No stop could be read.{why} Check the file and the mapping.")
    return result


def _read(sheet: Sheet, zone: ZoneInfo, day_starts: int, result: ShiftSheet) -> None:
    froms, tos = sheet.column("from"), sheet.column("to")
    if "to" not in sheet.columns:
        both = [_TWO_CLOCKS.fullmatch(text(cell)) for cell in froms]
        froms = [found[1] if found else cell for found, cell in zip(both, froms, strict=True)]
        tos = [found[2] if found else None for found in both]
    clock = _clocks(froms)
    days = _stamps(sheet, "date", _filled_down(sheet.column("date"))) // _DAY * _DAY
    if (late := _after_midnight(sheet, days, clock, day_starts)).any():
        result.notes.append(
            "A time after midnight is taken to be on the day after its shift's date."
        )
    start = np.where(np.isnan(clock), _stamps(sheet, "from", froms), days + clock + late * _DAY)
    taken = (_clocks(tos) - start) % _DAY
    end = np.where(np.isnan(taken), _stamps(sheet, "to", tos), start + taken)
    # From 06:00 to 06:00 is a whole day.
    end[taken == 0] += _DAY
    end = np.where(np.isnan(end), start + _durations(sheet), end)
    rejected, boring = sheet.rejected, 0
    for n, line in enumerate(sheet.lines):
        cause, remark = (text(sheet.column(name)[n]) for name in ("cause", "remark"))
        if _BORING.fullmatch(cause):
            boring += 1
        elif np.isnan(start[n] + end[n]):
            said = " ".join(text(cells[n]) for cells in (sheet.column("date"), froms, tos)).strip()
            rejected.append((line, f"Its date and times, “{said[:60]}”, cannot be read."))
        elif end[n] <= start[n] or (
            _LONGEST_OVERNIGHT < taken[n] < _DAY and clock[n] + taken[n] > _DAY
        ):
            rejected.append((line, "It ends before it starts."))
        elif not cause:
            rejected.append((line, "It has no cause."))
        else:
            ends = (_in_zone(at[n], cells[n], zone) for at, cells in ((start, froms), (end, tos)))
            result.lines.append(Line(next(ends), next(ends), " ".join(cause.split()), remark))
    result.rejected += sorted(rejected)
    if boring:
        result.notes.append(f"Lines of boring are passed over, as the logs show that: {boring}.")


def _filled_down(cells: list[Cell]) -> list[Cell]:
    above = np.maximum.accumulate(
        [n * (cell is not None) for n, cell in enumerate(cells)], dtype=int
    )
    return [cells[n] for n in above]


def _clocks(cells: list[Cell]) -> Floats:
    """Seconds into the day, or NaN where a cell has a date too, or is no time."""

    def seconds(written: str) -> float:
        if re.fullmatch(r"0([.,]\d+)?|1", written) and len(written) != 4:
            return round(float(written.replace(",", ".")) * _DAY)
        # A spreadsheet drops the last zero of 19.30.
        padded = written + "0" * bool(re.fullmatch(r"\d\d?[.,]\d", written))
        bare = _BARE_CLOCK.fullmatch(padded + "00" * (len(written) <= 2))
        stamp = dates.split(f"{bare[1]}:{bare[2]}" if bare else written)
        return np.nan if stamp.date or stamp.clock is None else stamp.clock / 1e6

    return np.array([seconds(text(cell)) for cell in cells], dtype=float)


def _stamps(sheet: Sheet, name: str, cells: list[Cell]) -> Floats:
    if name not in sheet.columns:
        return np.full(len(cells), np.nan)
    return sheet.conventions.times(sheet.source, [sheet.columns[name]]).read(cells)


def _durations(sheet: Sheet) -> Floats:
    if "minutes" not in sheet.columns:
        return np.full(len(sheet.lines), np.nan)
    cells, header = sheet.column("minutes"), sheet.header("minutes").lower()
    unit = 3600 if re.search(r"hour|\bh(rs?)?\b|std|小时", header) else 60
    clocked = _clocks([cell if ":" in text(cell) else None for cell in cells])
    return np.where(np.isnan(clocked), unit * np.array(sheet.numbers("minutes")), clocked)


def _after_midnight(sheet: Sheet, days: Floats, clock: Floats, day_starts: int) -> Mask:
    """The lines that are dated with the evening on which their shift began.

    Some sheets give each line its own date instead, which shows where a night runs on.
    """
    shifts = np.array([text(cell) for cell in _filled_down(sheet.column("shift"))])
    night = np.array([bool(_NIGHT.search(shift)) for shift in shifts], dtype=bool)
    runs_on = (clock[:-1] >= _EVENING) & (clock[1:] < _NOON) & (shifts[:-1] == shifts[1:])
    early = clock < np.where(night & (day_starts > 0), _NOON, day_starts)
    same_date, next_date = (np.diff(days) == step for step in (0, _DAY))
    by_shift = np.count_nonzero(runs_on & same_date & early[1:])
    by_line = np.count_nonzero(runs_on & next_date & early[1:])
    dated_by_shift = by_shift > 0 or ("shift" in sheet.columns and by_line < 3)
    # A sheet with the newest line first steps back at every line.
    newest_first = np.nansum(np.sign(np.diff(days + clock))) < -len(days) / 2
    return np.asarray(early & (dated_by_shift and ("shift" in sheet.columns or not newest_first)))


def _in_zone(wall: float, cell: Cell, zone: ZoneInfo) -> float:
    stamp = dates.split(text(cell))
    if (stamp.date and stamp.offset is not None) or re.fullmatch(r"1\d{9}(\.\d+)?", text(cell)):
        return float(wall)
    return dt.datetime.fromtimestamp(wall, dt.UTC).replace(tzinfo=zone).timestamp()
