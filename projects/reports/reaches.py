"""A drive cut into reaches, each in one ring or cycle, one designed class and one mapped class.

The cuts are at the labels' own borders, so a class's metres are those that its labels cover.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, length
from projects.drive.account import Account
from projects.drive.distance import STILL
from projects.drive.odometry import LINKS, legs
from projects.ground import Ground

MEANS = ("penetration", "thrust", "torque")


class Stretch(NamedTuple):
    """Between two chainages or times, or from one ring to another with both included."""

    axis: str = "chainage"
    start: float = -np.inf
    end: float = np.inf

    @classmethod
    def of(cls, axis: str, start: float | None = None, end: float | None = None) -> Stretch:
        ends = (-np.inf if start is None else start, np.inf if end is None else end)
        return cls(axis, min(ends), max(ends))


WHOLE = Stretch()


def strokes(account: Account) -> Columns:
    """The rings or, in a drive without, the cycles."""
    return account.rings if length(account.rings) else account.cycles


def cut(account: Account, ground: Ground, stretch: Stretch = WHOLE) -> Columns:
    """In drive order, with those outside the stretch too: see `inside`.

    `design` and `mapped` index `ground.classes`, and `stroke` indexes `strokes`. None is -1.
    """
    parts, owner = account.stretches, _owners(account)
    ends = _ends(account, owner)
    cuts = [np.arange(len(owner) + 1.0)]
    for axis, (start, end) in ends.items():
        spans = [(i.start, i.end) for i in ground.intervals if i.axis == axis]
        borders = np.reshape(spans + [stretch[1:]] * (axis == stretch.axis), (-1, 2))
        borders = borders + ([-0.5, 0.5] if axis == "ring" else 0)
        cuts.append(_crossings(start, end, np.unique(borders)))
    edges = np.unique(np.concatenate(cuts))
    leg, share = edges[:-1].astype(int), np.diff(edges)

    def at(axis: str, within: float) -> Floats:
        start, end = ends[axis]
        return np.asarray(start[leg] + (end - start)[leg] * (edges[:-1] - leg + within * share))

    places = {axis: at(axis, 0.5) for axis in ends}
    unlogged = (ends["ring"][1] > ends["ring"][0])[leg]
    places["ring"] = np.where(unlogged, places["ring"].round(), places["ring"])
    places["ground_class"] = parts["ground_class"][owner[leg]]
    where = places[stretch.axis]
    inside: Mask = (where >= stretch.start) & (where <= stretch.end)
    stroke: np.ndarray = _stroke_of(account)[owner[leg]]
    stroke[unlogged] = -1
    keys: dict[str, np.ndarray] = {
        "stroke": stroke,
        "design": ground.design(places),
        "mapped": ground.mapped(places),
        "inside": inside | (stretch[1:] == WHOLE[1:]),
    }
    marks = np.array(list(keys.values()), dtype=float)
    first = np.flatnonzero(np.r_[True, (marks[:, 1:] != marks[:, :-1]).any(axis=0)])
    last = np.r_[first[1:], len(leg)] - 1
    added = {"metres": account.distance.metres} | {
        name: legs(0, np.nan_to_num(parts[name]), length(parts))
        for name in (f"{mean}_{part}" for mean in MEANS for part in ("sum", "count"))
    }
    return {
        **dict(zip(keys, marks[:, first], strict=True)),
        **{f"start_{axis}": at(axis, 0)[first] for axis in ("time", "chainage")},
        **{f"end_{axis}": at(axis, 1)[last] for axis in ("time", "chainage")},
        **{name: np.add.reduceat(values[leg] * share, first) for name, values in added.items()},
    }


def _owners(account: Account) -> NDArray[np.intp]:
    """The stretch that each leg goes with. A stop between two goes with the one before it."""
    owner = np.arange(len(account.along)) // 2
    waits = np.diff(account.times, prepend=account.start) > 0
    stops = (waits & (account.distance.metres <= STILL))[LINKS]
    owner[LINKS] -= stops & ~np.isnan(account.stretches["boring_hours"])
    return owner


def _ends(account: Account, owner: NDArray[np.intp]) -> dict[str, tuple[Floats, Floats]]:
    """Where each leg starts and ends. Its rings differ only across those that the logs lack."""
    distance, rings = account.distance, account.numbering
    times = account.times if account.timed else np.full(len(owner), np.nan)
    missing = legs(np.where(rings.step > 1, rings.step - 1, 0), 0, len(rings.step))
    last = np.where(missing > 0, rings.ring.repeat(2) - 0.5, rings.ring[owner])
    return {
        "chainage": (distance.chainage - distance.direction * distance.metres, distance.chainage),
        "time": (np.r_[times[0], times[:-1]], times),
        "ring": (last - missing, last),
    }


def _crossings(start: Floats, end: Floats, borders: Floats) -> Floats:
    """Each border that lies within a leg, as that leg's number and the share of it before."""
    first = borders.searchsorted(np.minimum(start, end) + 1e-6)
    counts = (borders.searchsorted(np.maximum(start, end) - 1e-6) - first).clip(0)
    leg = np.arange(len(start)).repeat(counts)
    border = borders[np.arange(len(leg)) - (counts.cumsum() - counts - first)[leg]]
    return np.asarray(leg + (border - start[leg]) / (end - start)[leg])


def _stroke_of(account: Account) -> NDArray[np.intp]:
    if length(account.rings):
        return account.numbering.group
    begun = account.cycles["first_position"]
    return begun.searchsorted(account.stretches["first_position"], "right") - 1
