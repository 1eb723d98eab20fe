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
from projects.reading.options import SHIFT_FIELDS, ColumnMap, Options, Question
from projects.reading.sheets.fields import Sheet, read_sheets
from projects.reading.values import dates


def _of_a_time(*words: str) -> list[str]:
    forms = ("{}", "{} time", "time {}", "{} at", "{} hrs", "stop {}", "delay {}", "{}zeit")
    return [form.format(word) for word in words for form in (*forms, "{}时间", "{}時間", "{}時刻")]


FIELDS = {
    "date": ["date", "day", "shift date", "work date", "start date", "datum", "日期", "日付"],
    "end_date": ["end date", "to date", "date to", "finish date", "enddatum", "结束日期"],
    "shift": ["shift", "shift name", "shift no", "schicht", "班次", "班别", "班別", "勤務"],
    "from": [
        *_of_a_time("from", "start", "started", "begin", "stopped", "von", "beginn", "anfang"),
        *_of_a_time("开始", "起始", "開始", "停机", "停機", "stop"),
        *("time", "zeit", "uhrzeit", "时间"),
    ],
    "to": [
        *_of_a_time("to", "end", "until", "till", "ended", "finish", "restart", "restarted"),
        *_of_a_time("resumed", "stop", "bis", "ende", "结束", "結束", "終了", "恢复"),
    ],
    "minutes": [
        *("minutes", "duration", "min", "mins", "hours", "downtime", "dauer", "时长"),
        *("*duration", "*minutes", "*dauer", "*时长"),
    ],
    "cause": [
        *("cause", "reason", "delay cause", "stop cause", "stop reason", "delay reason", "delay"),
        *("downtime reason", "activity", "category", "type", "description", "ursache", "grund"),
        *("tätigkeit", "*cause", "*reason", "*activity", "*category", "delay type", "stop type"),
        *("*ursache", "*grund", "*原因", "工序", "*理由", "stoppage", "problem", "event", "*code"),
    ],
    "remark": [
        *("remark", "remarks", "comment", "comments", "note", "notes", "*description", "details"),
        *("bemerkung", "bemerkungen", "kommentar", "备注", "備考"),
    ],
}
_DAY, _NOON, _EVENING = 86_400, 12 * 3600, 17 * 3600
# From 10:30 to 10:00 is a slip of the pen, and no stop of 23.5 hours.
_LONGEST_OVERNIGHT = 20 * 3600
_LONGEST, _ROUNDING = 3650 * _DAY, 180
_NIGHT = re.compile(r"night|nacht|夜|晚|^ns?$|^n/s$", re.IGNORECASE)
_BY_DAY = re.compile(r"day|early|morning|tag|früh|白|早|^ds?$|^d/s$", re.IGNORECASE)
_BORING = re.compile(
    r"((tbm )?(boring|mining|excavat(e|ing|ion)|advanc(e|ing)|tunnell?ing)"
    r"|vortrieb|(正常)?掘进|掘削)( (of )?(ring|r)? ?\d+)?",
    re.IGNORECASE,
)
_BARE_CLOCK = re.compile(r"([01]?\d|2[0-4])??[.,h ]?([0-5]\d)")
_WITH_WORD = re.compile(r"([\d.,h]+?) ?([ap]\.?m\.?|h|hrs?|uhr|)", re.IGNORECASE)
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
        all_known = len(sheet.columns) == len(sheet.source.layout.headers)
        if all_known and "cause" not in sheet.columns and "remark" in sheet.columns:
            sheet.columns["cause"] = sheet.columns.pop("remark")
            sheet.cells["cause"] = sheet.cells.pop("remark")
        if not {"from", "cause"} <= sheet.columns.keys():
            raise Question(
                "A shift sheet needs columns for the date, from, to and the cause. This has "
                f"{', '.join(sheet.source.layout.headers[:12])}.",
                hint='By API, name them in the mapping, as in {"Why": {"channel": "cause"}}, '
                f"with any of {', '.join(SHIFT_FIELDS)}.",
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
    froms, tos = _ends(sheet)
    clock, until = _clocks(froms + tos).reshape(2, -1)
    days = _days(sheet) if np.isfinite(clock).any() else clock
    if (late := _after_midnight(sheet, days, clock, day_starts)).any():
        result.notes.append(
            "A time after midnight is taken to be on the day after its shift's date."
        )
    start = np.where(np.isnan(clock), _stamps(sheet, "from", froms), days + clock + late * _DAY)
    taken, lasted = (until - start) % _DAY, np.array(sheet.seconds("minutes", 60))
    lasted[~(np.abs(lasted) <= _LONGEST)] = np.nan
    # Its date or its duration shows that a stop went on for days.
    last_day = _stamps(sheet, "end_date", sheet.column("end_date"))
    known = np.where(np.isnan(last_day), lasted, last_day + until - start)
    more = _DAY * np.round((known - taken) / _DAY).clip(0)
    agrees = np.abs(known - taken - more) <= _ROUNDING
    taken[agrees] += more[agrees]
    # From 06:00 to 06:00 is a whole day, unless the sheet has more to say of that day.
    starts = np.sort(start)
    alone = starts.searchsorted(start + _DAY) == starts.searchsorted(start, "right")
    taken[(taken == 0) & alone & (lasted != 0)] = _DAY
    end = np.where(np.isnan(taken), _stamps(sheet, "to", tos), start + taken)
    end = np.where(np.isnan(end), start + lasted, end)
    if not any(tos) and "minutes" not in sheet.columns:
        end = np.r_[start[1:], np.nan]
        result.notes.append("Each line is taken to last until the next.")
    rejected, boring = sheet.rejected, 0
    for n, line in enumerate(sheet.lines):
        cause, remark = (text(sheet.column(name)[n]) for name in ("cause", "remark"))
        if _BORING.fullmatch(cause):
            boring += 1
        elif not (cause or froms[n] or tos[n]):
            continue
        elif np.isnan(start[n] + end[n]):
            said = " ".join(text(cells[n]) for cells in (sheet.column("date"), froms, tos)).strip()
            rejected.append((line, f"Its date and times, “{said[:60]}”, cannot be read."))
        elif end[n] <= start[n] or (
            _LONGEST_OVERNIGHT < taken[n] < _DAY < clock[n] + taken[n] and not agrees[n]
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


def _ends(sheet: Sheet) -> tuple[list[Cell], list[Cell]]:
    froms, tos = sheet.column("from"), sheet.column("to")
    if "to" not in sheet.columns:
        both = [_TWO_CLOCKS.fullmatch(text(cell)) for cell in froms]
        froms = [found[1] if found else cell for found, cell in zip(both, froms, strict=True)]
        return froms, [found[2] if found else None for found in both]
    # Under "Stop" and then "Start", it is the machine that does so.
    turned = sheet.columns["to"] < sheet.columns["from"] and "stop" in sheet.header("to").lower()
    return (tos, froms) if turned else (froms, tos)


def _days(sheet: Sheet) -> Floats:
    """The date may stand on a line above, or among the titles."""
    titles = (text(cell) for row in sheet.source.layout.above for cell in row.cells)
    written = {part for title in titles for part in (title, title.rpartition(" ")[2])}
    dated = [each for each in written if dates.shape(each) == "date"]
    first = dated[0] if len(dated) == 1 else None
    cells = [cell or first for cell in sheet.filled_down("date")]
    return _stamps(sheet, "date" if "date" in sheet.columns else "from", cells) // _DAY * _DAY


def _clocks(cells: list[Cell]) -> Floats:
    """Seconds into the day, or NaN where a cell has a date too, or is no time."""
    numbers = [text(cell).replace(",", ".") for cell in cells]
    numbers = [each for each in numbers if re.fullmatch(r"\d\d?(\.\d+)?|\d{3,4}", each)]
    of_a_day = all(float(each) <= 1 and len(each) != 4 for each in numbers) or any(
        re.fullmatch(r"0\.\d{3,}", each) for each in numbers
    )
    # 9.75 can only be in hours, and then 10.25 is too.
    of_hours = sum(bool(re.search(r"\.[6-9]", each)) for each in numbers) > len(numbers) / 20

    def seconds(written: str) -> float:
        if found := _WITH_WORD.fullmatch(written):
            digits = found[1].replace(",", ".")
            if of_a_day and not found[2] and re.fullmatch(r"0(\.\d+)?|1", digits):
                return round(float(digits) * _DAY)
            if of_hours and re.fullmatch(r"\d\d?\.\d+", digits):
                return round(float(digits) * 60) * 60
            # A spreadsheet drops the last zero of 19.30.
            digits += "0" * bool(re.fullmatch(r"\d\d?\.\d", digits))
            whole_hour = digits.isdecimal() and len(digits) <= 2 and not has_hundreds
            if bare := _BARE_CLOCK.fullmatch(digits + "00" if whole_hour else digits.zfill(2)):
                written = f"{bare[1] or 0}:{bare[2]} {found[2]}"
        stamp = dates.split(written)
        return np.nan if stamp.date or stamp.clock is None else stamp.clock / 1e6

    # Beside 2330, a 30 has lost its leading zeros.
    has_hundreds = 2 * sum(each.isdecimal() and len(each) > 2 for each in numbers) >= len(cells)
    return np.array([seconds(text(cell)) for cell in cells], dtype=float)


def _stamps(sheet: Sheet, name: str, cells: list[Cell]) -> Floats:
    if name not in sheet.columns:
        return np.full(len(cells), np.nan)
    return sheet.conventions.times(sheet.source, [sheet.columns[name]]).read(cells)


def _after_midnight(sheet: Sheet, days: Floats, clock: Floats, day_starts: int) -> Mask:
    """The lines that are dated with the evening on which their shift began.

    Some sheets give each line its own date instead, which shows where a night runs on.
    """
    shifts = np.array([text(cell) for cell in sheet.filled_down("shift")], dtype=str)
    night, by_day = (np.array([bool(n.search(s)) for s in shifts], bool) for n in (_NIGHT, _BY_DAY))
    runs_on = (clock[:-1] >= _EVENING) & (clock[1:] < _NOON) & (shifts[:-1] == shifts[1:])
    early = (clock < np.where(night & (day_starts > 0), _NOON, day_starts)) & (night | ~by_day)
    same_date, next_date = (np.diff(days) == step for step in (0, _DAY))
    by_shift = np.count_nonzero(runs_on & same_date & early[1:])
    by_line = np.count_nonzero(runs_on & next_date & early[1:])
    # Lines are written down in the order of their times.
    own, moved = (np.count_nonzero(np.diff(days + clock + n * early) < 0) for n in (0, _DAY))
    newest_first = own > len(days) * 0.75
    named = "shift" in sheet.columns
    dated_by_shift = by_shift > 0 or (named and by_line < 3 and (moved <= own or newest_first))
    return np.asarray(early & (dated_by_shift and (named or not newest_first)))


def _in_zone(wall: float, cell: Cell, zone: ZoneInfo) -> float:
    stamp = dates.split(text(cell))
    if (stamp.date and stamp.offset is not None) or re.fullmatch(r"1\d{9}(\.\d+)?", text(cell)):
        return float(wall)
    return dt.datetime.fromtimestamp(wall, dt.UTC).replace(tzinfo=zone).timestamp()
