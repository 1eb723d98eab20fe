"""A tunnel's record, in the terms that the science takes."""

from projects import sql
from projects.drive.account import Site
from projects.drive.calendar import Calendar, Schedule
from projects.drive.indices import Specification
from projects.drive.jumps import Verdict
from projects.models import CalendarPeriod, Machine, Order, Tunnel

_VERDICTS = """
    SELECT start, "end", kind = 'bored' FROM projects_correction WHERE tunnel_id = %s AND axis = %s
    AND deleted_at IS NULL AND kind IN ('renumbered', 'bored') ORDER BY id
"""


def specification(tunnel: Tunnel) -> Specification:
    return Specification.of(tunnel.machine)


def calendar(tunnel: Tunnel) -> Calendar:
    return Calendar(tunnel.zone, tunnel.day_starts, tunnel.shifts_a_day)


def of(tunnel: Tunnel) -> Site:
    sign = -1 if tunnel.order == Order.FALLING_CHAINAGE else 1
    verdicts = [
        Verdict(min(sign * start, sign * end), max(sign * start, sign * end), bored)
        for start, end, bored in sql.execute(_VERDICTS, [tunnel.pk, tunnel.axis])
    ]
    grips = bool(tunnel.machine and tunnel.machine.type == Machine.Type.GRIPPER)
    return Site(
        calendar(tunnel), specification(tunnel), tunnel.axis, grips, tunnel.ring_length, verdicts
    )


def schedule(tunnel: Tunnel) -> Schedule:
    periods = list(tunnel.calendar_periods.values_list("kind", "first", "last"))
    holidays, one_offs = (
        tuple((first, last) for kind, first, last in periods if kind == wanted)
        for wanted in (CalendarPeriod.Kind.HOLIDAY, CalendarPeriod.Kind.ONE_OFF)
    )
    return Schedule(calendar(tunnel), tunnel.working_days, holidays, one_offs)
