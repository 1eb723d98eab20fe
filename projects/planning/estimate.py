"""Loads and duration of a drive that has no rows, from other drives in the same classes."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from projects.columns import Floats
from projects.drive import finish
from projects.drive.indices import NEAR_LIMIT, Specification
from projects.errors import Refusal
from projects.planning.experience import (
    FEWEST_RINGS,
    QUANTITIES,
    UNCLASSED,
    Experience,
    Record,
    key,
)

_ENDS = (0.1, 0.9)
# Diameters within this share of each other count as one.
_SAME_DIAMETER = 0.01
# Six blocks understate their own spread: Student's 80 % range is this much wider than their draws'.
_WIDER = 1.36


class Source(NamedTuple):
    name: str
    experience: Experience
    diameter: float | None = None
    pressurised: bool = False  # a shield that holds the face under pressure
    unit: str = "ring"
    shared_by: str | None = None


class Range(TypedDict):
    """The mean, and the range that holds 80 %."""

    low: float
    mean: float
    high: float


class Basis(TypedDict):
    drive: str
    shared_by: str | None
    count: int
    unit: str
    scaled_from: float | None  # the diameter, m. No data has tested the scaling


class InClass(TypedDict):
    """Loads are a ring's means. What no source has logged is None."""

    ground_class: str
    metres: float
    torque: Range | None
    thrust: Range | None
    penetration: Range | None
    energy_per_metre: Range | None
    near_torque_limit: float | None
    near_thrust_limit: float | None
    working_days: float | None
    basis: list[Basis]


class Estimate(NamedTuple):
    """`boring` and `working` have the days of each simulated drive."""

    classes: list[InClass]
    boring: Floats | None
    working: Floats | None


def estimate(
    metres: dict[str, float],
    sources: Sequence[Source],
    machine: Specification,
    utilisation: float | None = None,
) -> Estimate:
    """For so many metres of each class. A `utilisation` takes the place of the sources' stops."""
    classes, boring, working = [], [], []
    for name, length in metres.items():
        met = [(s, s.experience[key(name)]) for s in sources if key(name) in s.experience]
        if not met:
            where = f" in the class “{name}”" if name else ""
            raise Refusal(
                f"None of the chosen drives has bored {FEWEST_RINGS} rings or cycles{where}, so "
                "there is nothing to plan it from. Choose a drive that has."
            )
        records = [_scaled(_shrunk(each, source), source, machine) for source, each in met]
        boring.append(_days([block for each in records for block in each["boring"]], length))
        days = _days([block for each in records for block in each["worked"]], length)
        if utilisation:
            days = None if boring[-1] is None else boring[-1] / utilisation
        working.append(days)
        torque, thrust, penetration, energy = (_pooled(records, each) for each in QUANTITIES)
        classes.append(
            InClass(
                ground_class=name,
                metres=length,
                torque=_range(*torque),
                thrust=_range(*thrust),
                penetration=_range(*penetration),
                energy_per_metre=_range(*energy),
                near_torque_limit=_near(*torque, machine.max_torque),
                near_thrust_limit=_near(*thrust, machine.max_thrust),
                working_days=None if days is None else float(days.mean()),
                basis=[_basis(source, record, machine) for source, record in met],
            )
        )
    return Estimate(classes, _total(boring), _total(working))


def _shrunk(record: Record, source: Source) -> Record:
    """A class keeps only as much of its own rate as stands clear of its scatter (James-Stein)."""

    def shrunk(blocks: list[list[float]], of_drive: list[list[float]]) -> list[list[float]]:
        if not (blocks and of_drive):
            return blocks
        own, usual = (np.array([days / m for m, days in each]) for each in (blocks, of_drive))
        apart, doubt = own.mean() - usual.mean(), own.var(ddof=1) / len(own)
        pace = usual.mean() + (apart - doubt / apart if apart**2 > doubt else 0)
        return [[m, days * float(pace / own.mean())] for m, days in blocks]

    whole = source.experience[UNCLASSED]
    return record | {
        "boring": shrunk(record["boring"], whole["boring"]),
        "worked": shrunk(record["worked"], whole["worked"]),
    }


def _ratio(source: Source, machine: Specification) -> float:
    ratio = machine.diameter / (source.diameter or math.nan)
    return ratio if abs(ratio - 1) > _SAME_DIAMETER else 1


def _scaled(record: Record, source: Source, machine: Specification) -> Record:
    """At the same penetration, load on a cutter, spacing of cutters and speed at the gauge.

    Thrust goes with the number of cutters, D, or under pressure with the face's area, D². Torque
    and energy take another D for the lever. The rpm goes with 1/D, and the stops stay as they were.
    """
    if (ratio := _ratio(source, machine)) == 1:
        return record
    thrust = ratio ** (1 + source.pressurised)
    factors = dict(zip(QUANTITIES, (thrust * ratio, thrust, 1, thrust * ratio), strict=True))
    bored, boring_days = np.reshape(record["boring"], (-1, 2)).sum(axis=0)
    pace = boring_days / bored if bored else 0
    return Record(
        rings=record["rings"],
        groups={n: [v * factors[n] for v in values] for n, values in record["groups"].items()},
        boring=[[m, days * ratio] for m, days in record["boring"]],
        worked=[[m, days + min(m * pace, days) * (ratio - 1)] for m, days in record["worked"]],
    )


def _basis(source: Source, record: Record, machine: Specification) -> Basis:
    return Basis(
        drive=source.name,
        shared_by=source.shared_by,
        count=record["rings"],
        unit=source.unit,
        scaled_from=None if _ratio(source, machine) == 1 else source.diameter,
    )


def _pooled(records: list[Record], quantity: str) -> tuple[Floats, Floats]:
    """The means of the groups in rising order, and each one's share of all the rings."""
    groups = [(each["groups"].get(quantity, []), each["rings"]) for each in records]
    pairs = sorted((value, rings / len(values)) for values, rings in groups for value in values)
    values, weights = np.reshape(pairs, (-1, 2)).T
    return values, weights / weights.sum()


def _range(values: Floats, shares: Floats) -> Range | None:
    if not len(values):
        return None
    low, high = np.interp(_ENDS, shares.cumsum() - shares / 2, values).tolist()
    return Range(low=low, mean=float(values @ shares), high=high)


def _near(values: Floats, shares: Floats, limit: float) -> float | None:
    return float(shares[values >= NEAR_LIMIT * limit].sum()) if len(values) and limit > 0 else None


def _days(blocks: list[list[float]], metres: float) -> Floats | None:
    if not blocks:
        return None
    seen = finish.Spells(*np.array(blocks).T)
    drawn = np.sort(finish.days_taken(seen, metres, np.random.default_rng(0))) ** _WIDER
    return np.asarray(drawn / drawn.mean() * metres * seen.days.sum() / seen.metres.sum())


def _total(days: list[Floats | None]) -> Floats | None:
    """Each class's days are in order, so a drive that is slow in one is slow in all."""
    known = [each for each in days if each is not None]
    return np.sum(known, axis=0) if len(known) == len(days) else None


def range_of(simulated: Floats) -> Range:
    low, high = np.quantile(simulated, _ENDS).tolist()
    return Range(low=low, mean=float(simulated.mean()), high=high)
