"""The spellings of a date and of a time of day, and whether the day or the month comes first."""

import datetime as dt
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple

from projects.errors import Refusal
from projects.reading.options import Question

EPOCH = dt.date(1970, 1, 1)
FIRST_YEAR, LAST_YEAR = 1980, 2100
CERTAIN = "certain"

_MONTHS = [
    *("jan|jän|ene|gen", "feb|fév", "mar|mär|mrz", "apr|avr|abr", "may|mai|mag", "jun|juin|giu"),
    *("jul|juil|lug", "aug|aoû|ago", "sep|set", "oct|okt|ott", "nov", "dec|dez|déc|dic"),
]
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "mez": 1, "cest": 2, "mesz": 2, "bst": 1}
_ZONE_HOURS |= {"sgt": 8, "hkt": 8, "jst": 9, "kst": 9, "eet": 2, "eest": 3, "aest": 10, "aedt": 11}
_ZONE_HOURS |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONE = rf"(?P<zone>{'|'.join(_ZONE_HOURS)})? ?(?:(?P<sign>[-+])(?P<zh>\d\d?):?(?P<zm>\d\d)?)?"
_STAMP = re.compile(
    r"(?P<date>[^:]*?)(?:^|[\st_,-]+| at |(?<=日)|(?<=\d{4}):)(?P<before>上午|下午|午前|午後)? ?"
    r"(?P<h>\d\d?)[:时時](?P<m>\d\d?)(?:[:分](?:(?P<s>\d\d?)(?:[.,:](?P<f>\d{1,9}))?秒?)?)?"
    rf" ?(?:(?P<after>[ap])\.? ?m\.?|uhr|h|hrs?)? ?{_ZONE}(?: (?P<year>\d{{4}}))?",
    re.ASCII,
)
# File names and some loggers cannot hold a colon.
_NO_COLONS = re.compile(
    r"(\d{4}[-./_]?\d\d[-./_]?\d\d|\d\d[-./](?:\d\d[-./]\d{4}|[a-z]{3}-\d{2,4}))"
    r"[ t_-](\d\d)[-._h]?(\d\d)[-._m]?(\d\d)s?"
)
# A PLC's name for the type, and a zone's name after its offset.
_WRAPPING = re.compile(r"^(l?dt|dtl|l?tod|d)#|(?<=[z\d])\[[\w/]+\]$|[()](?=utc|gmt)|(?<=utc|gmt)\)")
_CLOCK_FIRST = re.compile(r"(\d\d?:\d\d[\d:.]*(?: ?[ap]m)?),? (\d{1,4}[-/. ]\w+[-/. ]\d{2,4})")
_WEEKDAY = re.compile(
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(星期|周).|\(.\)|(?<=\d)(st|nd|rd|th)\b"
)
_FIELDS = re.compile(r"(\d{1,4}) ?[-/._年년] ?(\d\d?) ?[-/._月월] ?(\d{1,4})[日일.]?", re.ASCII)


class Stamp(NamedTuple):
    """A date as written, microseconds into its day, and seconds ahead of UTC."""

    date: str
    clock: int | None
    offset: int | None


def split(cell: str) -> Stamp:
    cell = " ".join(unicodedata.normalize("NFKC", cell[:80]).lower().split()).strip("='\"#")
    cell = _WRAPPING.sub("", cell) if "#" in cell or cell.endswith((")", "]")) else cell
    if turned := _CLOCK_FIRST.fullmatch(cell):
        cell = f"{turned[2]} {turned[1]}"
    if ":" not in cell[:17] and (bare := _NO_COLONS.match(cell)):
        cell = "{} {}:{}:{}".format(*bare.groups()) + cell[bare.end() :]
    if not (found := _STAMP.fullmatch(cell)):
        return Stamp(cell, None, None)
    hour, minute, second = int(found["h"]), int(found["m"]), int(found["s"] or 0)
    if (half := found["after"] or found["before"]) and hour <= 12:
        hour = hour % 12 + 12 * (half in ("p", "下午", "午後"))
    seconds = hour * 3600 + minute * 60 + second
    if minute > 59 or second > 60 or seconds > 86400:
        return Stamp(cell, None, None)
    fraction = int(f"{found['f'] or '':0<6}"[:6])
    date = f"{found['date']} {found['year'] or ''}".strip()
    return Stamp(date, seconds * 10**6 + fraction, _offset(found))


def _offset(found: re.Match[str]) -> int | None:
    if not found["sign"]:
        return _ZONE_HOURS[found["zone"]] * 3600 if found["zone"] else None
    seconds = int(found["zh"]) * 3600 + int(found["zm"] or 0) * 60
    return -seconds if found["sign"] == "-" else seconds


def offset_in(header: str) -> int | None:
    """The seconds ahead of UTC that a header such as "Time (UTC+8)" states."""
    found = re.search(rf"(?<![a-z])(?=utc|gmt){_ZONE}", header.lower(), re.ASCII)
    return _offset(found) if found else None


