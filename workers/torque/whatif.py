"""Torque, power and energy for a planned rpm and advance speed, in the ground now at the face.

Operators go slower in hard ground, so over a whole drive torque may seem to fall with speed. The
response is therefore learnt from changes alone, between spells of boring a few minutes apart,
and applied to the latest steady spell. With p the penetration, n the rpm and M0 the idle torque,

    (T' − M0) / (T − M0) = (p'/p)^a · (n'/n)^b,    0 < a ≤ 1,  0 ≤ b ≤ a.

Within those bounds torque rises with advance speed and never with rpm, and energy per metre
never rises with advance speed, whatever the log seems to say.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask
from workers.drive import cycles
from workers.drive.indices import Specification
from workers.torque.rows import readings
from workers.torque.scores import coverage, mae

AXIS_VALUES = 25
SPELL_SECONDS, SPELL_ROWS_UNTIMED = 60, 10
# How many spells apart two may be and still count as the same ground.
LAGS_IN_A_CYCLE, LAGS_BETWEEN_RINGS = (1, 2, 4, 8), (1, 2)
FEWEST_SPELLS, MOST_SPELLS, FEWEST_SCORED = 10, 15_000, 20
# A smaller move (as a log ratio) is the machine's own scatter.
PENETRATION_STEP, RPM_STEP, THRUST_STEP = 0.15, 0.05, 0.1
# A disc's rolling force grows about as this power of penetration. A short log stays near it.
USUAL_EXPONENT, USUAL_WEIGHT = 0.6, 1.0
REMEMBERED_CHANGES = 250
COVERAGE, PAIRS_PER_TRIAL = 0.9, 8

Grid: TypeAlias = list[list[float | None]]


class Now(TypedDict):
    rpm: float
    advance_speed: float
    torque: float


class ForwardScore(TypedDict):
    """Over `rows` changes of setting, each predicted from what was logged before it."""

    mae: float
    naive_mae: float  # torque stays as it is
    coverage: float  # share inside the 90 % interval, 0-1
    rows: int


class WhatIf(TypedDict):
    """Each grid has a row per advance speed, and None where the history gives no support."""

    rpm: list[float]
    advance_speed: list[float]  # mm/min
    torque: Grid  # kN·m
    low: Grid
    high: Grid
    power: Grid  # kW at the cutterhead, without the drive's losses
    energy_per_metre: Grid  # kWh/m
    now: Now
    score: ForwardScore | None


@dataclass(frozen=True)
class Spells:
    """Means over about a minute of boring each, or the rows of a log that is coarser than that."""

    rpm: Floats
    speed: Floats
    torque: Floats
    thrust: Floats
    steady: Mask
    cycle: NDArray[np.intp] | None  # None in a log of one row per ring


class Changes(NamedTuple):
    """Moves from one setting to another, as log ratios, and the torque they started from."""

    penetration: Floats
    rpm: Floats
    torque: Floats

    @property
    def size(self) -> Floats:
        return np.hypot(self.penetration, self.rpm)

    def at(self, chosen: Any) -> "Changes":
        return Changes(*(values[chosen] for values in self))


def what_if(columns: Columns, machine: Specification) -> WhatIf | None:
    """None if the log lacks torque, rpm or advance, or shows too little boring."""
    spells = _spells(columns)
    if spells is None:
        return None
    idle = machine.idle_torque if machine.idle_torque > 0 else 0.0
    before, after = _pairs(spells)
    changes = _changes(spells, before, spells.rpm[after], spells.speed[after])
    measured = spells.torque[after]
    moved = (np.abs(changes.penetration) > PENETRATION_STEP) | (np.abs(changes.rpm) > RPM_STEP)
    # When the operator slows the machine, thrust falls. If it rose, the ground did the slowing.
    push = np.log(spells.thrust[after] / spells.thrust[before])
    taught = moved & ~(push * np.sign(changes.penetration) < -THRUST_STEP)
    fits = _fit(changes.at(taught), measured[taught], idle)

    # Each pair is predicted from the pairs that had ended by the time it began.
    exponents = fits[np.searchsorted(after[taught], before, side="right")]
    predicted = _respond(changes, exponents[:, 0], exponents[:, 1], idle)
    errors, sizes = np.abs(np.log(measured / predicted)), changes.size
    asked = spells.steady[before]
    tested = np.flatnonzero(asked & moved)
    margins = np.full(len(errors), np.nan)
    for part in np.array_split(tested, min(len(tested), 60)) if len(tested) else ():
        known = asked & (after <= before[part].min())
        if known.sum() >= FEWEST_SCORED:
            margins[part] = _margin(errors[known], sizes[known], sizes[part])

    now = int(np.flatnonzero(spells.steady)[-1])
    rpms, speeds = _axis(spells.rpm, now), _axis(spells.speed, now)
    rpm, speed = np.meshgrid(rpms, speeds)
    planned = _changes(spells, now, rpm, speed)
    torque = _respond(planned, fits[-1, 0], fits[-1, 1], idle)
    spread = np.exp(_margin(errors[asked], sizes[asked], planned.size))
    power = torque * rpm * 2 * np.pi / 60
    # A speed that was reached only in other ground is no guide, so the move must be a known size.
    reach = np.quantile(np.append(np.abs(changes.penetration[moved]), 0), 0.95)
    supported = _visited(spells, now, rpms, speeds)
    supported &= np.abs(planned.penetration) <= max(reach, 2 * PENETRATION_STEP)
    supported[
        np.abs(speeds - spells.speed[now]).argmin(), np.abs(rpms - spells.rpm[now]).argmin()
    ] = True

    def grid(values: Floats) -> Grid:
        cells: NDArray[Any] = values.round(3).astype(object)
        cells[~supported] = None
        return cells.tolist()

    return WhatIf(
        rpm=rpms.tolist(),
        advance_speed=speeds.tolist(),
        torque=grid(torque),
        low=grid(torque / spread),
        high=grid(torque * spread),
        power=grid(power),
        energy_per_metre=grid(power / (speed * 60 / 1000)),
        now=Now(
            rpm=float(spells.rpm[now]),
            advance_speed=float(spells.speed[now]),
            torque=float(spells.torque[now]),
        ),
        score=_score(measured, predicted, changes.torque, margins),
    )


def _spells(columns: Columns) -> Spells | None:
    log = {name: readings(columns, name) for name in (*cycles.NEEDED, "rpm")}
    if not np.any(log["advance_speed"] > 0):
        log["advance_speed"] = log["penetration"] * log["rpm"]
    if not np.any(log["thrust"] > 0):  # a gauge stuck at zero would stop every row
        log["thrust"] = np.full_like(log["thrust"], np.nan)
    state, opens_cycle = cycles.mark(log)
    read = np.all([log[name] > 1e-3 for name in ("torque", "rpm", "advance_speed")], axis=0)
    rows = np.flatnonzero(read & (state != cycles.State.STOPPED))
    if len(rows) < FEWEST_SPELLS:
        return None
    cycle = np.cumsum(opens_cycle, dtype=np.intp)[rows]
    span = _spell_rows(log["time"][rows], log["rpm"][rows], cycle)
    rows, cycle = (values[-MOST_SPELLS * (span or 1) :] for values in (rows, cycle))
    in_cycle = np.arange(len(rows)) - np.searchsorted(cycle, cycle)
    starts = np.flatnonzero(in_cycle % (span or 1) == 0)
    counts = np.diff(starts, append=len(rows))
    whole = counts > (span or 1) / 2

    def mean(values: NDArray[Any]) -> Floats:
        return (np.add.reduceat(values[rows].astype(float), starts) / counts)[whole]

    steady = mean(state == cycles.State.STEADY) == 1 if span else np.ones(len(rows), dtype=bool)
    if len(steady) < FEWEST_SPELLS or not steady.any():
        return None
    means = (mean(log[name]) for name in ("rpm", "advance_speed", "torque", "thrust"))
    rpm, speed, torque, thrust = means
    return Spells(rpm, speed, torque, thrust, steady, cycle[starts][whole] if span else None)


def _spell_rows(time: Floats, rpm: Floats, cycle: NDArray[np.intp]) -> int | None:
    """How many rows make a spell, or None if each row is a ring or cycle of its own."""
    if np.mean(np.diff(cycle) > 0) > 0.25:
        return None
    steps = np.diff(time)
    if len(steps := steps[(steps >= 0) & (steps <= cycles.PAUSE_SECONDS)]) and steps.any():
        # Rows may share a time stamp, which a median would take for a step of zero.
        step = np.median(steps[steps > 0]) * np.mean(steps > 0)
        return max(round(float(SPELL_SECONDS / step)), 1)
    # Without a clock: rpm is held within a cycle, and set anew for the next.
    return None if np.mean(np.abs(np.diff(np.log(rpm))) > 0.01) > 0.3 else SPELL_ROWS_UNTIMED


def _pairs(spells: Spells) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The earlier and the later spell of each pair in the same ground, in order of the later."""
    lags = LAGS_BETWEEN_RINGS if spells.cycle is None else LAGS_IN_A_CYCLE
    after = np.repeat(np.arange(len(spells.torque)), len(lags))
    before = after - np.tile(lags, len(spells.torque))
    near = before >= 0
    if spells.cycle is not None:
        near &= spells.cycle[before] == spells.cycle[after]
    return before[near], after[near]


