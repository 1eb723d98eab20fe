"""A tunnel between two moments, as the Shift page, its calls and its downloads show it."""

from datetime import date, timedelta
from functools import cached_property

import numpy as np

from projects.drive.calendar import EARLIEST, LATEST
from projects.models import Tunnel
from projects.reports import time_use
from projects.reports.progress import By, Period, Progress
from projects.stops.causes import Tree
from projects.stops.ledger import Ledger, Piece


class Days:
    """Everything is empty where the logs have no time, or none of this time."""

    def __init__(self, progress: Progress, start: float, end: float) -> None:
        self.progress, self.tunnel = progress, progress.tunnel
        self.start = self.end = 0.0
        if progress.timed:
            self.start, self.end = max(start, progress.drive.start), min(end, progress.end)
        self.logged = self.start < self.end

    @classmethod
    def of(cls, tunnel: Tunnel, first: date | None = None, last: date | None = None) -> Days:
        """From one working day to another, both included."""
        progress = Progress(tunnel)
        days = (first or EARLIEST, last or LATEST)
        first, last = (min(max(day, EARLIEST), LATEST) for day in days)
        start_of = progress.calendar.start_of
        return cls(progress, start_of(first), start_of(last + timedelta(days=1)))

    @cached_property
    def total(self) -> Period | None:
        return self.progress.span(self.start, self.end) if self.logged else None

    @cached_property
    def pieces(self) -> list[Piece]:
        if not self.logged:
            return []
        return list(
            Ledger(self.tunnel, self.progress.drive, np.array([self.start, self.end])).pieces()
        )

    @property
    def stops(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.cause]

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.tunnel.project_id)

    @property
    def by_shift(self) -> list[time_use.Row]:
        drive = self.progress.drive if self.logged else None
        return time_use.by_shift(self.tunnel, drive, self.start, self.end) if drive else []

    @property
    def by_ground(self) -> list[time_use.Row]:
        drive = self.progress.drive if self.logged else None
        return time_use.by_ground(self.tunnel, drive, self.start, self.end) if drive else []

    def periods(self, by: By) -> list[Period]:
        if not self.logged:
            return []
        first, last = (self.progress.calendar.day_of(at) for at in (self.start, self.end - 1e-3))
        days = (last - first).days + 1
        count = {"shift": days * self.tunnel.shifts_a_day, "day": days, "week": days // 7 + 2}[by]
        return [each for each in self.progress.periods(by, count, last) if each["end"] > self.start]
