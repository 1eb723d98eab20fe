"""A tunnel's record, in the terms that the science takes."""

from dataclasses import fields

from projects.drive.calendar import Calendar
from projects.drive.indices import Specification
from projects.models import Tunnel


def specification(tunnel: Tunnel) -> Specification:
    figures = {f.name: getattr(tunnel.machine, f.name, None) for f in fields(Specification)}
    return Specification(**{name: value for name, value in figures.items() if value is not None})


def calendar(tunnel: Tunnel) -> Calendar:
    return Calendar(tunnel.zone, tunnel.day_starts, tunnel.shifts_a_day)
