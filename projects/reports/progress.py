"""A tunnel's progress, use of time and energy. A figure that the logs cannot give is None."""

import math
from datetime import date, timedelta
from functools import cached_property
from typing import Literal, TypedDict, cast

import numpy as np

from projects.columns import Floats
from projects.drive import finish, site, summaries
from projects.drive.account import Account
from projects.drive.calendar import DAY, Schedule
from projects.drive.plan import Plan
from projects.models import Summary, Tunnel
from projects.planning import ground_to_come
from projects.reports import time_use

By = Literal["shift", "day", "week"]

# A drive within this share of its length, or this many metres, is through.
_NEARLY_THROUGH, _METRES_SHORT = 0.001, 0.5


class Unlogged(TypedDict):
    """The rings before the first one logged, at the given or the usual length of a ring."""

    first_ring: float
    ring_metres: float
    metres: float


class Standing(TypedDict):
    """As of `time`, the latest row. A finished drive stays as far ahead as it ended."""

    time: float | None
    ring: float | None
    chainage: float | None
    metres: float | None
    unlogged: Unlogged | None  # counted in `metres`
    length: float | None
    planned_metres: float | None
    days_ahead: float | None
    finished: float | None
    torque: float | None
    share_of_limit: float | None


class Period(time_use.Use):
    """The plan and the hours are counted from the drive's first row to its latest."""

    start: float
    end: float
    metres: float | None
    gap_metres: float | None  # the part of `metres` that was bored across gaps in the logs
    planned_metres: float | None
    rings: float | None
    energy: float | None
    energy_per_metre: float | None
    energy_per_ring: float | None
    cost: float | None


class Finish(TypedDict):
    """The median of the simulated finishes, and the range that holds 80 % of them."""

    soonest: date
    likely: date
    latest: date | None
    chance_of_plan: float | None
    days_seen: int
    spell_days: int
    by_ground: bool  # it takes account of the ground still to come


