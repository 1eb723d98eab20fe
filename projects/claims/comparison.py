"""The ground as designed against the ground as mapped, and the days that the difference cost.

No predicted class enters any figure here.
"""

import math
from functools import cached_property
from typing import TypedDict

import numpy as np

from projects.claims import rates
from projects.columns import Columns, Floats, Mask, column, length, take
from projects.drive.calendar import DAY
from projects.errors import Refusal
from projects.ground import Ground
from projects.models import Cause, Tunnel
from projects.reports import reaches, time_use
from projects.reports.progress import Progress
from projects.reports.reaches import MEANS, WHOLE, Stretch
from projects.stops.causes import Tree
from projects.stops.ledger import NO_DATA, Ledger

NO_CLASS = "No class"
# Stops under these main causes may be the ground's doing, and so stay in the rate.
_NOT_UNRELATED = ("ground", "cutters", "unexplained")
_NOTHING = ("stroke", "design", "mapped", "metres", "days", "unrelated_days", "no_data_days")


class OfClass(time_use.Use):
    """All but `design_metres` are of the ground that was mapped as this class."""

    ground_class: str
    design_metres: float | None
    mapped_metres: float | None
    penetration: float | None
    thrust: float | None
    torque: float | None
    days: float | None
    metres_a_day: float | None
    contract_metres_a_day: float | None


class LostDays(TypedDict):
    """`ground`, `rate` and `stops` add up to `total`. A negative figure is a gain.

    They cover the `metres` that have both classes, and a rate for each. The rest is left out.
    """

    metres: float
    as_designed: float
    as_mapped: float
    taken: float | None
    ground: float
    rate: float | None
    stops: float | None
    total: float | None
    no_data: float | None
    metres_left_out: float
    days_left_out: float | None


class Advance(TypedDict):
    """The strokes whose torque ratio is within the band, outside it, or not known."""

    kind: str
    strokes: int
    metres: float | None


