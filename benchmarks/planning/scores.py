"""The planner, on the later stretches of three public drives, each planned from all before it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks.data import DATA
from benchmarks.figures import Figure, show
from benchmarks.ground import drives as ground_drives
from benchmarks.torque import series
from projects.columns import Columns, Floats, length, take
from projects.drive import stretches
from projects.drive.account import Account
from projects.drive.calendar import DAY, Schedule
from projects.drive.indices import Specification
from projects.planning import experience
from projects.planning.estimate import Source, estimate, range_of
from tests.drive.accounts import CALENDAR, account_of

CLASSES = [*ground_drives.CLASSES, experience.UNCLASSED]
# In tenths of a drive's rings or cycles: where each planned stretch begins, and its length.
STARTS, PLANNED = range(3, 9), 2
UNITS = {"torque": "kN·m", "thrust": "kN", "penetration": "mm/rev", "energy_per_metre": "kWh/m"}
_Z80 = 1.2816


class Drive(NamedTuple):
    name: str
    rows: Columns
    ordered_by: str

    def account(self, wanted: Any = slice(None)) -> Account:
        rows = take(self.rows, wanted)
        return account_of(
            {n: rows[n] for n in stretches.NEEDED if n in rows}, ordered_by=self.ordered_by
        )


def drives() -> Iterator[Drive]:
    yinsong, hardrock = ground_drives.yinsong(), ground_drives.hardrock()
    rising = {"chainage": -yinsong.rows["chainage"], "ground_class": yinsong.labels * 1.0}
    yield Drive("yinsong", yinsong.rows | rising, "chainage")
    # A cycle's name has its time and its chainage.
    names = pl.read_csv(DATA / "hardrock" / "labelled-cycles.csv")["name"].head(
        len(hardrock.labels)
    )
    times = names.str.slice(6, 16).str.to_datetime("%Y-%m-%d %H.%M").dt.epoch("s")
    placed = {
        "time": times.to_numpy() * 1.0,
        "chainage": names.str.extract(r"_([\d.]+)$").cast(pl.Float64).to_numpy(),
        "ground_class": hardrock.labels * 1.0,
    }
    yield Drive("hardrock", hardrock.rows | placed, "time")
    yield Drive("slurry", series.slurry().columns, "time")


def _mapped(places: Columns) -> Any:
    return np.nan_to_num(places["ground_class"], nan=-1).astype(int)


def _rings(account: Account) -> Columns:
    """With what is scored: the loads, and the days of boring and of the calendar for each."""
    rings = experience.bored_rings(account)
    if not account.timed:
        return rings | {"boring": 1 / (1.44 * rings["speed"]), "length": np.ones(length(rings))}
    edges = np.r_[rings["start_time"], account.end]
    metres = np.diff(account.metres_before(edges))
    boring = metres / (1.44 * rings["speed"])
    return rings | {"boring": boring, "working": np.diff(edges) / DAY, "length": metres}


def _plain(values: Floats, metres: Floats, planned: Floats) -> list[float]:
    """The mean so far, with the range that it would have if the rings were independent."""
    rate = values.sum() / metres.sum()
    spread = (
        _Z80
        * np.std(values - rate * metres)
        * np.sqrt(len(planned) * (1 + len(planned) / len(values)))
    )
    return [rate * planned.sum() + side * spread for side in (-1, 0, 1)]


def trials(drive: Drive) -> dict[str, Floats]:
    """For each figure, rows of the truth, the planner's low, mean and high, and the plain ones."""
    rings, found = _rings(drive.account()), defaultdict[str, list[Any]](list)
    for tenth in STARTS:
        start, end = (length(rings) * n // 10 for n in (tenth, tenth + PLANNED))
        past, later = take(rings, slice(start)), take(rings, slice(start, end))
        earlier = drive.account(drive.rows[drive.ordered_by] < later["first_position"][0])
        source = Source("", experience.of(earlier, CLASSES, _mapped, Schedule(CALENDAR)))
        # A class that is not yet known is refused. It is planned as unclassed, and still scored.
        names = np.array([n if experience.key(n) in source.experience else "" for n in CLASSES])
        names = names[_mapped(later)]
        metres = {n: float(later["length"][names == n].sum()) for n in set(names.tolist())}
        plan = estimate(metres, [source], Specification())
        for name in UNITS:
            ranges: dict[str, Any] = {each["ground_class"]: each.get(name) for each in plan.classes}
            mean, spread = np.nanmean(past[name]), _Z80 * np.nanstd(past[name])
            found[name] += [
                [truth, *ranges[of].values(), mean - spread, mean, mean + spread]
                for truth, of in zip(later[name], names, strict=True)
                if truth > 0
            ]
        for name, days in (("boring", plan.boring), ("working", plan.working)):
            if days is not None:
                told = [
                    *range_of(days).values(),
                    *_plain(past[name], past["length"], later["length"]),
                ]
                found[name].append(np.array([later[name].sum(), *told]) / later[name].sum() * 100)
    return {name: np.array(rows) for name, rows in found.items()}


def measure() -> Iterator[Figure]:
    for drive in drives():
        for name, rows in trials(drive).items():
            truth, unit = rows[:, 0], UNITS.get(name, "%")
            words, errors = [], []
            for low, mean, high in (rows[:, 1:4].T, rows[:, 4:].T):
                errors.append(error := float(f"{np.abs(mean - truth).mean():.3g}"))
                held = (low <= truth) & (truth <= high)
                share = f"{held.mean():.0%}" if name in UNITS else f"{held.sum()} of {len(held)}"
                words.append(f"{error:,g} {unit}; held {share}")
            what = (
                f"{name.replace('_', ' ')} of a ring"
                if name in UNITS
                else f"{name} time of a stretch"
            )
            yield Figure(
                f"{drive.name}: {what}",
                words[0],
                words[1],
                "no larger error",
                errors[0] <= errors[1],
            )


if __name__ == "__main__":
    show(measure() if DATA.is_dir() else [])
