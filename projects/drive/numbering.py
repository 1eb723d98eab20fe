"""Which ring each stretch belongs to, through resets and leaps of the counter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, length, runs
from projects.drive import jumps
from projects.drive.jumps import Jump, Verdict
from projects.drive.screening import RING

# A counter that steps back by less than this is being corrected, and is not reset.
_RESET = 3


class Numbering(NamedTuple):
    """Each array has an entry for every stretch."""

    ring: Floats
    # Counts the resets, so that two rings with one number stay two.
    series: Floats
    # Numbers the distinct rings from 0, by series and number. It is -1 where there is none.
    group: NDArray[np.intp]
    # How many rings on from the stretch before. NaN where that is not known.
    step: Floats
    # Where the counter has jumped, and `step` is only taken to be 1.
    renumbered: Mask
    jumps: list[Jump]


def number(stretches: Columns, verdicts: Sequence[Verdict], in_ring_order: bool) -> Numbering:
    ring = stretches["ring"].copy()
    at = np.flatnonzero(~np.isnan(ring))
    if not in_ring_order:
        wrong = _wrong(ring[at], _reach(stretches, at))
        # Such a stretch is in the ring of the last sound one before it, or else of the first.
        sound = at[~wrong]
        ring[at[wrong]] = ring[sound.take(sound.searchsorted(at[wrong]) - 1, mode="clip")]
    steps = np.diff(ring[at])
    leaps = _leaps(steps, np.inf if in_ring_order else _reach(stretches, at))
    ends = stretches["first_position"][at[1:]]
    leaps, confirmed = jumps.ruled(leaps, np.abs(steps) > RING.step, ends, verdicts)
    series, step = np.zeros(length(stretches)), np.full(length(stretches), np.nan)
    series[at[1:]] = leaps & (steps < 0)
    series = 1 + series.cumsum()
    # Steps are from the highest ring so far, so that one visited twice is counted once.
    level = np.maximum.accumulate(np.where(leaps, 1, steps).cumsum().clip(0))
    step[at[1:]] = np.diff(level, prepend=0)
    group = np.full(length(stretches), -1)
    group[at] = np.unique(series[at] * 1e7 + ring[at], return_inverse=True)[1]
    listed = [
        Jump(
            "ring",
            *(float(stretches["last_position"][at[n]]), float(ends[n])),
            *(float(ring[at[n]]), float(ring[at[n + 1]])),
            counted=not leaps[n],
            confirmed=bool(confirmed[n]),
        )
        for n in np.flatnonzero(leaps | confirmed)
    ]
    return Numbering(
        ring, series, group, step, np.isin(np.arange(len(ring)), at[1:][leaps]), listed
    )


def _reach(stretches: Columns, at: NDArray[np.intp]) -> Floats:
    seconds = stretches["start_time"][at[1:]] - stretches["end_time"][at[:-1]]
    return np.where(np.isnan(seconds), RING.untimed, seconds * RING.rate)


def _leaps(steps: Floats, reach: Floats | float) -> NDArray[np.bool_]:
    return (steps <= -_RESET) | (steps > _RESET + reach)


def _wrong(ring: Floats, reach: Floats) -> NDArray[np.bool_]:
    """Where the counter leapt and came back, or stuck at a number far from the rest at an end."""
    steps = np.diff(ring)
    leaps = np.flatnonzero(np.abs(steps) >= _RESET)
    wrong = jumps.excursions(ring, leaps, np.full(len(steps), RING.untimed), slack=1)
    for start, end in runs(wrong).tolist():
        # A counter that was reset, and went on counting, can come back across a gap.
        if np.ptp(ring[start:end]) > 0 and 0 < steps[end - 1] <= _RESET + reach[end - 1]:
            wrong[start:end] = False
    at = np.flatnonzero(~wrong)
    leaps = np.flatnonzero(
        _leaps(np.diff(ring[at]), np.add.reduceat(reach, at[:-1]) if len(at) > 1 else 0)
    )
    if len(leaps):
        head, tail = at[: leaps[0] + 1], at[leaps[-1] + 1 :]
        rises = ring[tail[0]] > ring[at[leaps[-1]]]
        # A counter that has just been reset also shows one number, but a lower one.
        wrong[tail] = rises and np.ptp(ring[tail]) == 0 and np.ptp(ring[at[: -len(tail)]]) > 0
        wrong[head] = np.ptp(ring[head]) == 0 and np.ptp(ring[at[len(head) :]]) > 0
    return wrong
