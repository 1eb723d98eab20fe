"""The tables of rings and cycles. Means are over the boring rows. Times are seconds since 1970."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, length
from projects.drive import summaries
from projects.drive.indices import DEFINITIONS
from projects.errors import Refusal
from projects.formulas.columns import Formulas
from projects.logs import store
from projects.models import Figure, Tunnel
from projects.scans import kept, ring_figures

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


TITLES = {
    "ring": "Ring",
    "start_time": "Started",
    "end_time": "Ended",
    "start_chainage": "From chainage (m)",
    "end_chainage": "Chainage (m)",
    "metres": "Advance (m)",
    "boring_hours": "Boring (h)",
    "stopped_hours": "Stopped (h)",
    "torque_mean": "Torque (kN·m)",
    "torque_max": "Peak torque (kN·m)",
    "thrust_mean": "Thrust (kN)",
    "rpm_mean": "Speed (rpm)",
    "advance_speed_mean": "Advance speed (mm/min)",
    "penetration_mean": "Penetration (mm/rev)",
    "contact_force_mean": "Contact force (kN)",
    "chamber_pressure_mean": "Chamber pressure (bar)",
    "energy": "Energy (kWh)",
    "energy_per_metre": "Energy (kWh/m)",
    **{
        name: f"{label} ({unit})".removesuffix(" ()")
        for name, (label, unit, _) in DEFINITIONS.items()
    },
}


def titles(tunnel: Tunnel) -> dict[str, str]:
    """Of the table's own columns, and of those that the tunnel has chosen for it."""
    return {f"{n}_{f}": f"{tunnel.title(n)}, {Figure(f).label}" for n, f in chosen(tunnel)} | TITLES


def order(table: Columns, sort: str) -> NDArray[np.intp]:
    """By a column, falling if its name follows a minus. Rings keep their order through a reset."""
    name = sort.removeprefix("-")
    by = np.arange(length(table)) if name == "ring" else table[name]
    return np.argsort(by if name == sort else -by, kind="stable")


def rings(tunnel: Tunnel, names: tuple[str, ...] = OF_RINGS) -> Columns:
    account = summaries.account(tunnel)
    return {name: account.rings[name] if account else np.empty(0) for name in names}


def of_columns(tunnel: Tunnel, wanted: Iterable[Sequence[str]]) -> Columns:
    """For each pair of a column and a `Figure`, as `NAME_FIGURE`, with an entry for each ring."""
    wanted, formulas = list(wanted), Formulas(tunnel)
    names = list(dict.fromkeys(name for name, _ in wanted))
    if not names:
        return {}
    with store.snapshot(tunnel):
        if (account := summaries.account(tunnel)) is None:
            return {f"{name}_{figure}": np.empty(0) for name, figure in wanted}
        pieces = kept.read(tunnel, [ring_figures.scan(formulas, n) for n in names], patient=True)
    found = {n: ring_figures.figures(account, each) for n, each in zip(names, pieces, strict=True)}
    return {f"{name}_{figure}": found[name][figure] for name, figure in wanted}


def with_columns(tunnel: Tunnel, asked: Iterable[str] = ()) -> Columns:
    """The table with the tunnel's own choice of columns, and with every figure of these."""
    asked = list(asked)
    for words in asked:
        if tunnel.column_called(words) in (None, "time", "ground_class"):
            raise Refusal(f"This tunnel has no column of readings called {words}.")
    names = {words: tunnel.column_called(words) or words for words in asked}
    pairs = [(name, figure) for name in names.values() for figure in Figure.values]
    with store.snapshot(tunnel):
        table, more = rings(tunnel), of_columns(tunnel, [*chosen(tunnel), *pairs])
    shown = {f"{name}_{figure}": f"{name}_{figure}" for name, figure in chosen(tunnel)}
    shown |= {
        f"{w}_{figure}": f"{n}_{figure}" for w, n in names.items() for figure in Figure.values
    }
    return table | {title: more[name] for title, name in shown.items() if title not in table}


def chosen(tunnel: Tunnel) -> list[list[str]]:
    return [pair for pair in tunnel.ring_columns if pair[0] in tunnel.every_column]


def cycles(tunnel: Tunnel) -> Columns:
    account = summaries.account(tunnel)
    return {name: account.cycles[name] if account else np.empty(0) for name in OF_CYCLES}