def _changes(spells: Spells, start: Any, rpm: Floats, speed: Floats) -> Changes:
    turning = np.log(rpm / spells.rpm[start])
    return Changes(np.log(speed / spells.speed[start]) - turning, turning, spells.torque[start])


def _respond(changes: Changes, a: Any, b: Any, idle: float) -> Floats:
    """The torque after each change. A specified idle torque may not exceed the measured one."""
    M0 = np.minimum(idle, 0.8 * changes.torque)
    return M0 + (changes.torque - M0) * np.exp(a * changes.penetration + b * changes.rpm)


def _fit(changes: Changes, measured: Floats, idle: float) -> Floats:
    """Row i holds the (a, b) of least absolute error over the first i changes, newest foremost."""
    candidates = [(a / 20, b) for a in range(2, 21) for b in (0, 0.1, 0.2, 0.3) if b <= a / 20]
    a, b = np.array(candidates).T
    estimates = _respond(changes.at(np.s_[:, None]), a, b, idle)
    losses = np.abs(np.log(estimates / measured[:, None]))
    prior = USUAL_WEIGHT * ((a - USUAL_EXPONENT) ** 2 + b**2)
    total, best = np.zeros(len(a)), [prior.argmin()]
    for loss in losses:
        total = total * (1 - 1 / REMEMBERED_CHANGES) + loss
        best.append((total + prior).argmin())
    return np.array(candidates)[best]


