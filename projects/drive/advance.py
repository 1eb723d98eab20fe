"""A tunnel's progress, use of time and energy. A figure that the logs cannot give is None."""

from collections.abc import Iterable
from datetime import date, timedelta
from itertools import pairwise
from typing import Any, Literal, TypedDict

import numpy as np
from django.db.models import Max, Sum

from projects.columns import Floats
from projects.drive import site
from projects.drive.plan import DAY, MOST_DAYS, Plan, days_left
from projects.models import Order, Tunnel

By = Literal["shift", "day", "week"]
Drive = dict[str, Any]  # `Summary.drive`

_SUMMED = ("metres", "rings", "boring_hours", "stopped_hours", "energy")
_RINGS_MEASURED = 100


class Unlogged(TypedDict):
    """The rings before the first one logged, at the usual length of a logged ring."""

    first_ring: float
    ring_metres: float
    metres: float


class Standing(TypedDict):
    """As of `time`, the latest row."""

    time: float | None
    ring: float | None
    chainage: float | None
    metres: float | None
    unlogged: Unlogged | None  # counted in `metres`
    length: float | None
    planned_metres: float | None
    days_ahead: float | None
    torque: float | None
    share_of_limit: float | None


class Period(TypedDict):
    """The plan is counted up to the drive's latest row, and hours from its first to its latest."""

    start: float
    end: float
    metres: float | None
    planned_metres: float | None
    rings: float | None
    boring_hours: float | None
    stopped_hours: float | None
    no_data_hours: float | None
    energy: float | None
    energy_per_metre: float | None
    energy_per_ring: float | None
    cost: float | None


class Finish(TypedDict):
    soonest: date
    likely: date
    latest: date | None
    days_seen: int
    spell_days: int


def plan_of(tunnel: Tunnel) -> Plan | None:
    if not (tunnel.length and tunnel.planned_start and tunnel.planned_finish):
        return None
    calendar = site.calendar(tunnel)
    finish = calendar.start_of(tunnel.planned_finish + timedelta(days=1))
    return Plan(tunnel.length, calendar.start_of(tunnel.planned_start), finish)


def standing(tunnel: Tunnel, drive: Drive) -> Standing:
    return _standing(tunnel, drive, _unlogged(tunnel, drive))


def _standing(tunnel: Tunnel, drive: Drive, unlogged: Unlogged | None) -> Standing:
    latest = drive.get("latest") or {}
    chainage, moment = latest.get("end_chainage", drive.get("end_chainage")), drive.get("end_time")
    launch = _launch(tunnel, drive)
    metres = drive.get("metres") if None in (chainage, launch) else abs(chainage - launch)
    if unlogged:
        metres = (metres or 0) + unlogged["metres"]
    planned = ahead = None
    if (plan := plan_of(tunnel)) and metres is not None and moment is not None:
        planned, ahead = plan.metres_by(moment), plan.days_ahead(metres, moment)
    torque, limit = latest.get("torque_max"), tunnel.machine and tunnel.machine.max_torque
    return Standing(
        time=moment,
        ring=drive.get("ring"),
        chainage=chainage,
        metres=metres,
        unlogged=unlogged,
        length=tunnel.length,
        planned_metres=planned,
        days_ahead=ahead,
        torque=torque,
        share_of_limit=_ratio(torque, limit or None),
    )


def is_timed(tunnel: Tunnel, drive: Drive) -> bool:
    return tunnel.order == Order.TIME and drive.get("end_time") is not None


