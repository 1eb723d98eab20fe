"""The metres of each leg of a drive by the machine's own count: stroke, rings or advance speed.

A drive of n stretches has 2n legs: leg 2k is the link that leads to stretch k, which takes time
only across a gap, and leg 2k + 1 is stretch k itself.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, length
from projects.drive.numbering import Numbering

LINKS, STRETCHES = slice(0, None, 2), slice(1, None, 2)
# A ring with a gap that is shorter than this share of the usual was bored partly in the gap.
_WHOLE = 0.85
_LONGEST_STROKE = 5


class Source(IntEnum):
    NONE = 0
    CHAINAGE = 1
    STROKE = 2
    RINGS = 3
    SPEED = 4


class Odometry(NamedTuple):
    metres: Floats
    source: NDArray[np.int8]
    ring_length: float  # as given, or else the usual one; NaN if neither is known


def legs(links: Floats | Mask | float, stretches: Floats | Mask | float, count: int) -> Floats:
    both = np.empty(2 * count)
    both[LINKS], both[STRETCHES] = links, stretches
    return both


def link_seconds(stretches: Columns) -> Floats:
    """0 where the rows follow on, and NaN where they have no time."""
    return np.r_[0, stretches["start_time"][1:] - stretches["until"][:-1]]


def measure(stretches: Columns, rings: Numbering, ring_length: float | None) -> Odometry:
    pushed, pushed_by = _pushes(stretches, rings)
    count = length(stretches)
    metres, source = legs(0, pushed, count), legs(0, pushed_by, count).astype(np.int8)
    if not (in_ring := rings.group >= 0).any():
        return Odometry(metres, source, ring_length or np.nan)
    group = rings.group[in_ring]
    measured = np.bincount(group, metres[STRETCHES][in_ring])
    # The logs may begin and end partway through a ring.
    inner = np.ones(len(measured), bool)
    inner[group[[0, -1]]] = False
    known = measured[inner & (measured > 0)]
    usual = ring_length or (float(np.median(known)) if len(known) >= 3 else np.nan)
    cut_short = np.zeros(len(measured), bool)
    if not np.isnan(usual):
        metres[LINKS] = (np.nan_to_num(rings.step) - 1).clip(0) * usual
        for ring in np.flatnonzero(inner & (measured < _WHOLE * usual) & measured.any()).tolist():
            if (link := _gap_of(stretches, rings, ring)) is not None:
                metres[2 * link] += usual - measured[ring]
                cut_short[ring] = True
        source[LINKS] = np.where(metres[LINKS] > 0, Source.RINGS, Source.NONE)
    if ring_length:
        partly = cut_short | (~inner & (measured < ring_length) & measured.any())
        _fit_to_rings(metres, source, stretches, rings, ~partly, ring_length)
    return Odometry(metres, source, usual)


def _pushes(stretches: Columns, rings: Numbering) -> tuple[Floats, Floats]:
    """By stroke in each cycle where the jacks moved, and about as far as their speed says."""
    cycle = stretches["cycles"].cumsum().astype(np.intp)
    stroke, speed = (np.nan_to_num(stretches[name]) for name in ("by_stroke", "by_speed"))
    stroked, pushed = np.bincount(cycle, stroke), np.bincount(cycle, speed)
    sound = ((stroked > 0) & ((pushed == 0) | (stroked < 2 * pushed)) & (2 * stroked > pushed))[
        cycle
    ]
    metres = np.where(sound, stroke, speed)
    source = np.where(sound, Source.STROKE, Source.SPEED) * (metres != 0)
    # In a table of rings, a ring's stroke is its advance.
    rows = np.bincount(rings.group + 1, stretches["rows"], minlength=1)
    if len(rows) > 1 and np.median(rows[1:]) == 1:
        metres = np.nan_to_num(stretches["end_stroke"]).clip(0, _LONGEST_STROKE)
        source = Source.STROKE * (metres > 0)
    return metres, source * 1.0


def _gap_of(stretches: Columns, rings: Numbering, ring: int) -> int | None:
    """The link in which the rest of a short ring was most likely bored."""
    # A table of rings has a gap after each, and none of them is cut short.
    at = np.flatnonzero((rings.group == ring) & ~np.isnan(stretches["boring_hours"]))
    links = np.union1d(at, at + 1).clip(1, length(stretches) - 1)
    seconds = stretches["start_time"][links] - stretches["until"][links - 1]
    if not (seconds > 0).any():
        return None
    # One in which other rings went unlogged too, or else one within the ring, and the longest.
    order = np.lexsort((seconds, rings.step[links] == 0, rings.step[links] > 1, seconds > 0))
    return int(links[order[-1]])


def _fit_to_rings(
    metres: Floats,
    source: NDArray[np.int8],
    stretches: Columns,
    rings: Numbering,
    whole: Mask,
    ring_length: float,
) -> None:
    """A ring that no stroke has measured is as long as the site says. Changes the first two."""
    at = np.flatnonzero(rings.group >= 0)
    group, leg = rings.group[at], 2 * at + 1
    stroked = np.bincount(group, source[leg] == Source.STROKE) > 0
    fitted = (~stroked & whole)[group]
    # A ring is spread over its stretches by advance, or else by boring rows, or else by rows.
    share = metres[leg]
    for name in ("boring_rows", "rows"):
        share = np.where(np.bincount(group, share)[group] > 0, share, stretches[name][at])
    share = share / np.bincount(group, share)[group]
    metres[leg[fitted]] = ring_length * share[fitted]
    source[leg[fitted & (share > 0)]] = Source.RINGS
