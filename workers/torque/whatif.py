"""Torque, power and energy for a planned rpm and advance speed, in the ground now at the face.

Operators go slower in hard ground, so over a whole drive torque may seem to fall with speed. The
response is therefore learnt from changes alone, between segments of boring a few minutes apart,
and applied to the latest steady segment. With p the penetration, n the rpm and M0 the idle torque,

    (T' − M0) / (T − M0) = (p'/p)^a · (n'/n)^b,    0 < a ≤ 1,  0 ≤ b ≤ a.

Within those bounds torque rises with advance speed and never with rpm, and energy per metre
never rises with advance speed, whatever the log seems to say.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, Mask, take
from projects.drive.indices import Specification
from workers.ml.intervals import COVERAGE
from workers.ml.packing import storable
from workers.torque import thrust
from workers.torque.data.segments import Segments, pairs, segments_of
from workers.torque.scores import coverage, mae

ROWS_WANTED = 40_000  # the latest of a drive
ROWS_AT_THE_FACE = 2_000
AXIS_VALUES = 25
FEWEST_SCORED = 20
# A smaller move (as a log ratio) is the machine's own scatter.
PENETRATION_STEP, RPM_STEP, THRUST_STEP = 0.15, 0.05, 0.1
# A disc's rolling force grows about as this power of penetration. A short log stays near it.
USUAL_RESPONSE, USUAL_WEIGHT = (0.6, 0.0), 1.0
# It stays nearer to the response that a source found on the same machine.
SOURCE_WEIGHT = 10.0
REMEMBERED_CHANGES = 250
PAIRS_PER_TRIAL = 8
_FEWEST_VISITS = 3  # fewer are only in passing

type Grid = list[list[float | None]]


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
    thrust: Grid  # kN
    over_limit: list[list[bool]]  # blank, as it would pass the machine's torque, thrust or power
    now: Now
    score: ForwardScore | None
    thrust_score: thrust.Score | None


class Changes(NamedTuple):
    """Moves from one setting to another, as log ratios, and the torque they started from."""

    penetration: Floats
    rpm: Floats
    torque: Floats

    @property
    def size(self) -> Floats:
        return np.hypot(self.penetration, self.rpm)

    def at(self, chosen: Any) -> Changes:
        return Changes(*(values[chosen] for values in self))


class _Record(NamedTuple):
    """Each pair of segments in the same ground, and the response as learnt from them in turn."""

    before: NDArray[np.intp]
    after: NDArray[np.intp]
    changes: Changes
    moved: Mask
    training: Mask
    fits: Floats

    @classmethod
    def of(cls, segments: Segments, idle: float, source: Sequence[float] | None) -> _Record:
        before, after = pairs(segments)
        changes = _changes(segments, before, segments.rpm[after], segments.speed[after])
        moved = (np.abs(changes.penetration) > PENETRATION_STEP) | (np.abs(changes.rpm) > RPM_STEP)
        # When the operator slows the machine, thrust falls. If it rose, the ground did the slowing.
        push = np.log(segments.thrust[after] / segments.thrust[before])
        training = moved & ~(push * np.sign(changes.penetration) < -THRUST_STEP)
        fits = _fit(changes.at(training), segments.torque[after][training], idle, source)
        return cls(before, after, changes, moved, training, fits)


@storable("WhatIfResponse")
@dataclass(frozen=True)
class Response:
    """What a drive has shown of its machine. A run keeps it, and a map applies it to the face."""

    idle_torque: float
    exponents: Floats  # a and b
    thrust_exponent: float
    errors: Floats  # on the latest changes, as log ratios
    sizes: Floats  # of those changes
    reach: float  # the largest usual move of penetration
    highest_torque: float
    rpm: Floats  # of each segment
    speed: Floats
    score: ForwardScore | None
    thrust_score: thrust.Score | None

    def suits(self, machine: Specification) -> bool:
        return self.idle_torque == _idle_torque(machine)


def what_if(
    columns: Columns,
    machine: Specification,
    source: Sequence[float] | None = None,
    max_power: float | None = None,
) -> WhatIf | None:
    """A map from these rows alone. None if they lack torque, rpm or advance, or enough boring."""
    response = learn(columns, machine, source)
    return at_the_face(response, columns, machine, max_power) if response else None


def learn(
    columns: Columns, machine: Specification, source: Sequence[float] | None = None
) -> Response | None:
    """`source` is the `exponents` of another drive of this machine."""
    segments, idle = segments_of(take(columns, slice(-ROWS_WANTED, None))), _idle_torque(machine)
    if segments is None:
        return None
    before, after, changes, moved, training, fits = _Record.of(segments, idle, source)
    measured = segments.torque[after]

    # Each pair is predicted from the pairs that had ended by the time it began.
    exponents = fits[np.searchsorted(after[training], before, side="right")]
    predicted = _respond(changes, exponents[:, 0], exponents[:, 1], idle)
    errors, sizes = np.abs(np.log(measured / predicted)), changes.size
    from_steady = segments.steady[before]
    tested = np.flatnonzero(from_steady & moved)
    margins = np.full(len(errors), np.nan)
    for part in np.array_split(tested, min(len(tested), 60)) if len(tested) else ():
        known = from_steady & (after <= before[part].min())
        if known.sum() >= FEWEST_SCORED:
            margins[part] = _margin(errors[known], sizes[known], sizes[part])

    pushing = thrust.response(segments, before, after, training, tested)
    return Response(
        idle_torque=idle,
        exponents=fits[-1],
        thrust_exponent=pushing.exponent,
        errors=errors[from_steady][-4 * REMEMBERED_CHANGES :],
        sizes=sizes[from_steady][-4 * REMEMBERED_CHANGES :],
        reach=float(np.quantile(np.append(np.abs(changes.penetration[moved]), 0), 0.95)),
        highest_torque=float(segments.torque.max()),
        rpm=segments.rpm,
        speed=segments.speed,
        score=_score(measured, predicted, changes.torque, margins),
        thrust_score=pushing.score,
    )


def at_the_face(
    response: Response, latest: Columns, machine: Specification, max_power: float | None = None
) -> WhatIf | None:
    """The map at the last steady segment of these rows, if they have one."""
    if (segments := segments_of(latest)) is None:
        return None
    now = int(np.flatnonzero(segments.steady)[-1])
    rpms, speeds = (
        _axis(response.rpm, segments.rpm[now]),
        _axis(response.speed, segments.speed[now]),
    )
    rpm, speed = np.meshgrid(rpms, speeds)
    planned = _changes(segments, now, rpm, speed)
    a, b = response.exponents
    torque = _respond(planned, a, b, response.idle_torque)
    spread = np.exp(_margin(response.errors, response.sizes, planned.size))
    supported = _visits(response.rpm, response.speed, rpms, speeds) >= _FEWEST_VISITS
    supported |= _visits(segments.rpm, segments.speed, rpms, speeds) >= _FEWEST_VISITS
    supported |= _visits(segments.rpm[[now]], segments.speed[[now]], rpms, speeds) > 0
    # A speed that was reached only in other ground is no guide, so the move must be a known size.
    supported &= np.abs(planned.penetration) <= max(response.reach, 2 * PENETRATION_STEP)
    # The law knows of no stall, so it is not followed past the most that the drive has shown.
    highest = max(response.highest_torque, segments.torque.max())
    supported &= torque <= highest
    torque = np.minimum(torque, highest)
    power = torque * rpm * 2 * np.pi / 60
    supported[
        np.abs(speeds - segments.speed[now]).argmin(), np.abs(rpms - segments.rpm[now]).argmin()
    ] = True
    force = segments.thrust[now] * np.exp(response.thrust_exponent * planned.penetration)
    over = (torque > machine.max_torque) | (force > machine.max_thrust)
    over |= power > (max_power or np.inf)

    def grid(values: Floats) -> Grid:
        cells: NDArray[Any] = values.round(3).astype(object)
        cells[~supported | over | np.isnan(values)] = None
        return cells.tolist()

    return WhatIf(
        rpm=rpms.tolist(),
        advance_speed=speeds.tolist(),
        torque=grid(torque),
        low=grid(torque / spread),
        high=grid(torque * spread),
        power=grid(power),
        energy_per_metre=grid(power / (speed * 60 / 1000)),
        thrust=grid(force),
        over_limit=(supported & over).tolist(),
        thrust_score=response.thrust_score,
        now=Now(
            rpm=float(segments.rpm[now]),
            advance_speed=float(segments.speed[now]),
            torque=float(segments.torque[now]),
        ),
        score=response.score,
    )


def _idle_torque(machine: Specification) -> float:
    return machine.idle_torque if machine.idle_torque > 0 else 0.0


def _changes(segments: Segments, start: Any, rpm: Floats, speed: Floats) -> Changes:
    turning = np.log(rpm / segments.rpm[start])
    return Changes(np.log(speed / segments.speed[start]) - turning, turning, segments.torque[start])


def _respond(changes: Changes, a: Any, b: Any, idle: float) -> Floats:
    """The torque after each change. A specified idle torque may not exceed the measured one."""
    M0 = np.minimum(idle, 0.8 * changes.torque)
    return M0 + (changes.torque - M0) * np.exp(a * changes.penetration + b * changes.rpm)


def _fit(changes: Changes, measured: Floats, idle: float, source: Sequence[float] | None) -> Floats:
    """Row i holds the (a, b) of least absolute error over the first i changes, newest foremost."""
    candidates = [(a / 20, b) for a in range(2, 21) for b in (0, 0.1, 0.2, 0.3) if b <= a / 20]
    a, b = np.array(candidates).T
    estimates = _respond(changes.at(np.s_[:, None]), a, b, idle)
    losses = np.abs(np.log(estimates / measured[:, None]))
    usual, weight = (source, SOURCE_WEIGHT) if source else (USUAL_RESPONSE, USUAL_WEIGHT)
    prior = weight * ((a - usual[0]) ** 2 + (b - usual[1]) ** 2)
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
    # Pairs share their segments, so they are worth far fewer independent trials than their number.
    trials = weights.sum() ** 2 / np.sum(weights**2) / PAIRS_PER_TRIAL
    level = min(COVERAGE * (1 + 1 / trials), 0.99)
    quantile = np.quantile(scores, level, weights=weights, method="inverted_cdf")
    return np.minimum(quantile * (base + slope * planned), np.log(100))


def _axis(values: Floats, now: float) -> Floats:
    """The range that has been worked in, and a tenth either side of the present setting."""
    low, high = np.quantile(values, [0.01, 0.99])
    return np.linspace(min(low, 0.9 * now), max(high, 1.1 * now), AXIS_VALUES)


def _visits(rpm: Floats, speed: Floats, rpms: Floats, speeds: Floats) -> Floats:
    """How many of these segments were worked near each setting of the grid."""

    def near(axis: Floats, values: Floats, tolerance: float) -> Floats:
        reach = np.maximum(tolerance * axis, 1.5 * (axis[1] - axis[0]))
        return (np.abs(values - axis[:, None]) <= reach[:, None]).astype(float)

    return near(speeds, speed, 0.1) @ near(rpms, rpm, 0.04).T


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
