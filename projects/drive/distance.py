"""One curve of position along the drive, which every figure of distance reads.

The machine's own count gives the curve its shape, and the chainage pins it wherever that can be
believed: not where it is frozen, has leapt away for a while, or has been re-based.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, length
from projects.drive import jumps, odometry
from projects.drive.jumps import Jump, Verdict
from projects.drive.numbering import Numbering
from projects.drive.odometry import LINKS, STRETCHES, Odometry, Source, legs
from projects.drive.screening import CHAINAGE

# A machine that has moved less than this, in metres, has stood still.
STILL = 0.3
# How far the chainage may be from the stroke: in metres, and as a share of the stroke.
_NEAR_STROKE, _SHARE_OF_STROKE = 0.15, 0.25
_STALE, _LONGEST_RING = 0.04, 3.0
Indices = NDArray[np.intp]


class Distance(NamedTuple):
    """Each array has an entry for every leg: see `odometry`. Places are those at a leg's end."""

    metres: Floats
    source: NDArray[np.int8]
    # As the site counted at that time. NaN if the logs have none.
    chainage: Floats
    # 1 if the chainage rises, and -1 if it falls.
    direction: int
    ring_length: float
    # The legs for which the chainage or the rings show whether the machine moved.
    witnessed: Mask
    jumps: list[Jump]


def reconcile(
    stretches: Columns,
    rings: Numbering,
    ring_length: float | None,
    verdicts: Sequence[Verdict],
    in_chainage_order: bool,
) -> Distance:
    own = odometry.measure(stretches, rings, ring_length)
    count = length(stretches)
    counting = np.nansum(rings.step) > 0
    witnessed = legs(counting & ~np.isnan(rings.step), False, count) > 0
    survey = _Survey(stretches, rings, own, in_chainage_order)
    if not len(survey.pins):
        return Distance(
            own.metres, own.source, np.full(2 * count, np.nan), 1, own.ring_length, witnessed, []
        )
    survey.drop_frozen()
    survey.drop_strays()
    listed = survey.find_jumps(verdicts)
    metres, source = survey.spread()
    witnessed[survey.pins[0] + 1 : survey.pins[-1] + 1] = True
    along = np.maximum.accumulate(metres.cumsum().clip(0))
    pin = survey.pins.take(survey.pins.searchsorted(np.arange(2 * count), "right") - 1, mode="clip")
    chainage = survey.readings[pin] + survey.direction * (along - along[pin])
    return Distance(
        np.diff(along, prepend=0),
        source,
        chainage,
        survey.direction,
        own.ring_length,
        witnessed,
        listed,
    )


