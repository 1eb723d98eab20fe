"""The comparison in Excel. Its sums are formulas over a sheet of reaches, for others to check."""

import io
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from projects.claims.comparison import Comparison, unrelated_causes
from projects.reports.reaches import MEANS
from projects.stops.causes import Tree

_DAYS = {
    "as_designed": "Days for the ground as designed",
    "as_mapped": "Days for the ground as mapped",
    "taken": "Days counted as taken",
    "ground": "Lost to different ground",
    "rate": "Lost to a different rate in the same ground",
    "stops": "Lost to stops unrelated to the ground",
    "total": "Lost in all",
}
# Each column of the sheet of reaches. One with a formula names the others in braces.
_REACHES = {
    "stroke": ("Ring or cycle", ""),
    "start_chainage": ("From chainage (m)", ""),
    "end_chainage": ("To chainage (m)", ""),
    "start_time": ("From", ""),
    "end_time": ("To", ""),
    "design": ("Designed", ""),
    "mapped": ("Mapped", ""),
    "metres": ("Metres", ""),
    "days": ("Days of work", ""),
    "unrelated_days": ("Of which unrelated stops", ""),
    **{
        f"{name}_{part}": (f"{name.capitalize()}: {words}", "")
        for name in MEANS
        for part, words in (("sum", "sum of readings"), ("count", "readings"))
    },
    "design_rate": ("Rate as designed (m/day)", 'IFERROR(VLOOKUP({design},Rates!A:B,2,0),"")'),
    "mapped_rate": ("Rate as mapped (m/day)", 'IFERROR(VLOOKUP({mapped},Rates!A:B,2,0),"")'),
    **{
        name: (_DAYS[name], f'IF(COUNT({{design_rate}},{{mapped_rate}}{more})={count},{of},"")')
        for name, of, more, count in (
            ("as_designed", "{metres}/{design_rate}", "", 2),
            ("as_mapped", "{metres}/{mapped_rate}", "", 2),
            ("taken", "{days}", ",{days}", 3),
            ("ground", "{as_mapped}-{as_designed}", "", 2),
            ("rate", "{taken}-{stops}-{as_mapped}", ",{days}", 3),
            ("stops", "{unrelated_days}", ",{days}", 3),
            ("total", "{ground}+{rate}+{stops}", ",{days}", 3),
        )
    },
    "torque_ratio": ("Torque ratio of the stroke", ""),
    "opens": ("Strokes counted", ""),
    "kind": (
        "Advance",
        'IF(COUNT({torque_ratio},Method!$B$2:$B$3)<3,"unknown",IF(AND({torque_ratio}>='
        'Method!$B$2,{torque_ratio}<=Method!$B$3),"regular","exceptional"))',
    ),
}
_LETTERS = {name: xl_col_to_name(n) for n, name in enumerate(_REACHES)}
_COLUMNS = {name: f"Reaches!{letter}:{letter}" for name, letter in _LETTERS.items()}
_METHOD = (
    "A reach lies in one ring or cycle, one designed class and one mapped class.",
    "Only ground that has been bored is counted, and no predicted class is used.",
    "A day of work is 24 hours on a day that the tunnel's calendar does not have off.",
    "A reach without both classes, and a rate for each, is left out of the days lost.",
    "A negative figure is a gain. Times are on the site's clock.",
    "Torque ratio: T/(0.3·D·F·tan(α/2) + M0), α = arccos((r−p)/r), of a stroke's means.",
)


class Formula(NamedTuple):
    """With its value, for readers that do not calculate."""

    text: str
    value: Any


