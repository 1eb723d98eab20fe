"""What a source saves at the start of a drive, as the learning curve of a run's report has it.

The source is an earlier stretch of the same drive, unless the figure says otherwise.
"""

import json
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.torque.scores import outcome
from benchmarks.torque.series import SERIES, Series
from benchmarks.torque.stretches import halves, starts
from workers.ml.knowledge_file import Source
from workers.torque.report import CurvePoint
from workers.torque.run import Outcome
from workers.torque.scores import mae
from workers.torque.settings import Settings
from workers.torque.transfer import knowledge
from workers.torque.transfer.gain import KNOWN_ROWS, SCORED_ROWS, ColdStart

type Ratios = dict[str, list[float]]  # by drive, and then by start
type Sources = Callable[[str], list[Source]]
type Change = Callable[[str, int, Series], Series]

SCORED = Settings(test_rows=SCORED_ROWS)
RICH_LOGS = ("slurry", "hardrock a")
RESCALINGS = (0.1, 0.5, 1.5, 2.0, 10.0)
POISONED_ROWS = 5000


def measure() -> Iterator[Figure]:
    same = ratios(same_machine)
    yield from same_machine_figures(same)
    yield without_rows()
    yield changed_sensors(same)
    yield summary("The same source, imported as a file", ratios(imported))
    yield summary("The same source's law alone", ratios(law))
    yield forecast()
    yield summary(
        "Same machine, 30 rows known: TRLS-SVR from the source's w0",
        ratios(same_machine, method="trls-svr"),
    )
    others = ratios(other_machines)
    yield summary("The other publishers' machines", others, worst=1.02)
    yield Figure("The same, the mean", f"{mean(others):.3f}x", "", "goal 0.9", mean(others) <= 0.9)
    yield hostile()
    for known in (100, 1000):
        yield summary(f"Same machine, {known:,} rows known", ratios(same_machine, known=known))


def same_machine_figures(found: Ratios) -> Iterator[Figure]:
    rich = {name: found[name] for name in RICH_LOGS}
    yield summary("Same machine, 30 rows known, slurry and hardrock a", rich, 0.8)
    yield summary("The same, all drives", found, 0.85)
    yield summary("The same, the worst start", found, worst=1.05)._replace(beside="")
    points = {name: curve_points(name, same_machine) for name in found}
    without = {name: np.mean([p["without"] for p in own]) for name, own in points.items()}
    saved = {name: without[name] - np.mean([p["with"] for p in points[name]]) for name in found}
    yield Figure(
        "The same, MAE saved in kN·m", by_drive(saved, ".1f"), f"of {by_drive(without, '.1f')}"
    )


def without_rows() -> Figure:
    """The last value has no first batch, so there it is the source's median torque."""
    whole, later, covered = {}, {}, {}
    for name in SERIES:
        runs = [outcome(rows, SCORED, same_machine(name)) for rows in starts(name, 0)]
        whole[name], later[name] = (
            np.mean([against_last_value(each, first) for each in runs]) for first in (0, 10)
        )
        covered[name] = 100 * np.mean([each.report["coverage"] or 0 for each in runs])
    least, most = min(covered.values()), max(covered.values())
    return Figure(
        "Same machine, no rows known: MAE over the last value's",
        f"{by_drive(whole)}; {least:.0f} to {most:.0f} % covered",
        f"without the first batch {by_drive(later)}",
        "under 1x; 85-95 %",
        bool(max(whole.values()) < 1 and least >= 85 and most <= 95),
    )


def against_last_value(ran: Outcome, first: int) -> float:
    measured, own, last = (ran.series[k][first:] for k in ("measured", "predicted", "last_value"))
    return mae(measured, own) / mae(measured, last)


def changed_sensors(same: Ratios) -> Figure:
    found = ratios(same_machine, change=damaged)
    kept = (1 - mean(found)) / (1 - mean(same))
    return Figure(
        "A tenth of the source's inputs missing, and a tenth rescaled",
        f"{mean(found):.3f}x, which keeps {100 * kept:.0f} % of the gain",
        by_drive({name: np.mean(own) for name, own in found.items()}),
        "half",
        kept >= 0.5,
    )


def forecast() -> Figure:
    def near(ran: Outcome) -> float:
        return float(np.mean([h["mae"] for h in ran.report["forecast"] if h["rows"] <= 10]))

    found = {
        name: [
            near(outcome(rows, SCORED, same_machine(name))) / near(outcome(rows, SCORED))
            for rows in starts(name)[::2]
        ]
        for name in SERIES
    }
    return summary("Same machine, 30 rows known: the forecast of 1-10 rows", found)


