"""The tables of rings and cycles. Means are over the boring rows. Times are seconds since 1970."""

import numpy as np

from projects.columns import Columns
from projects.drive import summaries
from projects.models import Tunnel

COUNTS = ("rows", "boring_rows", "steady_rows", "cycles")
FIGURES = (
    *("ring", *COUNTS, "start_time", "end_time", "start_chainage", "end_chainage", "metres"),
    *("boring_hours", "stopped_hours", "energy", "torque_mean", "torque_max", "thrust_mean"),
    *("rpm_mean", "advance_speed_mean", "penetration_mean", "contact_force_mean"),
    *("chamber_pressure_mean", "energy_per_metre", "specific_energy", "fpi", "tpi", "torque_ratio"),
)
# A ring's `series` is 1, and one more after each reset of the counter.
OF_RINGS = (*FIGURES, "series")
OF_CYCLES = ("cycle", *(name for name in FIGURES if name != "cycles"))


def rings(tunnel: Tunnel, names: tuple[str, ...] = OF_RINGS) -> Columns:
    account = summaries.account(tunnel)
    return {name: account.rings[name] if account else np.empty(0) for name in names}


def cycles(tunnel: Tunnel) -> Columns:
    account = summaries.account(tunnel)
    return {name: account.cycles[name] if account else np.empty(0) for name in OF_CYCLES}
