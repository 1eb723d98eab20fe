"""Simulated drives, for the demo and for tests. They support no claim about accuracy.

An operator bores one ring a cycle: the cutterhead spins up, the thrust builds, the ring is mined,
and the machine stands while the lining is set. Thrust follows from the ground's resistance and the
penetration, and torque from the cutters' rolling force plus friction on the face.
"""

import math
from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.signal import lfilter

from projects.columns import Columns, Floats, concatenate
from projects.drive.indices import Specification


class Ground(NamedTuple):
    resistance: float  # kN on a cutter at 1 mm/rev
    friction: float  # kN·m per m³ of diameter cubed
    penetration: float  # mm/rev that operators aim for
    roughness: float  # relative scatter of torque


GROUND = {
    "rock": Ground(62, 0.6, 7, 0.05),
    "gravel": Ground(36, 1.8, 12, 0.07),
    "mixed": Ground(30, 3.4, 10, 0.11),
    "soil": Ground(12, 2.8, 19, 0.03),
}
RING_METRES = 1.5
_CUTTER_RADIUS = 216.0
_EFFICIENCY = 0.9
_LEFT_IN_A_FAULT = 0.3


class Interval(NamedTuple):
    start: float
    end: float
    ground: str


@dataclass(frozen=True)
class Drive:
    machine: Specification
    columns: Columns
    ground: list[Interval]  # by chainage

    def log_table(self) -> pl.DataFrame:
        moment = pl.from_epoch(pl.col("time").cast(pl.Int64)).dt.to_string("%Y-%m-%d %H:%M:%S")
        return pl.DataFrame(self.columns).with_columns(moment, pl.col("ring").cast(pl.Int64))

    def ground_table(self) -> pl.DataFrame:
        headers = ["From chainage", "To chainage", "Ground class"]
        return pl.DataFrame(self.ground, schema=headers, orient="row")


def specify(diameter: float) -> Specification:
    return Specification(
        diameter=diameter,
        cutters=round(6.5 * diameter),
        cutter_radius=_CUTTER_RADIUS,
        idle_torque=round(0.5 * diameter**3),
        max_torque=round(16 * diameter**3, -2),
        max_thrust=round(700 * diameter**2, -3),
    )


def simulate(
    diameter: float = 7.0,
    rings: int = 20,
    step: float = 10.0,
    seed: int = 0,
    start: float = 1.75e9,
    overlap: float = 0.0,
    faults: Container[int] = (),
    bored: int | None = None,
    crew: int = 0,
) -> Drive:
    """A drive logged every `step` seconds from the time `start`.

    Real ground often bores like a class other than the one that it is mapped as. `overlap` is the
    standard deviation of that, in classes. The rings in `faults` give little resistance.
    The logs end after `bored` rings. Another `crew` bores the same ground in its own way.
    """
    random = np.random.default_rng(seed)
    machine = specify(diameter)
    classes = _profile(rings + 1, random)
    # Within a class the ground still varies, and the cutters wear until they are changed.
    strength = np.exp(wander(rings, 0.8, 0.10, random)) * (1 + 0.003 * (np.arange(rings) % 40))
    table = np.array(list(GROUND.values()))
    drift = wander(rings + 1, 0.85, overlap, np.random.default_rng([seed, 1]))
    places = np.array([list(GROUND).index(name) for name in classes]) + drift
    felt = np.transpose([np.interp(places, range(len(table)), each) for each in table.T])
    parts = []
    random = np.random.default_rng([seed, 0, crew]) if crew else random
    for ring in range(rings)[:bored]:
        # The next ground comes into the face before it fills it.
        ground = Ground(*(0.85 * felt[ring] + 0.15 * felt[ring + 1]))
        left = _LEFT_IN_A_FAULT if ring + 1 in faults else 1
        ground = ground._replace(
            resistance=ground.resistance * strength[ring] * left, friction=ground.friction * left
        )
        cycle = _cycle(machine, ground, step, random)
        cycle["chainage"] = 1000 + RING_METRES * ring + cycle["stroke"] / 1000
        parts.append({"ring": np.full(len(cycle["torque"]), ring + 1.0)} | cycle)
    columns = concatenate(parts)
    time = start + step * np.arange(len(columns["ring"]))
    rounded = {name: values.round(3) for name, values in columns.items()}
    return Drive(machine, {"time": time} | rounded, _intervals(classes[:rings]))


