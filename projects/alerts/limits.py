"""The limits that a tunnel is watched against, and the rows that are outside each."""

from functools import cached_property

import numpy as np

from projects.columns import Columns, Floats, Mask, column, known_sums, length
from projects.drive.indices import NEAR_LIMIT
from projects.errors import Refusal
from projects.formulas.columns import Formulas
from projects.ground import NO_LABEL, Ground
from projects.ground_index.resistance import LEAST_DROP
from projects.logs.store import POSITION
from projects.models import Alert, Figure, Level, Threshold, Tunnel
from projects.reading.channels import LABELLED_BY, kind_of
from projects.reading.labels.classes import classify
from projects.scans import ring_figures
from projects.scans.block import Block
from projects.scans.kept import Scan, key_of

MOST_LIMITS = 500
_SCOPE = ("first_ring", "last_ring", "from_chainage", "to_chainage", "ground_class")
_MEANING = ("column", "above", "below", "while_boring", "figure", *_SCOPE)
# `opens` is 0 for the rest of a run of rows that the end of a ring or a chunk has cut.
PIECES = ("opens", "first", "last", "start", "end", "ring", "chainage", "seconds", "rows", "worst")


class Limit:
    """A threshold, or the machine's own limit, as it applies to the tunnel's columns today."""

    def __init__(self, typed: Threshold, watch: Watch) -> None:
        self.typed, self.watch = typed, watch
        self.kind = Alert.Kind.THRESHOLD if typed.pk else Alert.Kind.NEAR_LIMIT
        self.cause = str(typed.pk or "")
        # One that was set before the first row may name a header.
        self.column = typed.column = watch.tunnel.column_called(typed.column) or typed.column
        self.above, self.below = np.array([typed.above, typed.below], dtype=float).tolist()

    def excess(self, values: Floats) -> Floats:
        return np.fmax(values - self.above, self.below - values)

    def levels(self, worst: Floats) -> Mask:
        """True where it is red. Torque is amber near the machine's limit, and red past it."""
        if self.kind == Alert.Kind.NEAR_LIMIT:
            return worst > self.above / NEAR_LIMIT
        return np.full(len(worst), self.typed.level == Level.RED)

    def applies(self, places: Columns) -> Mask:
        typed, inside = self.typed, np.ones(length(places), bool)
        for name, first, last in (
            ("ring", typed.first_ring, typed.last_ring),
            ("chainage", typed.from_chainage, typed.to_chainage),
        ):
            if first is not None:
                inside &= column(places, name) >= first
            if last is not None:
                inside &= column(places, name) <= last
        if typed.ground_class:
            ground = self.watch.ground
            mapped = ground.mapped(places)
            met = np.where(mapped == NO_LABEL, ground.design(places), mapped)
            meant = (classify(typed.ground_class, ground.scheme) or "").casefold()
            names = [name.casefold() for name in ground.classes]
            inside &= np.isin(met, [n for n, name in enumerate(names) if name == meant])
        return inside

    @cached_property
    def by_ring(self) -> Scan:
        return ring_figures.scan(self.watch.formulas, self.column, self.typed.while_boring)

    @cached_property
    def scan(self) -> Scan:
        typed, formulas = self.typed, self.watch.formulas
        if typed.figure:
            return self.by_ring
        ground = typed.ground_class and self.watch.ground_basis
        meaning = [getattr(typed, name) for name in _MEANING]
        names = (self.column, *(LABELLED_BY if ground else ()))
        return Scan(key_of(meaning, formulas.basis(self.column), ground), names, PIECES, self._cut)

    def _cut(self, block: Block) -> Columns:
        values = block.held(block.readings(self.column))
        if self.column in ring_figures.BY_SIZE and not np.fmin(self.above, self.below) <= 0:
            values = np.abs(values)
        side = (values > self.above).view(np.int8) - (values < self.below).view(np.int8)
        if side.any():
            counted = block.kept & self.applies(block.rows | {"ring": block.ring})
            side *= counted & block.moving if self.typed.while_boring else counted
        if not len(at := np.flatnonzero(block.inside & (side != 0))):
            return dict.fromkeys(PIECES, np.empty(0))
        goes_on = block.follows[at] & (side[at - 1] == side[at])
        starts = np.flatnonzero(np.r_[True, (~goes_on | block.breaks[at])[1:]])
        first, last = at[starts], at[np.r_[starts[1:], len(at)] - 1]
        # How long a reading held is not known if the rows on both sides of it have none.
        alone = np.isnan(values[at - 1]) & np.isnan(values.take(at + 1, mode="clip"))
        seconds = np.where(alone, np.nan, block.seconds[at])
        return {
            "opens": ~goes_on[starts] * 1.0,
            "first": block.rows[POSITION][first],
            "last": block.rows[POSITION][last],
            "start": block.time[first],
            "end": block.time[last] + np.nan_to_num(block.seconds[last]),
            "ring": block.ring[first],
            "chainage": column(block.rows, "chainage")[first],
            "seconds": known_sums(seconds, starts),
            "rows": (last - first + 1) * 1.0,
            "worst": side[first] * np.maximum.reduceat(side[at] * values[at], starts),
        }