def workbook(found: Comparison) -> bytes:
    file, tunnel = io.BytesIO(), found.tunnel
    unrelated = ", ".join(cause.name for cause in unrelated_causes(Tree(tunnel.project_id)))
    axis, start, end = found.stretch
    sheets: dict[str, Iterable[Sequence[Any]]] = {
        "Classes": _classes(found),
        "Designed against mapped": _cross(found),
        "Days": _days(found),
        "Advance": _advance(found),
        "Stops": [
            ("Mapped", "Cause", "Hours"),
            *(
                (c["ground_class"], *of)
                for c in found.classes
                for of in c["hours_by_cause"].items()
            ),
        ],
        "Rates": [
            ("Class", "Contract (m/day)"),
            *(of for of in zip(found.names, found.rates.tolist(), strict=True) if of[1] > 0),
        ],
        "Reaches": _reaches(found),
        "Method": [
            ("Tunnel", tunnel.name),
            ("Regular torque ratio, from", tunnel.regular_ratio_from),
            ("Regular torque ratio, to", tunnel.regular_ratio_to),
            (f"From {axis}", start if np.isfinite(start) else "the first row"),
            (f"To {axis}", end if np.isfinite(end) else "the latest row"),
            ("Stops unrelated to the ground", unrelated),
            *((None, sentence) for sentence in _METHOD),
        ],
    }
    options = {"strings_to_formulas": False, "strings_to_urls": False, "remove_timezone": True}
    with Workbook(file, options | {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        head = book.add_format({"bold": True, "text_wrap": True, "valign": "bottom"})
        figure = book.add_format({"num_format": "#,##0.00"})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.set_column(0, 0, 42 if name in ("Days", "Method") else 16)
            sheet.set_column(1, len(_REACHES), 19, figure)
            sheet.set_row(0, 32, head)
            sheet.freeze_panes(1, 1)
            for y, row in enumerate(rows):
                for x, cell in enumerate(row):
                    if isinstance(cell, Formula):
                        value = cell.value if _is_known(cell.value) else ""
                        sheet.write_formula(y, x, cell.text, None, value)
                    elif isinstance(cell, str):
                        sheet.write_string(y, x, cell)
                    elif _is_known(cell):
                        sheet.write(y, x, cell)
    return file.getvalue()


def _is_known(value: Any) -> bool:
    return value is not None and value == value


def _sum(name: str, **where: str) -> str:
    """`EXACT` would be slow, so a class's name is kept from being read as a pattern."""
    tests = (
        f'{_COLUMNS[by]},"="&SUBSTITUTE(SUBSTITUTE({cell},"*","~*"),"?","~?")'
        for by, cell in where.items()
    )
    return f"SUMIFS({_COLUMNS[name]},{','.join(tests)})"


def _classes(found: Comparison) -> Iterable[Sequence[Any]]:
    yield (
        *("Class", "Designed (m)", "Mapped (m)", "Days of work", "Metres a day"),
        *("Penetration (mm/rev)", "Thrust (kN)", "Torque (kN·m)"),
        *("Boring (h)", "Working time (h)", "Utilisation"),
    )
    for y, each in enumerate(found.classes, 2):
        own = {"mapped": f"A{y}"}
        formulas = {
            "design_metres": _sum("metres", design=f"A{y}"),
            "mapped_metres": _sum("metres", **own),
            "days": _sum("days", **own),
            "metres_a_day": f"C{y}/D{y}",
            **{n: f"{_sum(f'{n}_sum', **own)}/{_sum(f'{n}_count', **own)}" for n in MEANS},
            **{"boring_hours": "", "working_hours": "", "utilisation": f"I{y}/J{y}"},
        }
        cells = ((text, each.get(name)) for name, text in formulas.items())
        yield (
            each["ground_class"],
            *(
                Formula(text, value) if text and value is not None else value
                for text, value in cells
            ),
        )


def _cross(found: Comparison) -> Iterable[Sequence[Any]]:
    yield ("Metres: designed down, mapped across", *found.names)
    for y, (name, row) in enumerate(zip(found.names, found.metres.tolist(), strict=True), 2):
        sums = (
            _sum("metres", design=f"$A{y}", mapped=f"{xl_col_to_name(x + 1)}$1")
            for x in range(len(row))
        )
        yield (name, *map(Formula, sums, row, strict=True))


def _days(found: Comparison) -> Iterable[Sequence[Any]]:
    yield ("Figure", "Days of work")
    if lost := found.lost_days:
        for name, title in _DAYS.items():
            value = lost.get(name)
            yield (title, None if value is None else Formula(f"SUM({_COLUMNS[name]})", value))
        yield ("Left out, for want of a class or a rate", lost["days_left_out"])


def _advance(found: Comparison) -> Iterable[Sequence[Any]]:
    yield ("Advance", "Strokes", "Metres")
    for y, each in enumerate(found.advance, 2):
        yield (
            each["kind"],
            Formula(_sum("opens", kind=f"A{y}"), each["strokes"]),
            Formula(_sum("metres", kind=f"A{y}"), each["metres"]),
        )


def _reaches(found: Comparison) -> Iterable[Sequence[Any]]:
    yield [title for title, _ in _REACHES.values()]
    if not len(found.mapped):
        return
    names, kind = np.array(found.names), np.full(len(found.mapped), "unknown", dtype=object)
    for name, own in found.kinds.items():
        kind[own] = name
    table: dict[str, Any] = found.reaches | found.days
    table |= {
        "stroke": found.of_stroke(found.unit),
        "design": names[found.design],
        "mapped": names[found.mapped],
        "design_rate": found.rates[found.design],
        "mapped_rate": found.rates[found.mapped],
        "torque_ratio": found.of_stroke("torque_ratio"),
        "opens": found.opens_stroke * 1,
        "kind": kind,
    }
    zone = found.tunnel.zone
    for name in ("start_time", "end_time") if found.progress.timed else ():
        table[name] = np.array([datetime.fromtimestamp(at, zone) for at in table[name].tolist()])
    texts = [text for _, text in _REACHES.values()]
    for y, row in enumerate(zip(*(table[name].tolist() for name in _REACHES), strict=True), 2):
        cells = {name: f"{letter}{y}" for name, letter in _LETTERS.items()}
        yield [
            Formula(text.format_map(cells), value) if text else value
            for text, value in zip(texts, row, strict=True)
        ]