def _margin(errors: Floats, sizes: Floats, planned: Floats) -> Floats:
    """Half the interval, as a log ratio, for changes of the planned sizes.

    Error grows with the size of a change. Past errors are measured against that growth, and their
    conformal quantile scales it.
    """
    # Four imagined errors keep a log with no changes of setting from seeming sure about them.
    errors = np.append(errors[-4 * REMEMBERED_CHANGES :], [0.05, 0.05, 0.15, 0.15])
    sizes = np.append(sizes[-4 * REMEMBERED_CHANGES :], [0, 0, 0.5, 0.5])
    slope = max(np.cov(sizes, errors)[0, 1] / np.var(sizes, ddof=1), 0.05)
    base = max(errors.mean() - slope * sizes.mean(), errors.mean() / 4)
    weights = np.maximum(sizes, 0.02)  # the map is about changes, so they count the most
    scores = errors / (base + slope * sizes)
    # Pairs share their spells, so they are worth far fewer independent trials than their number.
    trials = weights.sum() ** 2 / np.sum(weights**2) / PAIRS_PER_TRIAL
    level = min(COVERAGE * (1 + 1 / trials), 0.99)
    quantile = np.quantile(scores, level, weights=weights, method="inverted_cdf")
    return np.minimum(quantile * (base + slope * planned), np.log(100))


def _axis(values: Floats, now: int) -> Floats:
    """The range that has been worked in, and a tenth either side of the present setting."""
    low, high = np.quantile(values, [0.01, 0.99])
    return np.linspace(min(low, 0.9 * values[now]), max(high, 1.1 * values[now]), AXIS_VALUES)


def _visited(spells: Spells, now: int, rpms: Floats, speeds: Floats) -> Mask:
    """Whether the machine has worked near each setting, more than in passing."""

    def near(axis: Floats, values: Floats, tolerance: float) -> Floats:
        reach = np.maximum(tolerance * axis, 1.5 * (axis[1] - axis[0]))
        return (np.abs(values - axis[:, None]) <= reach[:, None]).astype(float)

    by_speed, by_rpm = near(speeds, spells.speed, 0.1), near(rpms, spells.rpm, 0.04)
    return (by_speed @ by_rpm.T >= 3) | (np.outer(by_speed[:, now], by_rpm[:, now]) > 0)


def _score(
    measured: Floats, predicted: Floats, unchanged: Floats, margins: Floats
) -> ForwardScore | None:
    scored = ~np.isnan(margins)
    if scored.sum() < FEWEST_SCORED:
        return None
    measured, predicted, spread = measured[scored], predicted[scored], np.exp(margins[scored])
    return ForwardScore(
        mae=mae(measured, predicted),
        naive_mae=mae(measured, unchanged[scored]),
        coverage=coverage(measured, predicted / spread, predicted * spread),
        rows=len(measured),
    )
