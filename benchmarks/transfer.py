"""What other tunnels' w0 saves at the start of a drive, leaving each public drive out in turn.

Drives that were published together are left out together. The model without transfer is the whole
default, which has the same power law as a source feeds, started from nothing. Sources still add
one more model to average over, and the shuffled ones show how much of the gain is only that.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.series import SERIES, Series
from projects.drive.indices import Specification
from workers.torque.data.dataset import Dataset
from workers.torque.data.rows import usable, working_gauges
from workers.torque.ensemble.state_space import tuned_sampling
from workers.torque.settings import Settings
from workers.torque.transfer import knowledge
from workers.torque.transfer.w0 import W0

STARTS = 6
# Without a machine's size nothing gives the level of torque, so with no rows known the first batch
# cannot be estimated. It goes unscored, and the models learn from it as from any other.
KNOWN = {0: 10, 30: 30, 100: 100, 1000: 1000}
UNKNOWN_MACHINE = Specification()


def measure() -> Iterator[Figure]:
    for label, known in KNOWN.items():
        ratios: dict[str, list[float]] = {}
        naive, shuffled = [], []
        for name in SERIES:
            others = [other for other in SERIES if publisher(other) != publisher(name)]
            for trial in trials(SERIES[name]().boring(), known):
                point = trial.point(UNKNOWN_MACHINE, [(other, w0(other)) for other in others])
                ratios[name] = [*ratios.get(name, []), point["with"] / point["without"]]
                naive.append(point["without"] / point["last_value"])
                if known == knowledge.KNOWN_ROWS:
                    point = trial.point(UNKNOWN_MACHINE, [(o, w0(o, True)) for o in others])
                    shuffled.append(point["with"] / point["without"])
        yield from figures(label, ratios, float(np.mean(naive)))
        if shuffled:
            yield Figure(
                "Transfer from sources with shuffled torque: MAE",
                f"{np.mean(shuffled):.3f}x on average, {max(shuffled):.3f}x at worst",
                "without transfer",
                "at most 1.02x",
                max(shuffled) <= 1.02,
            )


def figures(known: int, ratios: dict[str, list[float]], naive: float) -> Iterator[Figure]:
    means = {name: float(np.mean(own)) for name, own in ratios.items()}
    mean, judged = float(np.mean(list(means.values()))), known == knowledge.KNOWN_ROWS
    yield Figure(
        f"Transfer, {known:,} rows known: MAE over the next 300",
        f"{mean:.3f}x that without transfer",
        f"without transfer is {naive:.2f}x the last value",
        "at most 0.85x, goal 0.70x" if judged else "",
        mean <= 0.85 if judged else None,
    )
    if judged:
        every = [ratio for own in ratios.values() for ratio in own]
        by_drive = "; ".join(f"{name} {ratio:.3f}x" for name, ratio in means.items())
        for what, worst, beside in (
            ("drive", max(means.values()), by_drive),
            (f"of {len(every)} starts", max(every), f"the best {min(every):.3f}x"),
        ):
            yield Figure(
                f"The same, for the worst {what}",
                f"{worst:.3f}x",
                beside,
                "at most 1.02x",
                worst <= 1.02,
            )


def publisher(name: str) -> str:
    return name.split()[0]


def trials(series: Series, known: int) -> Iterator[knowledge.ColdStart]:
    room = len(series) - known - knowledge.SCORED_ROWS
    for start in np.linspace(0, room, STARTS).astype(int) if room >= 0 else ():
        rest = series[start:]
        if trial := knowledge.ColdStart.at_start(rest.columns, rest.kinds, known, Settings()):
            yield trial


@cache
def w0(name: str, shuffled: bool = False) -> W0:
    series = SERIES[name]().boring().recognised()
    columns = dict(series.columns)
    if shuffled:
        columns["torque"] = np.random.default_rng(0).permutation(columns["torque"])
    places = np.flatnonzero(usable(columns, working_gauges(columns)))
    drive = Dataset.of(columns, series.kinds, places, len(places))
    exported = knowledge.export(drive, tuned_sampling(drive.rows, drive.kinds), UNKNOWN_MACHINE)
    assert exported is not None
    return W0.read(exported)


if __name__ == "__main__":
    show(measure())
