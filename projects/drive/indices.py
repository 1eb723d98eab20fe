"""Indices of how hard the ground is to bore. Sources define them differently: see `DEFINITIONS`."""

import math
from dataclasses import dataclass, fields

import numpy as np

from projects.columns import Columns, Floats, column

DEFINITIONS = {
    "specific_energy": ("Specific energy", "MJ/m³", "(F/A + 2πT/(A·p/1000))/1000"),
    "fpi": ("Field penetration index", "kN/cutter per mm/rev", "F/(n·p)"),
    "tpi": ("Torque penetration index", "kN·m per mm/rev", "T/p"),
    "torque_ratio": ("Torque ratio", "", "T/(0.3·D·F·tan(α/2) + M0), α = arccos((r−p)/r)"),
}

# The share of a machine's maximum from which a load is near it.
NEAR_LIMIT = 0.9


@dataclass(frozen=True)
class Specification:
    """What is known of a machine. An index that needs a missing figure is NaN."""

    diameter: float = math.nan  # D, m
    cutters: float = math.nan  # n
    cutter_radius: float = math.nan  # r, mm
    idle_torque: float = math.nan  # M0, kN·m
    max_torque: float = math.nan  # kN·m
    max_thrust: float = math.nan  # kN

    @classmethod
    def of(cls, machine: object) -> Specification:
        figures = {field.name: getattr(machine, field.name, None) for field in fields(cls)}
        return cls(**{name: value for name, value in figures.items() if value is not None})


def penetration(columns: Columns) -> Floats:
    """In mm/rev: as logged, or else advance speed over rpm."""
    logged, rpm = column(columns, "penetration"), np.abs(column(columns, "rpm"))
    derived = column(columns, "advance_speed") / np.where(rpm > 0, rpm, np.nan)
    return np.where(np.isnan(logged), derived, logged)


def at_the_face(columns: Columns) -> Columns:
    """A shield's thrust also carries the face pressure and friction; its contact force does not."""
    contact = column(columns, "contact_force")
    return columns | {"thrust": np.where(contact > 0, contact, column(columns, "thrust"))}


def indices(columns: Columns, machine: Specification) -> Columns:
    """All are NaN where the penetration is zero."""
    F, T, p = column(columns, "thrust"), np.abs(column(columns, "torque")), penetration(columns)
    p = np.where(p > 0, p, np.nan)
    D, r = machine.diameter, machine.cutter_radius
    A = math.pi * D**2 / 4
    alpha = np.arccos(np.where(p < r, (r - p) / r, np.nan))
    expected = 0.3 * D * F * np.tan(alpha / 2) + machine.idle_torque
    return {
        "specific_energy": (F / A + 2 * math.pi * T / (A * p / 1000)) / 1000,
        "fpi": F / (machine.cutters * p),
        "tpi": T / p,
        "torque_ratio": T / np.where(expected > 0, expected, np.nan),
    }