def _profile(rings: int, random: np.random.Generator) -> list[str]:
    """Ground persists for some rings, then changes to a neighbouring class."""
    names, profile = list(GROUND), list[str]()
    at = int(random.integers(len(names)))
    while len(profile) < rings:
        profile += [names[at]] * int(3 + random.gamma(3, 2))
        at = int(random.choice([i for i in (at - 1, at + 1) if 0 <= i < len(names)]))
    return profile[:rings]


def _intervals(classes: list[str]) -> list[Interval]:
    starts = [ring for ring, name in enumerate(classes) if not ring or name != classes[ring - 1]]
    return [
        Interval(1000 + RING_METRES * start, 1000 + RING_METRES * end, classes[start])
        for start, end in zip(starts, [*starts[1:], len(classes)], strict=True)
    ]


def wander(rows: int, memory: float, spread: float, random: np.random.Generator) -> Floats:
    """Noise with this standard deviation and this correlation from one row to the next."""
    shocks = random.normal(0, spread * math.sqrt(1 - memory**2), rows)
    return np.asarray(lfilter([1], [1, -memory], shocks))


def _cycle(m: Specification, ground: Ground, step: float, random: np.random.Generator) -> Columns:
    set_rpm = round((30 - 0.7 * ground.penetration) / m.diameter * random.uniform(0.9, 1.1), 1)
    set_speed = set_rpm * ground.penetration * random.uniform(0.85, 1.15)
    spin_up, build_up, wind_down = 60.0, 180.0, 60.0
    stop = spin_up + 60_000 * RING_METRES / set_speed + (build_up + wind_down) / 2
    standing = random.uniform(900, 1800) + (random.random() < 0.08) * random.uniform(3600, 14400)
    t = np.arange(0, stop + standing, step)

    def noise(seconds: float, spread: float) -> Floats:
        return np.exp(wander(len(t), math.exp(-step / seconds), spread, random))

    pushing = np.interp(t, [spin_up, spin_up + build_up, stop - wind_down, stop], [0, 1, 1, 0])
    turning = np.interp(t, [0, spin_up / 2, stop + 20, stop + 50], [0, 1, 1, 0])
    rpm = set_rpm * turning * noise(20, 0.004)
    speed = set_speed * pushing * noise(90, 0.10) * noise(10, 0.05)
    speed *= 60_000 * RING_METRES / (speed.sum() * step)
    p = np.divide(speed, rpm, out=np.zeros_like(t), where=rpm > 0)

    contact = m.cutters * ground.resistance * noise(120, 0.07) * np.sqrt(p)
    chamber = (1.2 + 0.25 * ground.friction) * noise(600, 0.04)
    face = 100 * chamber * math.pi * m.diameter**2 / 4
    rolling = 0.3 * m.diameter * contact * np.tan(np.arccos(1 - p / m.cutter_radius) / 2)
    angle = 2 * math.pi * np.cumsum(rpm) * step / 60
    ripple = 1 + ground.roughness * np.sin(angle + random.uniform(0, 2 * math.pi))
    load = (rolling + ground.friction * m.diameter**3 * pushing) * ripple
    torque = (m.idle_torque * turning + load) * noise(15, ground.roughness / 2)
    return {
        "torque": torque,
        "thrust": (contact + face * np.sqrt(pushing)) * noise(10, 0.01),
        "rpm": rpm,
        "advance_speed": speed,
        "penetration": p,
        "contact_force": contact * noise(10, 0.02),
        "cutterhead_power": torque * rpm * 2 * math.pi / 60 / _EFFICIENCY,
        "chamber_pressure": chamber,
        "stroke": np.cumsum(speed) * step / 60,
    }