class Watch:
    """A tunnel's limits, with what they share."""

    def __init__(self, tunnel: Tunnel) -> None:
        self.tunnel, self.formulas = tunnel, Formulas(tunnel)
        typed = list(tunnel.thresholds.all())
        if rated := tunnel.machine and tunnel.machine.max_torque:
            near = {"above": NEAR_LIMIT * rated, "seconds": 0, "level": Level.AMBER}
            typed.insert(0, Threshold(tunnel=tunnel, column="torque", **near))
        self.limits = [Limit(each, self) for each in typed]

    @cached_property
    def with_weak_ground(self) -> list[Limit]:
        """All that gives episodes. The warning of weak ground is on no column, and has no scan."""
        bound = {"below": 1 - LEAST_DROP, "figure": Figure.MEAN, "level": Level.AMBER}
        weak = Limit(Threshold(tunnel=self.tunnel, **bound), self)
        weak.kind, weak.column = Alert.Kind.WEAK_GROUND, "ground_index"
        return [*self.limits, weak]

    @cached_property
    def ground(self) -> Ground:
        return Ground(self.tunnel)

    @cached_property
    def ground_basis(self) -> int:
        intervals = [(i.source, i.axis, i.start, i.end, i.spelling) for i in self.ground.intervals]
        return key_of(self.ground.scheme, self.tunnel.ground_spellings, intervals)

    @property
    def scans(self) -> list[Scan]:
        """Those that are worth keeping: of the limits, and of the columns in the ring table."""
        shown = [ring_figures.scan(self.formulas, name) for name, _ in self.tunnel.ring_columns]
        shown += [limit.by_ring for limit in self.limits]
        ringed = "ring" in self.tunnel.columns
        return [limit.scan for limit in self.limits] + shown * ringed


def check(limit: Threshold) -> None:
    """Also names its column as it is stored."""
    tunnel = limit.tunnel
    if limit.above is None and limit.below is None:
        raise Refusal("Give a limit to stay above, to stay below, or both.")
    if limit.above is not None and limit.below is not None and limit.below > limit.above:
        raise Refusal("Every reading would raise this alert. Swap the two limits.")
    name = tunnel.column_called(limit.column)
    if name is None and tunnel.row_count:
        raise Refusal(f"This tunnel has no column called {limit.column}.")
    limit.column = name or limit.column
    if kind_of(limit.column) in ("time", "ground_class"):
        raise Refusal(f"A limit needs a column of readings, and {limit.column} is not one.")
    if limit.figure and limit.seconds:
        raise Refusal("A limit on a ring's figure has no duration. Leave that empty.")
    if limit.figure == Figure.INCREASE:
        limit.while_boring = True
    for ends in (_SCOPE[:2], _SCOPE[2:4]):
        if None not in (values := [getattr(limit, end) for end in ends]):
            for end, value in zip(ends, sorted(values), strict=True):
                setattr(limit, end, value)
    for place, fields in (("ring", ("figure", *_SCOPE[:2])), ("chainage", _SCOPE[2:4])):
        needed = any(getattr(limit, field) not in (None, "") for field in fields)
        if needed and tunnel.row_count and place not in tunnel.columns:
            raise Refusal(f"This tunnel's logs have no {place}, so this limit would never apply.")
    if limit.ground_class and classify(limit.ground_class, Ground(tunnel).scheme) is None:
        raise Refusal(f"“{limit.ground_class}” is not a class of this tunnel's ground.")
    others = tunnel.thresholds.exclude(pk=limit.pk)
    if others.filter(**{n: getattr(limit, n) for n in (*_MEANING, "seconds")}).exists():
        raise Repeated(f"This tunnel has the limit “{limit}” already.")
    if others.count() >= MOST_LIMITS:
        raise Refusal(f"A tunnel may have {MOST_LIMITS} limits.")


class Repeated(Refusal):
    pass
