"""A tunnel's ground labels: its classes, the class at any row, and where labels disagree."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from projects import audit, sql
from projects.columns import Columns, Floats, column, length
from projects.errors import Refusal
from projects.models import GroundInterval, Tunnel
from projects.reading.channels import PLACES
from projects.reading.labels.classes import SCHEMES, classify, guess_scheme

Source = GroundInterval.Source
Classes = NDArray[np.intp]
Labeller = Callable[[Columns], Classes]
NO_LABEL = -1
_STAMP = "SELECT stamp FROM projects_labelsstamp WHERE tunnel_id = %s"
_FIELDS = ("source", "axis", "start", "end", "spelling")


@dataclass(frozen=True, eq=False)
class _Typed:
    """A tunnel's intervals, as each process keeps them until they change."""

    spellings: list[str]
    spans: dict[tuple[str, str], Floats]  # by source and axis: start, end and place in `spellings`


@dataclass(frozen=True)
class _Painted:
    """Classes along one axis: at each border between intervals, and in the spaces between."""

    borders: Floats
    classes: Classes  # before the first border, at it, after it, at the second, ...

    def at(self, places: Floats) -> Classes:
        return self.classes[
            self.borders.searchsorted(places) + self.borders.searchsorted(places, "right")
        ]


class Ground:
    """Where labels overlap the later one holds, and an interval overrules a column of the log."""

    def __init__(self, tunnel: Tunnel) -> None:
        self.tunnel = tunnel
        found = sql.execute(_STAMP, [tunnel.pk])
        self._typed = _typed(tunnel.pk, found[0][0] if found else None)
        spellings = dict.fromkeys([*tunnel.ground_spellings, *self._typed.spellings])
        self.scheme = tunnel.ground_scheme or guess_scheme(spellings)
        merged: dict[str | None, list[str]] = defaultdict(list)
        for spelling in spellings:
            merged[classify(spelling, self.scheme)].append(spelling)
        #: Spellings that the scheme has no class for. Their rows count as unlabelled.
        self.unknown = merged.pop(None, [])
        standard = SCHEMES[self.scheme].classes
        #: Each class, best ground first where the scheme has an order, with its spellings.
        self.spellings = (
            {name: merged[name] for name in standard if name in merged}
            if standard
            else {group[0]: group for group in sorted(merged.values(), key=_natural)}
        )
        self.classes = list(self.spellings)
        self._index = {s: i for i, group in enumerate(self.spellings.values()) for s in group}

    @cached_property
    def intervals(self) -> list[GroundInterval]:
        return list(self.tunnel.ground.all())

    def class_of(self, spelling: str) -> str | None:
        return self.classes[self._index[spelling]] if spelling in self._index else None

    def has(self, source: str) -> bool:
        in_log = source == Source.MAPPED and bool(self.tunnel.ground_spellings)
        return in_log or any(given == source for given, _ in self._typed.spans)

    def mapped(self, rows: Columns) -> Classes:
        """Each row's index in `classes`, or -1."""
        of_code = [self._index.get(s, NO_LABEL) for s in self.tunnel.ground_spellings]
        codes = np.nan_to_num(column(rows, "ground_class"), nan=len(of_code)).astype(np.intp)
        logged = np.array([*of_code, NO_LABEL]).take(codes, mode="clip")
        return self._paint_over(logged, rows, Source.MAPPED)

    def design(self, rows: Columns) -> Classes:
        return self._paint_over(np.full(length(rows), NO_LABEL), rows, Source.DESIGN)

    @property
    def labellers(self) -> tuple[list[str], Labeller, Labeller | None]:
        """What a ground model takes: the classes, the mapping, and the design if there is one."""
        return self.classes, self.mapped, self.design if self.has(Source.DESIGN) else None

    def conflicts(self) -> Iterator[tuple[GroundInterval, GroundInterval]]:
        """Pairs of intervals that give different classes to the same ground, earlier first."""
        for (_, axis), intervals in self._grouped.items():
            reaching: list[GroundInterval] = []
            for interval in sorted(intervals, key=lambda i: i.start):
                # Intervals of rings include both ends; others only touch there.
                reaching = [
                    other
                    for other in reaching[-100:]
                    if other.end > interval.start
                    or (
                        other.end == interval.start
                        and (axis == "ring" or other.start == interval.end)
                    )
                ]
                for other in reaching:
                    if self._index[other.spelling] != self._index[interval.spelling]:
                        yield (other, interval) if other.pk < interval.pk else (interval, other)
                reaching.append(interval)

    def _paint_over(self, classes: Classes, rows: Columns, source: str) -> Classes:
        for (painted_from, axis), painted in self._painted.items():
            if painted_from == source and axis in rows:
                found = painted.at(rows[axis])
                classes = np.where(found == NO_LABEL, classes, found)
        return classes

    @cached_property
    def _grouped(self) -> dict[tuple[str, str], list[GroundInterval]]:
        groups = defaultdict(list)
        for interval in self.intervals:
            if interval.spelling in self._index:
                groups[interval.source, interval.axis].append(interval)
        return groups

    @cached_property
    def _painted(self) -> dict[tuple[str, str], _Painted]:
        return _paint(
            self._typed, tuple(self._index.get(s, NO_LABEL) for s in self._typed.spellings)
        )