def hostile() -> Figure:
    found = {
        "torque shuffled": ratios(shuffled),
        "torque upside down": ratios(mirrored),
        "weights reversed and tripled": ratios(reversed_weights),
        "forged to go wrong after 35 rows": ratios(late_trees),
    }
    highest = max(max(own) for each in found.values() for own in each.values())
    means = "; ".join(f"{what} {mean(each):.3f}x" for what, each in found.items())
    what = "Shuffled and hostile sources"
    return Figure(what, f"the worst start {highest:.3f}x", means, "none over 1.02", highest <= 1.02)


def summary(what: str, found: Ratios, most: float = 0, worst: float = 0) -> Figure:
    highest = max(map(max, found.values()))
    target = f"mean at most {most}" if most else f"none over {worst}" if worst else ""
    return Figure(
        what,
        f"{mean(found):.3f}x; the worst of {sum(map(len, found.values()))} starts {highest:.3f}x",
        by_drive({name: np.mean(own) for name, own in found.items()}),
        target,
        mean(found) <= most if most else highest <= worst if worst else None,
    )


def by_drive(values: dict[str, Any], form: str = ".2f") -> str:
    """In the order of `SERIES`, with a dash for a drive that is not among them."""
    return " / ".join(f"{values[name]:{form}}" if name in values else "-" for name in SERIES)


def mean(found: Ratios) -> float:
    return float(np.mean([np.mean(own) for own in found.values()]))


def ratios(sources: Sources, **options: Any) -> Ratios:
    points = {name: curve_points(name, sources, **options) for name in SERIES}
    return {name: [p["with"] / p["without"] for p in own] for name, own in points.items() if own}


def curve_points(name: str, sources: Sources, **options: Any) -> list[CurvePoint]:
    offered = knowledge.read(sources(name))
    return [start.point(offered) for start in cold_starts(name, **options)]


@cache
def cold_starts(
    name: str, known: int = KNOWN_ROWS, change: Change | None = None, method: str = "default"
) -> list[ColdStart]:
    spans = [
        change(name, n, rows) if change else rows for n, rows in enumerate(starts(name, known))
    ]
    found = (ColdStart.at_start(s.columns, s.kinds, known, Settings(method)) for s in spans)
    return [start for start in found if start]


def damaged(name: str, start: int, rows: Series) -> Series:
    """At least one input goes missing, and at least one is rescaled. Either may be a main one."""
    random = np.random.default_rng(start)
    inputs = random.permutation(json.loads(same_machine(name)[0].data)["model"]["inputs"]).tolist()
    count = max(round(len(inputs) / 10), 1)
    columns = {key: values for key, values in rows.columns.items() if key not in inputs[:count]}
    columns |= {key: columns[key] * random.choice(RESCALINGS) for key in inputs[count : 2 * count]}
    return Series(columns, {key: kind for key, kind in rows.kinds.items() if key in columns})


def learnt(name: str, rows: Series) -> list[Source]:
    data = outcome(rows, Settings()).knowledge
    assert data is not None
    return [Source(name, data)]


@cache
def same_machine(name: str) -> list[Source]:
    return learnt(name, halves(name)[0])


def imported(name: str) -> list[Source]:
    return [Source(name, same_machine(name)[0].data, imported=True)]


def law(name: str) -> list[Source]:
    return [Source(name, knowledge.law_alone(same_machine(name)[0].data))]


def other_machines(name: str) -> list[Source]:
    """Drives that were published together are left out together."""
    return [same_machine(other)[0] for other in SERIES if other.split()[0] != name.split()[0]]


def poisoned(name: str, change: Callable[[Any], Any]) -> list[Source]:
    rows = halves(name)[0][-POISONED_ROWS:]
    torque = change(np.abs(rows.columns["torque"]))
    return learnt(name, Series(rows.columns | {"torque": torque}, rows.kinds))


@cache
def shuffled(name: str) -> list[Source]:
    return poisoned(name, np.random.default_rng(0).permutation)


@cache
def mirrored(name: str) -> list[Source]:
    return poisoned(name, lambda y: np.median(y) ** 2 / np.maximum(y, 0.3 * np.median(y)))


def forged(name: str, change: Callable[[dict[str, Any]], None]) -> list[Source]:
    file = json.loads(same_machine(name)[0].data)
    change(file["model"]["boosted"])
    return [Source(name, json.dumps(file).encode(), imported=True)]


def reversed_weights(name: str) -> list[Source]:
    def change(boosted: dict[str, Any]) -> None:
        kalman = boosted["state_space"]["kalman"]
        kalman["w0"] = [-3 * weight for weight in kalman["w0"]]

    return forged(name, change)


def late_trees(name: str) -> list[Source]:
    """Feature 2 counts the rows since a break, so it behaves while the first rows judge it."""
    tree = {
        "roots": [0],
        "features": [2, 0, 0],
        "thresholds": [35, 0, 0],
        "children": [[1, 2], [1, 1], [2, 2]],
        "values": [0, 0, 30],
    }
    return forged(name, lambda boosted: boosted.update(trees=tree))


if __name__ == "__main__":
    show(measure())