class Progress:
    """Made for one request. `account` is None until the tunnel has rows."""

    def __init__(self, tunnel: Tunnel) -> None:
        self.tunnel, self.account = tunnel, summaries.account(tunnel)
        self.timed = bool(self.account and self.account.timed)
        self.calendar = site.calendar(tunnel)

    @property
    def drive(self) -> Account:
        assert self.account is not None
        return self.account

    @cached_property
    def schedule(self) -> Schedule:
        return site.schedule(self.tunnel)

    @cached_property
    def plan(self) -> Plan | None:
        tunnel = self.tunnel
        points = dict(tunnel.milestones.values_list("day", "metres"))
        if tunnel.planned_finish and tunnel.length:
            points.setdefault(tunnel.planned_finish, tunnel.length)
        if tunnel.planned_start:
            points.setdefault(tunnel.planned_start - timedelta(days=1), 0)
        if len(points) < 2:
            return None
        times = np.array(
            [self.calendar.start_of(day + timedelta(days=1)) for day in sorted(points)]
        )
        metres = np.maximum.accumulate([points[day] for day in sorted(points)], dtype=float)
        return Plan.through(times, metres, self.schedule)

    @property
    def counts_from_launch(self) -> bool:
        """With nothing typed that needs the launch, metres count from the first row."""
        typed = self.tunnel.length or self.plan or self.tunnel.first_ring is not None
        return bool(typed) or self._from_launch is not None

    @cached_property
    def unlogged(self) -> Unlogged | None:
        """Logs that begin at ring 600 would otherwise put the drive hundreds of metres behind."""
        tunnel, rings = self.tunnel, self.drive.numbering.ring
        usual, known = self.drive.distance.ring_length, rings[~np.isnan(rings)]
        wanted = self.counts_from_launch and self._from_launch is None
        if not (wanted and len(known) and usual > 0):
            return None
        metres = (known[0] - (1 if tunnel.first_ring is None else tunnel.first_ring)) * usual
        # Rings that would fill the tunnel twice over were not numbered from its launch.
        if metres <= 0 or (tunnel.first_ring is None and metres > 2 * (tunnel.length or math.inf)):
            return None
        return Unlogged(first_ring=float(known[0]), ring_metres=usual, metres=float(metres))

    @cached_property
    def _from_launch(self) -> float | None:
        """The metres before the first row, by the launch's chainage before or after any re-base."""
        distance, launch = self.drive.distance, self.tunnel.start_chainage
        if launch is None or np.isnan(distance.chainage[0]):
            return None
        ahead = (
            distance.direction * (distance.chainage[[0, -1]] - launch) - self.drive.along[[0, -1]]
        )
        fits = (ahead > -self.drive.along[-1]) & (ahead < 2 * (self.tunnel.length or math.inf))
        return float(ahead[fits][0] if fits.any() else abs(ahead[0]))

    @cached_property
    def metres_before_the_logs(self) -> float:
        return self._from_launch or (self.unlogged["metres"] if self.unlogged else 0.0)

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """Times, and the metres from launch at each."""
        times, metres = self.drive.curve
        return times, metres + self.metres_before_the_logs

    @cached_property
    def finished(self) -> float | None:
        length = self.tunnel.length
        if not (length and self.timed and self.drive.measured):
            return None
        times, metres = self.curve
        if metres[-1] < length - max(_NEARLY_THROUGH * length, _METRES_SHORT):
            return None
        at = int(metres.searchsorted(goal := min(length, metres[-1]) - 1e-9))
        leg = slice(max(at - 1, 0), at + 1)
        return float(np.interp(goal, metres[leg], times[leg]))

    @cached_property
    def end(self) -> float:
        """Of the time that is accounted for. A logger that stays on after the finish adds none."""
        if self.finished is None:
            return self.drive.end
        times, metres = self.curve
        return float(times[metres.searchsorted(metres[-1])])

    def standing(self, period: Period | None = None) -> Standing:
        """Now, or as the drive stood at the end of a period, with that period's peak torque."""
        if self.account is None:
            return cast(
                Standing, dict.fromkeys(Standing.__annotations__) | {"length": self.tunnel.length}
            )
        drive, parts, finished = self.drive, self.drive.stretches, self.finished
        count, moment, along = len(parts["rows"]), parts["end_time"][-1], drive.along[-1]
        # The peak of about the last half hour of boring.
        peaks = parts["torque_max"][np.flatnonzero(parts["boring_rows"] > 0)[-2:]]
        if period:
            first, count = (
                parts["start_time"].searchsorted([period["start"], period["end"]]).tolist()
            )
            moment, peaks = min(period["end"], moment), parts["torque_max"][first:count]
            along = drive.metres_before(np.array([period["end"]]))[0]
            finished = finished if finished and finished <= period["end"] else None
        rings, leg = drive.numbering.ring[:count], 2 * max(count, 1) - 1
        beyond = drive.distance.direction * (along - drive.along[leg])
        metres = max(float(along) + self.metres_before_the_logs, 0) if drive.measured else None
        planned = ahead = None
        if self.plan and metres is not None and self.timed:
            planned = self.plan.metres_by(moment)
            reached = self.tunnel.length if finished and self.tunnel.length else metres
            ahead = self.plan.days_ahead(reached, finished or moment)
        torque, machine = _known(float(np.fmax.reduce(peaks, initial=np.nan))), self.tunnel.machine
        return Standing(
            time=_known(moment),
            ring=_known(np.r_[np.nan, rings[~np.isnan(rings)]][-1]),
            chainage=_known(drive.distance.chainage[leg] + beyond),
            metres=metres,
            unlogged=self.unlogged,
            length=self.tunnel.length,
            planned_metres=planned,
            days_ahead=ahead,
            finished=finished,
            torque=torque,
            share_of_limit=_ratio(torque, machine.max_torque if machine else None),
        )

    def periods(self, by: By, count: int, until: date | None = None) -> list[Period]:
        """The latest shifts, working days or weeks from Monday, up to the one with `until`."""
        if not self.timed:
            return []
        calendar, start = self.calendar, self.drive.start
        # A row with no time of its own, as in a table of rings, may lie right on a border.
        instant = self.finished is None and self.end == self.drive.stretches["end_time"][-1]
        latest = self.end if instant else self.end - 1e-3
        first, last = calendar.day_of(start), calendar.day_of(latest)
        last = max(min(until or last, last), first - timedelta(days=7))
        days = 7 if by == "week" else 1
        last += timedelta(days=6 - last.weekday() if by == "week" else 0)
        borders = calendar.borders(last - timedelta(days=days * count - 1), last)
        borders = borders[:: 1 if by == "shift" else days * calendar.shifts_a_day]
        wanted = np.flatnonzero((borders[1:] > start) & (borders[:-1] <= latest))[-count:]
        return self.between(borders[wanted[0] : wanted[-1] + 2]) if len(wanted) else []

    def whole(self) -> Period:
        if self.timed:
            return self.span(self.drive.start, self.end) | {"planned_metres": None}
        metres = rings = None
        if self.account:
            metres = float(self.drive.along[-1]) if self.drive.measured else None
            rings = float(self.drive.numbering.group.max() + 1) or None
        return self._period(0, 0, time_use.UNKNOWN, metres, None, rings, None)

    def last_day(self) -> Period | None:
        """The 24 hours up to the latest row."""
        return self.span(self.end - DAY, self.end) if self.timed else None

    def span(self, start: float, end: float) -> Period:
        """One that reaches the end of the logs has their last row, even if that takes no time."""
        [period] = self.between(
            np.array([start, np.nextafter(end, np.inf) if end >= self.end else end])
        )
        return period | {"end": end}

    def between(self, borders: Floats) -> list[Period]:
        drive, nothing = self.drive, np.full(len(borders) - 1, np.nan)
        metres, gaps = (
            np.diff(total(borders)) if drive.measured else nothing
            for total in (drive.metres_before, drive.unlogged_before)
        )
        group = drive.numbering.group
        numbers, firsts = np.unique(group, return_index=True)
        begun = np.sort(drive.stretches["start_time"][firsts[numbers >= 0]])
        rings = np.diff(begun.searchsorted(borders)) if len(begun) else nothing
        energy = np.diff(drive.sum_before("energy", borders))
        used = time_use.between(self.tunnel, drive, borders.clip(max=self.end))
        figures = zip(
            borders.tolist(), borders[1:].tolist(), used, metres, gaps, rings, energy, strict=False
        )
        return [self._period(a, b, use, *map(_known, rest)) for a, b, use, *rest in figures]

    def _period(
        self,
        start: float,
        end: float,
        used: time_use.Use,
        metres: float | None,
        gap_metres: float | None,
        rings: float | None,
        energy: float | None,
    ) -> Period:
        tariff, plan = self.tunnel.project.tariff, self.plan if self.timed else None
        logged = None if metres is None else metres - (gap_metres or 0)
        return Period(
            start=start,
            end=end,
            metres=metres,
            gap_metres=gap_metres,
            planned_metres=plan and plan.metres_by(min(end, self.end)) - plan.metres_by(start),
            rings=rings,
            energy=energy,
            energy_per_metre=_ratio(energy, logged if (logged or 0) > 0.01 else None),
            energy_per_ring=_ratio(energy, rings),
            cost=None if energy is None or tariff is None else energy * tariff,
            **used,
        )

    @cached_property
    def finish(self) -> Finish | None:
        length = self.tunnel.length
        if not (length and self.timed and self.drive.measured) or self.finished:
            return None
        times, metres = self.curve
        weighed = ground_to_come.weighed(self.tunnel, self.drive, self.metres_before_the_logs)
        metres, left = weighed or (metres, length - metres[-1])
        if (found := finish.simulate(times, metres, left, self.schedule)) is None:
            return None
        soonest, likely, latest = np.quantile(found.finishes, [0.1, 0.5, 0.9]).tolist()
        chance = None
        if self.plan and self.plan.metres[-1] >= length:
            chance = float(np.mean(found.finishes <= self.plan.days_ahead(length, 0) * DAY))
        return Finish(
            soonest=self.calendar.day_of(soonest),
            likely=self.calendar.day_of(likely),
            latest=self.calendar.day_of(latest),
            chance_of_plan=chance,
            days_seen=found.days_seen,
            spell_days=1,
            by_ground=weighed is not None,
        )


def keep_standing(tunnel: Tunnel) -> None:
    """For lists of many tunnels."""
    Summary.objects.filter(tunnel=tunnel).update(standing=Progress(tunnel).standing())


def _known(value: float | np.floating | None) -> float | None:
    return None if value is None or math.isnan(value) else float(value)


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None