def periods(
    tunnel: Tunnel, drive: Drive, by: By, count: int, until: date | None = None
) -> list[Period]:
    """The latest shifts, working days or weeks from Monday, up to the one that holds `until`."""
    if not is_timed(tunnel, drive):
        return []
    calendar = site.calendar(tunnel)
    first, last = calendar.day_of(drive["start_time"]), calendar.day_of(drive["end_time"])
    last = max(min(until or last, last), first - timedelta(days=7))
    step = 7 if by == "week" else 1
    last -= timedelta(days=last.weekday() if by == "week" else 0)
    shifts = range(tunnel.shifts_a_day if by == "shift" else 1)
    days = [last + timedelta(days=step * n) for n in range(-count // len(shifts), 2)]
    borders = [calendar.start_of(day, shift) for day in days for shift in shifts]
    stop = calendar.start_of(days[-1])
    spans = [
        (start, end)
        for start, end in pairwise(borders)
        if end > drive["start_time"] and start <= drive["end_time"] and start < stop
    ][-count:]
    if not spans:
        return []
    logged = tunnel.shifts.filter(start__gte=spans[0][0], start__lt=spans[-1][1])
    table = np.array(logged.values_list("start", *_SUMMED), dtype=float).reshape(-1, 6)
    plan = plan_of(tunnel)
    return [
        _period(tunnel, drive, plan, span, table[slice(*table[:, 0].searchsorted(span)), 1:].T)
        for span in spans
    ]


def whole(tunnel: Tunnel, drive: Drive) -> Period:
    totals = [np.array([drive.get(name)], dtype=float) for name in _SUMMED]
    span = (drive.get("start_time") or 0, drive.get("end_time") or 0)
    return _period(tunnel, drive, None, span, totals)


def _period(
    tunnel: Tunnel,
    drive: Drive,
    plan: Plan | None,
    span: tuple[float, float],
    parts: Iterable[Floats],
) -> Period:
    start, end = span
    metres, rings, boring, stopped, energy = (
        None if np.isnan(values).all() else float(np.nansum(values)) for values in parts
    )
    no_data = None
    if drive.get("boring_hours") is not None:
        hours = (min(end, drive["end_time"]) - max(start, drive["start_time"])) / 3600
        no_data = max(hours - (boring or 0) - (stopped or 0), 0)
    tariff = tunnel.project.tariff
    return Period(
        start=start,
        end=end,
        metres=metres,
        planned_metres=plan.metres_by(min(end, drive["end_time"])) - plan.metres_by(start)
        if plan
        else None,
        rings=rings,
        boring_hours=boring,
        stopped_hours=stopped,
        no_data_hours=no_data,
        energy=energy,
        energy_per_metre=_ratio(energy, metres),
        energy_per_ring=_ratio(energy, rings),
        cost=None if energy is None or tariff is None else energy * tariff,
    )


def at_end_of(tunnel: Tunnel, drive: Drive, period: Period) -> Standing:
    """As the drive stood then, with the period's peak torque."""
    earlier = tunnel.shifts.filter(start__lt=period["end"])
    bored: Any = earlier.filter(boring_rows__gt=0).values("end_chainage").last() or {}
    peak = earlier.filter(start__gte=period["start"]).aggregate(torque_max=Max("torque_max"))
    end = min(period["end"], drive["end_time"])
    then = {
        "start_chainage": drive["start_chainage"],
        "end_time": end,
        "latest": {**bored, **peak},
        **earlier.aggregate(metres=Sum("metres")),
        **tunnel.rings.filter(start_time__lte=end).aggregate(ring=Max("ring")),
    }
    return _standing(tunnel, then, _unlogged(tunnel, drive))


def curve(tunnel: Tunnel, drive: Drive) -> tuple[Floats, Floats]:
    """Times, and the metres from launch at each: by chainage if logged, and else as pushed."""
    fields = ("start_time", "end_time", "start_chainage", "end_chainage", "metres")
    table = np.array(tunnel.shifts.values_list(*fields), dtype=float).reshape(-1, 5)
    times, launch = table[:, :2].ravel(), _launch(tunnel, drive)
    if launch is not None and drive.get("end_chainage") is not None:
        metres = np.abs(table[:, 2:4].ravel() - launch)
    else:
        ends = np.where(np.isnan(table[:, 4]), np.nan, np.nancumsum(table[:, 4]))
        metres = np.c_[ends - table[:, 4], ends].ravel()
    known = ~np.isnan(metres)
    unlogged = _unlogged(tunnel, drive)
    return times[known], metres[known] + (unlogged["metres"] if unlogged else 0)


def finish(
    tunnel: Tunnel, drive: Drive, drawn: tuple[Floats, Floats] | None = None
) -> Finish | None:
    """`drawn` is the `curve`, if the caller has it already."""
    if not (tunnel.length and is_timed(tunnel, drive)):
        return None
    times, metres = drawn or curve(tunnel, drive)
    if not len(times):
        return None
    days = int(min((times[-1] - times[0]) // DAY, MOST_DAYS))
    daily = np.diff(np.interp(times[-1] + DAY * np.arange(-days, 1), times, metres))
    left = days_left(daily, tunnel.length - (standing(tunnel, drive)["metres"] or 0))
    if left is None:
        return None

    def day(days_on: float) -> date:
        return site.calendar(tunnel).day_of(drive["end_time"] + days_on * DAY)

    return Finish(
        soonest=day(left.soonest),
        likely=day(left.likely),
        latest=None if left.latest is None else day(left.latest),
        days_seen=days,
        spell_days=left.spell,
    )


def _launch(tunnel: Tunnel, drive: Drive) -> Any:
    return drive.get("start_chainage") if tunnel.start_chainage is None else tunnel.start_chainage


def _unlogged(tunnel: Tunnel, drive: Drive) -> Unlogged | None:
    """Logs that begin at ring 600 would otherwise put the drive hundreds of metres behind."""
    surveyed = tunnel.start_chainage is not None and drive.get("end_chainage") is not None
    if surveyed or not (tunnel.length and drive.get("metres")):
        return None
    if (drive["ring"] or 0) <= drive["ring_count"]:
        return None
    earliest = tunnel.rings.filter(metres__gt=0).order_by("first_position")[:_RINGS_MEASURED]
    numbers, lengths = np.array(earliest.values_list("ring", "metres")).reshape(-1, 2).T
    # The logs may begin and end partway through a ring.
    if len(numbers) < 3 or numbers[0] <= 1:
        return None
    first, usual = float(numbers[0]), float(np.median(lengths[1:-1]))
    # Rings that could not fit into the tunnel were not numbered from its launch.
    if drive["ring"] * usual > 1.1 * tunnel.length:
        return None
    return Unlogged(first_ring=first, ring_metres=usual, metres=(first - 1) * usual)


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None
