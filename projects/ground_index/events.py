"""Whether the warning of weak ground was on for the collapses and other events on record."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, TypedDict

import numpy as np

from projects.columns import Columns

if TYPE_CHECKING:
    from projects.models import GroundEvent

LEAD_METRES = 10
Verdict = Literal["early", "caught", "missed", "not_logged"]


class Checked(TypedDict):
    id: int
    kind: str
    start: float
    end: float
    remark: str
    verdict: Verdict  # "early" is caught before its first metre


def checked(rows: Columns, events: Iterable[GroundEvent]) -> list[Checked]:
    """`rows` are those of a `GroundIndex`."""
    return [
        Checked(
            id=event.pk,
            kind=event.kind,
            start=event.start,
            end=event.end,
            remark=event.remark,
            verdict=verdict(rows, event.start, event.end),
        )
        for event in events
    ]


def verdict(rows: Columns, start: float, end: float) -> Verdict:
    """An event is caught if a warning is on within it, or in the `LEAD_METRES` before it."""
    known = rows["end_chainage"][~np.isnan(rows["end_chainage"])]
    sense = -1 if np.sign(np.diff(known)).sum() < 0 else 1
    first, last = sorted([sense * start, sense * end])
    entered, left = sense * rows["start_chainage"], sense * rows["end_chainage"]
    near = (left >= first - LEAD_METRES) & (entered <= last)
    warned = near & (rows["warning"] == 1)
    if (warned & (left < first)).any():
        return "early"
    return "caught" if warned.any() else "missed" if near.any() else "not_logged"
