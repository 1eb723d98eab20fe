"""What is typed about a tunnel: its ground, corrections to its rows, and its programme."""

from typing import Any

from frontend.api.base import Edited, Reachable, Record, filters
from projects.models import (
    CalendarPeriod,
    ContractRate,
    Correction,
    GroundEvent,
    GroundInterval,
    Milestone,
    Role,
    Tunnel,
)


def serializer_of(model: Any, name: str, *read_only: str) -> type[Record]:
    options = {"model": model, "fields": "__all__", "read_only_fields": read_only}
    parts = {"tunnel": Reachable(Tunnel, Role.EDITOR), "Meta": type("Meta", (), options)}
    return type(f"{name}Serializer", (Record,), parts)


class GroundIntervals(Edited):
    """A ground class between two chainages, rings, or times in seconds since 1970."""

    queryset = GroundInterval.objects.all()
    serializer_class = serializer_of(GroundInterval, "Interval", "log")
    filterset_class = filters(GroundInterval, "source", tunnel="tunnel")


class GroundEvents(Edited):
    """A collapse or another event between two chainages, to check the warning of weak ground by."""

    queryset = GroundEvent.objects.all()
    serializer_class = serializer_of(GroundEvent, "GroundEvent")
    filterset_class = filters(GroundEvent, "kind", tunnel="tunnel")


class ContractRates(Edited):
    """The contract's advance in a class of ground, by which the days lost are reckoned."""

    queryset = ContractRate.objects.all()
    serializer_class = serializer_of(ContractRate, "ContractRate")
    filterset_class = filters(ContractRate, tunnel="tunnel")


class Corrections(Edited):
    """Set rows aside or use them again, or say what a jump of the chainage or the ring was."""

    queryset = Correction.objects.all()
    serializer_class = serializer_of(Correction, "Correction")
    filterset_class = filters(Correction, "kind", tunnel="tunnel")


class Milestones(Edited):
    """The programme, between the tunnel's planned start and finish."""

    queryset = Milestone.objects.all()
    serializer_class = serializer_of(Milestone, "Milestone")
    filterset_class = filters(Milestone, tunnel="tunnel")


class CalendarPeriods(Edited):
    """Holidays, and days that the finish date should not expect again."""

    queryset = CalendarPeriod.objects.all()
    serializer_class = serializer_of(CalendarPeriod, "CalendarPeriod")
    filterset_class = filters(CalendarPeriod, "kind", tunnel="tunnel")