def order_in(header: str) -> str | None:
    """The order that a header such as "Date (dd/mm/yyyy)" states."""
    found = re.search(r"(dd|tt|mm|yy|jj)\w*[-/.](dd|tt|mm)[-/.](dd|tt|yy|jj)", header.lower())
    initials = "".join(part[0] for part in found.groups()) if found else ""
    order = initials.replace("t", "d").replace("j", "y")
    return order if order in ("dmy", "mdy", "ymd") else None


@lru_cache(maxsize=16384)
def meanings(written: str) -> dict[str, dt.date]:
    """The dates that this may be, by the order of its fields, or else under ``CERTAIN``."""
    written = _WEEKDAY.sub("", written).strip(" ,")
    orders: dict[str, Iterable[str]] = {}
    if re.fullmatch(r"[0-9]{8}", written):
        orders[CERTAIN] = written[:4], written[4:6], written[6:]
    elif found := _FIELDS.fullmatch(written):
        a, b, c = found.groups()
        if len(a) == 4 or "年" in written:
            orders[CERTAIN] = a, b, c
        else:
            orders = {"dmy": (c, b, a), "mdy": (c, a, b), "ymd": (a, b, c)}
    else:
        words, numbers = re.findall(r"[a-zäéû]+", written), re.findall("[0-9]{1,4}", written)
        if (len(words), len(numbers)) == (1, 2):
            year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
            orders[CERTAIN] = year, str(month_named(words[0])), day
    return {order: date for order, fields in orders.items() if (date := _date(*fields))}


def month_named(word: str) -> int:
    """From 1, or 0 for any other word."""
    return next((n for n, names in enumerate(_MONTHS, 1) if re.match(names, word.lower())), 0)


def _date(year: str, month: str, day: str) -> dt.date | None:
    number = int(year)
    if len(year) == 2:
        number += 2000 if number < 90 else 1900
        if number > dt.date.today().year + 1:
            return None
    try:
        return dt.date(number, int(month), int(day)) if FIRST_YEAR <= number <= LAST_YEAR else None
    except ValueError:
        return None


def shape(cell: str) -> str | None:
    """Whether a text is a "date", a "clock" or a whole "stamp"."""
    if not any(character.isdigit() for character in cell):
        return None
    date, clock, _ = split(cell)
    # Excel puts a time of day on its day zero.
    if clock is not None and (not date or re.search("1899|1900", date)):
        return "clock"
    if not meanings(date):
        return None
    return "stamp" if clock else "date"


class DayOrder:
    """The order of the fields in one table's dates. ``look_ahead`` gives all the upload's dates."""

    def __init__(
        self,
        stated: str | None,
        answer: bool | None,
        look_ahead: Callable[[], Iterable[str]],
        year_first: bool | None = None,
    ) -> None:
        self.order, self._answer, self._look_ahead = stated, answer, look_ahead
        self._year_first = year_first
        #: Set where the dates themselves prove it, or where the answer was needed.
        self.day_first: bool | None = None

    def day(self, written: str) -> int | None:
        """Days since 1970."""
        dates = meanings(written)
        if not dates:
            return None
        if CERTAIN in dates or (len(dates) > 1 and len(set(dates.values())) == 1):
            return (next(iter(dates.values())) - EPOCH).days
        self.order = self.order or self._settle(written)
        if self.order not in dates:
            raise Refusal(
                f"The date {written} has its day and month the other way round from the dates "
                "before it. Export the file again with all dates alike, best as 2024-03-15."
            )
        return (dates[self.order] - EPOCH).days

    def _settle(self, written: str) -> str:
        dates = meanings(written)
        # Nobody writes the month first between dots.
        dotted = "." in written and "dmy" in dates
        if dotted and "ymd" not in dates:
            return "dmy"
        possible = self._possible(set(dates)) if len(dates) > 1 else set(dates)
        if self._year_first and "ymd" in possible:
            possible = {"ymd"}
        not_day = "mdy" if "mdy" in possible else "ymd"
        if len(possible) > 1 and "dmy" in possible and self._answer is None and not dotted:
            first, second = (f"{dates[o].day} {dates[o]:%B %Y}" for o in ("dmy", not_day))
            rival = "month" if not_day == "mdy" else "year"
            raise Question(
                f"The date {written} may be {first} or {second}, and no other date shows whether "
                f"the day or the {rival} comes first. Say which.",
                "day_first",
                [(True, f"{written} is {first}"), (False, f"{written} is {second}")],
            )
        self.day_first = "dmy" in possible and (len(possible) == 1 or self._answer is not False)
        return "dmy" if self.day_first else not_day

    def _possible(self, orders: set[str]) -> set[str]:
        years: dict[str, set[int]] = {order: set() for order in orders}

        def within(spare: int) -> set[str]:
            # Days taken for two-digit years would put each day of a log in a year of its own.
            fewest = min(len(years[order]) for order in orders)
            return {order for order in orders if len(years[order]) <= fewest + spare}

        for written in self._look_ahead():
            dates = meanings(written)
            if orders & dates.keys():
                orders = orders & dates.keys()
                for order in orders:
                    years[order].add(dates[order].year)
                if len(orders := within(1)) == 1:
                    break
        return within(0)
