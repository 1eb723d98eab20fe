"""The account of a drive's metres and minutes: a pure function of its stretches and settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from projects.columns import Columns, Floats, length, take
from projects.drive import distance, numbering, stretches, timeline
from projects.drive.calendar import DAY, Calendar
from projects.drive.distance import STILL
from projects.drive.indices import Specification
from projects.drive.jumps import Jump, Verdict
from projects.drive.odometry import LINKS, STRETCHES, legs
from projects.drive.screening import CHAINAGE
from projects.drive.timeline import Activity

# A gap of this many whole working days takes all its metres in those days.
_DAYS_OF_A_LONG_GAP = 2


@dataclass(frozen=True)
class Site:
    """What was typed."""

    calendar: Calendar
    machine: Specification = Specification()
    # The column that orders the rows: time, chainage, ring or row.
    ordered_by: str = "time"
    grips: bool = False
    ring_length: float | None = None
    verdicts: Sequence[Verdict] = ()


class Account:
    """Of one stretch or more. Times are seconds since 1970, and metres from the first row."""

    def __init__(self, parts: Columns, site: Site) -> None:
        self.stretches, self.site = parts, site
        self.timed = site.ordered_by == "time"
        self.numbering = numbering.number(parts, site.verdicts, site.ordered_by == "ring")
        self.distance = distance.reconcile(
            parts, self.numbering, site.ring_length, site.verdicts, site.ordered_by == "chainage"
        )
        self.along = self.distance.metres.cumsum()
        self.measured = bool(self.distance.source.any() or np.isfinite(self.distance.chainage[0]))
        self.times = timeline.leg_times(parts)
        self.start, self.end = self.times[[0, -1]].tolist()

    @property
    def jumps(self) -> list[Jump]:
        return sorted([*self.numbering.jumps, *self.distance.jumps], key=lambda jump: jump.end)

    @cached_property
    def places(self) -> Columns:
        """The middle of each stretch, as a row that `Ground` can label."""
        parts = self.stretches
        middle = {
            name: (parts[f"start_{name}"] + parts[f"end_{name}"]) / 2
            for name in ("time", "chainage")
        }
        return middle | {"ring": self.numbering.ring, "ground_class": parts["ground_class"]}

    @cached_property
    def spans(self) -> Columns:
        return timeline.spans(self.stretches, self.numbering, self.distance, self.site.grips)

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """Times and metres. A long gap's metres leave the days that have rows as logged."""
        calendar, times, along = self.site.calendar, self.times, self.along
        long = (np.diff(times) > _DAYS_OF_A_LONG_GAP * DAY) & (np.diff(along) > 0)
        at, knots = [], []
        for leg in np.flatnonzero(long & (np.arange(len(long)) % 2 == 1)).tolist():
            first, last = calendar.whole_days(times[leg], times[leg + 1])
            if last - first > (_DAYS_OF_A_LONG_GAP - 0.5) * DAY:
                at += [leg + 1] * 2
                knots += [(first, along[leg]), (last, along[leg + 1])]
        more = np.array(knots).reshape(-1, 2)
        return np.insert(times, at, more[:, 0]), np.insert(along, at, more[:, 1])

    def metres_before(self, moments: Floats) -> Floats:
        return _before(*self.curve, moments)

    def unlogged_before(self, moments: Floats) -> Floats:
        """The part of `metres_before` that was bored across gaps."""
        logged = legs(0, self.distance.metres[STRETCHES], length(self.stretches))
        # The metres between the rows of a table of rings are logged ones.
        sparse = np.isnan(self.stretches["boring_hours"]) & ~(self.numbering.step > 1)
        logged[LINKS] = np.where(sparse, self.distance.metres[LINKS], 0)
        if sparse.all():
            return np.zeros(len(moments))
        return (self.metres_before(moments) - _before(self.times, logged.cumsum(), moments)).clip(0)

    def sum_before(self, name: str, moments: Floats) -> Floats:
        """Of one of the stretches' added figures. NaN if the logs do not give it."""
        values = self.stretches[name]
        if np.isnan(values).all():
            return np.full(len(moments), np.nan)
        return _before(self.times, legs(0, np.nan_to_num(values), len(values)).cumsum(), moments)

    @cached_property
    def rings(self) -> Columns:
        """A row for each ring, in order of `series` and number."""
        rings = self.numbering
        # Whole rings that the logs lack are in no row.
        own_link = ~(rings.step > 1)
        parts = self._with_links(own_link) | {"ring": rings.ring}
        at = np.flatnonzero(rings.group >= 0)
        at = at[rings.group[at].argsort(kind="stable")]
        first = at[np.diff(rings.group[at], prepend=-1) != 0]
        return self._totals(take(parts, at), rings.group[at]) | {"series": rings.series[first]}

    @cached_property
    def cycles(self) -> Columns:
        """A row for each cycle, with the stop that follows it, up to any time with no data."""
        parts = self.stretches
        opens = parts["cycles"] > 0
        number, links = opens.cumsum(), self.distance.metres[LINKS]
        # The rows after such a gap lead up to the next cycle.
        cuts = ~opens & (links > STILL) & self.timed
        early = np.maximum.accumulate(np.where(cuts, number, -1)) == number
        number = np.where(early, number + 1, number).clip(1)
        whole_cycle = np.isnan(parts["boring_hours"]) & (links <= CHAINAGE.step)
        whole_cycle &= ~(self.numbering.step > 1)
        parts = self._with_links(whole_cycle | (links <= STILL)) | {"ring": self.numbering.ring}
        kept = number <= opens.sum()
        totals = self._totals(take(parts, kept), number[kept])
        return totals | {"cycle": np.arange(1.0, length(totals) + 1)}

    @property
    def unit(self) -> str:
        """What the drive is told in: "ring", or else "cycle"."""
        return "ring" if length(self.rings) > 1 else "cycle"

    @cached_property
    def units(self) -> Columns:
        """Those, in drive order."""
        table = self.rings if self.unit == "ring" else self.cycles
        return take(table, table["first_position"].argsort(kind="stable"))

    def _with_links(self, wanted: np.ndarray) -> Columns:
        """The stretches with their metres, and with the gaps that were stops."""
        parts, metres, chainage = self.stretches, self.distance.metres, self.distance.chainage
        linked: Floats = wanted * metres[LINKS]
        linked += metres[STRETCHES]
        figures: Columns = {
            "metres": linked if self.measured else np.full(len(linked), np.nan),
            "start_chainage": chainage[LINKS],
            "end_chainage": chainage[STRETCHES],
        }
        if self.timed and length(spans := self.spans):
            span = spans["start"].searchsorted(parts["until"], "right") - 1
            stopped = spans["activity"][span] >= Activity.PAUSE
            following = np.r_[parts["start_time"][1:] - parts["until"][:-1], 0] / 3600
            figures["stopped_hours"] = parts["stopped_hours"] + stopped * following
        return parts | figures

    def _totals(self, parts: Columns, group: np.ndarray) -> Columns:
        return stretches.describe(stretches.add_up(parts, group), self.site.machine)


def _before(times: Floats, totals: Floats, moments: Floats) -> Floats:
    """A running total just before each moment, so a leap at a border is in the later period."""
    after = times.searchsorted(moments).clip(1, len(times) - 1)
    start, end = times[after - 1], times[after]
    share = np.divide(moments - start, end - start, out=(moments > end) * 1.0, where=end > start)
    return np.asarray(totals[after - 1] + share.clip(0, 1) * (totals[after] - totals[after - 1]))
