"""What the metres rest on: each source and where it was used, and where the sources disagree."""

from typing import TypedDict

import numpy as np

from projects.columns import Floats, Mask, as_records, known_sums, take
from projects.drive import stretches, summaries
from projects.drive.account import Account
from projects.drive.odometry import Source, legs
from projects.models import Order, Tunnel

SOURCES = {
    "chainage": "Chainage",
    "stroke": "Stroke",
    "rings": "Rings and their length",
    "speed": "Advance speed",
}
# Two sources agree on a cycle within so many metres, and this share of the longer.
_MARGIN, _SHARE = 0.15, 0.25
_FEWEST_ROWS = 8


class Part(TypedDict):
    """`start` and `end` are on the tunnel's axis, as are all places here."""

    start: float
    end: float
    source: str
    metres: float


class Disagreement(TypedDict):
    """Cycles that follow one another, with their metres by each source and as counted."""

    start: float
    end: float
    cycles: int
    chainage: float | None
    stroke: float | None
    speed: float | None
    metres: float | None


class Jump(TypedDict):
    place: float
    column: str
    before: float
    after: float
    counted: bool
    confirmed: bool


class SetAside(TypedDict):
    start: float
    end: float
    rows: int
    # What its neighbours contradict, or `editor`, or the column that no TBM can read so.
    reason: str
    whole_rows: bool


class Basis(TypedDict):
    axis: str
    metres_by_source: dict[str, float]
    parts: list[Part]
    disagreements: list[Disagreement]
    jumps: list[Jump]
    set_aside: list[SetAside]


def basis(tunnel: Tunnel) -> Basis:
    account, sign = summaries.account(tunnel), -1 if tunnel.order == Order.FALLING_CHAINAGE else 1
    parts = _parts(account, sign) if account else []
    totals = {name: sum(p["metres"] for p in parts if p["source"] == name) for name in SOURCES}
    return Basis(
        axis=tunnel.axis,
        metres_by_source={name: metres for name, metres in totals.items() if metres},
        parts=parts,
        disagreements=_disagreements(account, sign) if account else [],
        jumps=[
            Jump(
                place=sign * jump.end,
                column=jump.column,
                before=jump.before,
                after=jump.after,
                counted=jump.counted,
                confirmed=jump.confirmed,
            )
            for jump in (account.jumps if account else [])
        ],
        set_aside=[
            SetAside(start=sign * first, end=sign * last, rows=rows, reason=why, whole_rows=whole)
            for first, last, rows, why, whole in summaries.set_aside(tunnel)
        ],
    )


def _parts(account: Account, sign: int) -> list[Part]:
    parts, distance = account.stretches, account.distance
    ends = sign * legs(parts["first_position"], parts["last_position"], len(parts["rows"]))
    at = np.flatnonzero((distance.metres != 0) & (distance.source > 0))
    runs = np.split(at, np.flatnonzero(np.diff(distance.source[at])) + 1) if len(at) else []
    return [
        Part(
            start=float(ends[max(int(run[0]) - 1, 0)]),
            end=float(ends[run[-1]]),
            source=Source(distance.source[run[0]]).name.lower(),
            metres=float(distance.metres[run].sum()),
        )
        for run in runs
    ]


def _disagreements(account: Account, sign: int) -> list[Disagreement]:
    parts, pushing = account.stretches, account.stretches["pushing"] > 0
    names = ("rows", "by_stroke", "by_speed", "first_position", "last_position")
    # A cycle's chainage may show only once the machine stands.
    follows = np.r_[(parts["gap"][1:] == 0) & ~pushing[1:], False]
    end = np.where(follows, np.roll(parts["end_chainage"], -1), parts["end_chainage"])
    own = {name: parts[name] for name in (*names, "start_chainage")}
    own |= {"end_chainage": end, "metres": account.distance.metres[1::2]}
    cycles = stretches.add_up(
        {n: v[pushing] for n, v in own.items()}, parts["cycles"].cumsum()[pushing]
    )
    chainage = np.abs(cycles["end_chainage"] - cycles["start_chainage"])
    each = np.array([chainage, cycles["by_stroke"], cycles["by_speed"], cycles["metres"]])
    at = np.flatnonzero(_disagree(each[:3]) & (cycles["rows"] >= _FEWEST_ROWS))
    if not len(at):
        return []
    starts = np.flatnonzero(np.diff(at, prepend=-2) > 1)
    ends = np.r_[starts[1:], len(at)] - 1
    sums = np.array([known_sums(row[at], starts) for row in each])
    found = {
        "start": sign * cycles["first_position"][at[starts]],
        "end": sign * cycles["last_position"][at[ends]],
        "cycles": ends - starts + 1,
        **dict(zip(("chainage", "stroke", "speed", "metres"), sums, strict=True)),
    }
    # A chainage that sticks and then catches up has missed nothing.
    return as_records(take(found, _disagree(sums[:3])))


def _disagree(metres: Floats) -> Mask:
    """Of the sources, along the first axis."""
    most, least = np.fmax.reduce(metres), np.fmin.reduce(metres)
    return np.asarray(most - least > _MARGIN + _SHARE * most)