class _Survey:
    """The readings of chainage that pin the curve. `pins` are the legs at whose ends they lie."""

    def __init__(self, stretches: Columns, rings: Numbering, own: Odometry, in_order: bool) -> None:
        self._stretches, self._own, self._count = stretches, own, length(stretches)
        self.readings = _readings(stretches, own)
        self.pins = np.flatnonzero(~np.isnan(self.readings))
        self._counted = own.metres.cumsum()
        votes = np.diff(self.readings[self.pins]).clip(-2, 2)
        self.direction = -1 if votes.sum() < 0 else 1
        self._seconds = (
            np.nan_to_num(odometry.link_seconds(stretches), nan=np.inf) * stretches["gap"]
        )
        untimed = np.inf if in_order else CHAINAGE.untimed
        reach = np.where(np.isinf(self._seconds), untimed, self._seconds * CHAINAGE.rate)
        if np.nansum(rings.step) > 0 and not in_order:
            reach = np.fmin(
                reach, np.where(rings.renumbered, np.inf, (rings.step + 1) * _LONGEST_RING)
            )
        self._reach = legs(reach.clip(max=1e7), 0, self._count)
        # Within a stretch the chainage has made no leap, so there it is its own witness.
        crept = legs(
            0,
            np.nan_to_num(np.abs(stretches["end_chainage"] - stretches["start_chainage"])),
            self._count,
        )
        self._stroked = (own.source == Source.STROKE) * own.metres
        self._slack = np.where(
            self._stroked != 0, _SHARE_OF_STROKE * self._stroked, own.metres + crept
        )
        self._not_bored = np.zeros(2 * self._count)

    def between(self, values: Floats | Mask) -> Floats:
        """The sum over the legs from each pin to the next."""
        return np.diff(values.cumsum()[self.pins]).astype(float)

    @property
    def offsets(self) -> Floats:
        """How far each pin is ahead of the machine's own count."""
        surveyed = self.direction * self.readings - self._not_bored.cumsum()
        return np.asarray((surveyed - self._counted)[self.pins])

    def _impossible(self) -> Mask:
        """The steps between pins that neither the logged boring nor the gaps can explain."""
        by_stroke = self.between(self._stroked) > STILL
        slack = self.between(self._slack) + np.where(by_stroke, _NEAR_STROKE, CHAINAGE.step)
        steps = np.diff(self.offsets)
        return (steps < -slack) | (steps > slack + self.between(self._reach))

    def drop_frozen(self) -> None:
        changes = np.r_[True, np.abs(np.diff(self.readings[self.pins])) > 1e-6]
        since = self.pins[changes][changes.cumsum() - 1]
        frozen = self._counted[self.pins] - self._counted[since] >= STILL
        # A reading that had been following the machine may have frozen partway through a push.
        run = changes.cumsum() - 1
        freezes = np.bincount(run, frozen) > 0
        frozen |= (freezes & np.r_[False, ~freezes[:-1]] & (np.arange(len(freezes)) > 1))[run]
        self.pins = self.pins[~frozen]

    def drop_strays(self) -> None:
        """Readings that come back later, and those between two jumps that never move."""
        if self._stroked.any():
            # The strokes show even a reading that was stale for a few minutes.
            steps = np.diff(self.offsets)
            stale = np.flatnonzero(np.abs(steps) > _STALE)
            self.pins = self.pins[~jumps.excursions(self.offsets, stale, 0 * steps, _STALE)]
        large = np.abs(np.diff(self.offsets)) > STILL
        reach = self.between(self._reach + self._slack)
        self.pins = self.pins[~jumps.excursions(self.offsets, np.flatnonzero(large), reach, STILL)]
        impossible = self._impossible()
        far = np.abs(np.diff(self.readings[self.pins])) > CHAINAGE.step
        starts = np.flatnonzero(np.r_[True, impossible & far])
        readings = self.readings[self.pins]
        moves = np.maximum.reduceat(readings, starts) - np.minimum.reduceat(readings, starts) > 0.01
        if moves.any():
            self.pins = self.pins[np.repeat(moves, np.diff(starts, append=len(readings)))]

    def find_jumps(self, verdicts: Sequence[Verdict]) -> list[Jump]:
        """What no boring explains is left out from here on. Returns the large ones."""
        self._trust_strokes_beside_gaps()
        steps, impossible = np.diff(self.offsets), self._impossible()
        positions = legs(
            self._stretches["first_position"], self._stretches["last_position"], self._count
        )
        ends, notable = positions[self.pins[1:]], np.abs(steps) > CHAINAGE.step
        impossible, confirmed = jumps.ruled(impossible, notable, ends, verdicts)
        self._not_bored[self.pins[1:]] = impossible * steps
        return [
            Jump(
                "chainage",
                start=float(positions[self.pins[n]]),
                end=float(ends[n]),
                before=float(self.readings[self.pins[n]]),
                after=float(self.readings[self.pins[n + 1]]),
                counted=not impossible[n],
                confirmed=bool(confirmed[n]),
            )
            for n in np.flatnonzero(notable & (impossible | confirmed))
        ]

    def _crosses_a_gap(self) -> Mask:
        """The steps between pins in which the machine moved, unlogged."""
        gaps = self.between(legs(self._seconds > 0, False, self._count)) > 0
        slack = STILL + self.between(
            _SHARE_OF_STROKE * legs(0, self._own.metres[STRETCHES], self._count)
        )
        return gaps & (
            np.diff(self.offsets) + self.between(legs(self._own.metres[LINKS], 0, self._count))
            > slack
        )

    def _trust_strokes_beside_gaps(self) -> None:
        """The gap takes up any difference, so such a push keeps the length of its stroke."""
        unlogged = self._crosses_a_gap() & ~self._impossible()
        stroked = ~unlogged & (self.between(self._stroked) > 0)
        ends = np.r_[False, stroked] & np.r_[unlogged, False]
        starts = np.r_[False, unlogged] & np.r_[stroked & ~ends[1:], False]
        self.pins = self.pins[~(ends | starts)]

    def spread(self) -> tuple[Floats, NDArray[np.int8]]:
        """Each leg's metres and their source, with the difference at every pin shared out."""
        own, stretches = self._own, self._stretches
        # A few centimetres that show while the machine stands belong to the push before.
        idle = (self.between(own.metres) == 0) & (np.abs(np.diff(self.offsets)) <= STILL)
        if self._counted[-1] > 0:
            self.pins = self.pins[
                ~(np.r_[idle, False] & (self._counted[self.pins] > self._counted[self.pins[0]]))
            ]
        steps, unlogged = np.diff(self.offsets), self._crosses_a_gap()
        leg = np.arange(self.pins[0] + 1, self.pins[-1] + 1)
        step = self.pins.searchsorted(leg) - 1
        gaps = legs(self._seconds.clip(max=1e9), 0, self._count)
        time = gaps + legs(
            0, np.nan_to_num(stretches["until"] - stretches["start_time"]), self._count
        )
        share = np.where(unlogged[step], gaps[leg], own.metres[leg].clip(0))
        for otherwise in (time[leg], np.ones(len(leg))):
            share = np.where(np.bincount(step, share)[step] > 0, share, otherwise)
        share = share / np.bincount(step, share)[step]
        metres, source = own.metres.copy(), own.source.copy()
        metres[leg] += steps[step] * share
        pinned = (share > 0) & (self._not_bored[self.pins[1:]] == 0)[step]
        source[leg[pinned]] = Source.CHAINAGE
        return metres, source


def _readings(stretches: Columns, own: Odometry) -> Floats:
    """The chainage at the end of each leg, where the machine's own count may need setting right."""
    start, end = stretches["start_chainage"], stretches["end_chainage"]
    pushing, gap = stretches["pushing"] > 0, stretches["gap"] > 0
    leaps = np.abs(start - np.r_[np.nan, end[:-1]]) > CHAINAGE.step
    breaks = gap | leaps | np.r_[True, np.isnan(end[:-1])]
    breaks_after = np.r_[breaks[1:], True]
    goes_on = np.r_[pushing[1:] & (stretches["cycles"][1:] == 0), False]
    uncounted = own.metres[STRETCHES] == 0
    wanted = breaks_after | uncounted | (~goes_on & np.r_[pushing[1:], True])
    # In a table of rings, a row's chainage is that at the end of its stroke.
    whole_ring = (stretches["rows"] == 1) & ~uncounted & breaks & breaks_after
    return legs(
        np.where(breaks & ~whole_ring, start, np.nan), np.where(wanted, end, np.nan), len(start)
    )