class Comparison:
    """Of the part of a stretch that has been bored. Made for one request."""

    def __init__(self, tunnel: Tunnel, stretch: Stretch = WHOLE) -> None:
        self.tunnel, self.stretch = tunnel, stretch
        self.progress, self.ground = Progress(tunnel), Ground(tunnel)
        self.names, self.rates = [*self.ground.classes, NO_CLASS], rates.by_class(self.ground)
        account = self.progress.account
        self.measured = bool(account and account.measured)
        if account and stretch[1:] != WHOLE[1:] and stretch.axis not in tunnel.columns:
            raise Refusal(f"This tunnel's logs have no {stretch.axis} to choose a stretch by.")
        self.strokes = reaches.strokes(account) if account else {}
        self.unit = "cycle" if "cycle" in self.strokes else "ring"
        #: A row for each reach of the stretch. Every other figure is a sum over these.
        self.reaches: Columns = dict.fromkeys(
            (*_NOTHING, *(f"{name}_{part}" for name in MEANS for part in ("sum", "count"))),
            np.empty(0),
        )
        self._uses = [time_use.UNKNOWN] * len(self.names)
        if account:
            every = reaches.cut(account, self.ground, stretch)
            self.reaches = take(every | self._time(every), every["inside"] > 0)
        self.design, self.mapped = (
            self.reaches[side].astype(int) % len(self.names) for side in ("design", "mapped")
        )

    def _time(self, every: Columns) -> Columns:
        """In days of work: the calendar's days off count for nothing, as in the programme."""
        progress, count = self.progress, length(every)
        if not progress.timed or progress.end <= progress.drive.start:
            return dict.fromkeys(_NOTHING[-3:], np.full(count, np.nan))
        starts = np.maximum.accumulate(every["start_time"])
        book = Ledger(
            self.tunnel, progress.drive, np.r_[starts, progress.end].clip(max=progress.end)
        )
        reach = starts.searchsorted(book.slices["start"], "right") - 1
        group = np.where(every["inside"], every["mapped"] % len(self.names), len(self.names))
        self._uses = time_use.use(book, group[reach].astype(int), len(self.names) + 1)[:-1]
        clock = progress.schedule.rest(progress.drive.start, progress.end).taken_out
        days = (clock(book.slices["end"]) - clock(book.slices["start"])) / DAY
        unrelated = [cause.pk for cause in unrelated_causes(book.tree)]
        return {
            "days": np.bincount(reach, days, count),
            "unrelated_days": np.bincount(reach, days * np.isin(book.kind, unrelated), count),
            "no_data_days": np.bincount(reach, days * (book.kind == NO_DATA), count),
        }

    @cached_property
    def metres(self) -> Floats:
        """A row for each designed class, and a column for each mapped one, as in `names`."""
        table = np.zeros((len(self.names),) * 2)
        np.add.at(table, (self.design, self.mapped), self.reaches["metres"])
        return table

    @cached_property
    def classes(self) -> list[OfClass]:
        """Every class of the labels. `NO_CLASS` follows, if the mapping leaves ground out."""
        found = [self._of_class(n) for n in range(len(self.names))]
        rest = found[-1]
        unmapped = (rest["mapped_metres"] or 0) >= 0.005 or rest["torque"] is not None
        undesigned = self.ground.has("design") and (rest["design_metres"] or 0) >= 0.005
        return found if unmapped or undesigned else found[:-1]

    def _of_class(self, n: int) -> OfClass:
        own = take(self.reaches, self.mapped == n)
        metres, days = float(self.metres[:, n].sum()), float(own["days"].sum())
        timed, designed = self.progress.timed, self.ground.has("design")
        penetration, thrust, torque = (
            _ratio(own[f"{name}_sum"].sum(), own[f"{name}_count"].sum()) for name in MEANS
        )
        return OfClass(
            ground_class=self.names[n],
            design_metres=float(self.metres[n].sum()) if self.measured and designed else None,
            mapped_metres=metres if self.measured else None,
            penetration=penetration,
            thrust=thrust,
            torque=torque,
            days=_known(days) if timed else None,
            metres_a_day=_ratio(metres, days) if self.measured else None,
            contract_metres_a_day=_known(self.rates[n]),
            **self._uses[n],
        )

    @cached_property
    def priced(self) -> Mask:
        """The reaches that have both classes, and a rate for each."""
        return np.asarray(np.isfinite(self.rates[self.design] + self.rates[self.mapped]))

    @cached_property
    def days(self) -> Columns:
        """Each reach's part of `lost_days`. NaN where it is left out."""
        metres, taken, stops = (
            np.where(self.priced, self.reaches[name], np.nan)
            for name in ("metres", "days", "unrelated_days")
        )
        designed, mapped = metres / self.rates[self.design], metres / self.rates[self.mapped]
        return {
            "as_designed": designed,
            "as_mapped": mapped,
            "taken": taken,
            "ground": mapped - designed,
            "rate": taken - stops - mapped,
            "stops": stops,
            "total": taken - designed,
        }

    @cached_property
    def lost_days(self) -> LostDays | None:
        if not (self.measured and self.priced.any()):
            return None
        counted, rest = take(self.reaches, self.priced), take(self.reaches, ~self.priced)
        sums = {name: float(each[self.priced].sum()) for name, each in self.days.items()}
        return LostDays(
            metres=float(counted["metres"].sum()),
            as_designed=sums["as_designed"],
            as_mapped=sums["as_mapped"],
            taken=_known(sums["taken"]),
            ground=sums["ground"],
            rate=_known(sums["rate"]),
            stops=_known(sums["stops"]),
            total=_known(sums["total"]),
            no_data=_known(counted["no_data_days"].sum()),
            metres_left_out=float(rest["metres"].sum()),
            days_left_out=_known(rest["days"].sum()) if self.progress.timed else None,
        )

    def of_stroke(self, name: str) -> Floats:
        """A figure of each reach's ring or cycle."""
        return np.r_[column(self.strokes, name), np.nan][self.reaches["stroke"].astype(int)]

    @cached_property
    def kinds(self) -> dict[str, Mask]:
        """The reaches of each kind of advance in ÖNORM B 2203-2. Empty without a band."""
        low, high = self.tunnel.regular_ratio_from, self.tunnel.regular_ratio_to
        if low is None or high is None:
            return {}
        ratio = self.of_stroke("torque_ratio")
        return {
            "regular": (ratio >= low) & (ratio <= high),
            "exceptional": (ratio < low) | (ratio > high),
            "unknown": np.isnan(ratio),
        }

    @cached_property
    def opens_stroke(self) -> Mask:
        """One reach of each stroke that has a reading within the stretch, to count strokes by."""
        stroke = self.reaches["stroke"]
        read = sum(self.reaches[f"{name}_count"] for name in MEANS)
        at = np.flatnonzero((stroke >= 0) & (read > 0))
        return np.isin(np.arange(len(stroke)), at[np.unique(stroke[at], return_index=True)[1]])

    @cached_property
    def advance(self) -> list[Advance]:
        return [
            Advance(
                kind=kind,
                strokes=int((own & self.opens_stroke).sum()),
                metres=float(self.reaches["metres"][own].sum()) if self.measured else None,
            )
            for kind, own in self.kinds.items()
        ]


def unrelated_causes(tree: Tree) -> list[Cause]:
    """Delays and the machine's downtime, but for what the ground may have caused."""
    delays = (Cause.CountsAs.DELAY, Cause.CountsAs.MACHINE)
    return [
        cause
        for cause in tree.by_id.values()
        if cause.counts_as in delays
        and not {cause.code, tree.top(cause).code}.intersection(_NOT_UNRELATED)
    ]


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole > 1e-9 else None