@lru_cache(maxsize=64)
def _typed(tunnel_id: int, stamp: UUID | None) -> _Typed:
    spellings: dict[str, int] = {}
    spans = defaultdict(list)
    intervals = GroundInterval.objects.filter(tunnel=tunnel_id)
    for source, axis, *ends, spelling in intervals.values_list(*_FIELDS):
        spans[source, axis].append([*ends, spellings.setdefault(spelling, len(spellings))])
    return _Typed(list(spellings), {key: np.array(rows) for key, rows in spans.items()})


@lru_cache(maxsize=64)
def _paint(typed: _Typed, by_spelling: tuple[int, ...]) -> dict[tuple[str, str], _Painted]:
    painted = {}
    for key, spans in typed.spans.items():
        labels = np.array(by_spelling)[spans[:, 2].astype(np.intp)]
        ends, labels = spans[labels != NO_LABEL, :2], labels[labels != NO_LABEL]
        borders = np.unique(ends)
        classes = np.full(2 * len(borders) + 1, NO_LABEL)
        for label, (start, end) in zip(labels, borders.searchsorted(ends).tolist(), strict=True):
            classes[2 * start + 1 : 2 * end + 2] = label
        painted[key] = _Painted(borders, classes)
    return painted


def check_axis(tunnel: Tunnel, axis: str) -> None:
    """Labels may come before the logs, but not by a measure that the logs lack."""
    if tunnel.row_count and axis not in tunnel.columns:
        places = " or ".join(name for name in PLACES if name in tunnel.columns)
        advice = f"Give the intervals by {places}, or map" if places else "Map"
        raise Refusal(
            f"This tunnel's rows have no {axis}, so labels by {axis} would reach none of them. "
            f"{advice} the column of its logs that holds the {axis}."
        )


def keep_scheme(tunnel: Tunnel, new: list[str], instead_of: int | None = None) -> None:
    """Settles a standard scheme before a remark such as “Fault” would make it the site's own."""
    if tunnel.ground_scheme:
        return
    typed = tunnel.ground.exclude(pk=instead_of or 0).values_list("spelling", flat=True)
    spellings = {*tunnel.ground_spellings, *typed}
    scheme = guess_scheme(spellings)
    if scheme != "own" and guess_scheme([*spellings, *new]) != scheme:
        tunnel.ground_scheme = scheme
        tunnel.save(update_fields=["ground_scheme"])
        odd = next((s for s in new if classify(s, scheme) is None), new[0])
        audit.note(
            tunnel.project_id,
            f"Kept the scheme “{SCHEMES[scheme].label}” for {tunnel}. It has no class “{odd}”, "
            "so that ground counts as unlabelled",
        )


def _natural(spellings: list[str]) -> list[str]:
    """Sorts 2 before 10."""
    return [
        part.zfill(20) if part.isdecimal() else part
        for part in re.split(r"(\d+)", spellings[0].casefold())
    ]
