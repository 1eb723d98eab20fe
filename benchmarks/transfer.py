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
from benchmarks.torque import outcome
from workers.ml.knowledge_file import Source
from workers.torque.report import CurvePoint
from workers.torque.settings import Settings
from workers.torque.transfer.knowledge import CURVE, KNOWN_ROWS, SCORED_ROWS

STARTS = 6


def measure() -> Iterator[Figure]:
    curves = {name: list(points(name, CURVE[-1], shuffled=False)) for name in SERIES}
    for known in CURVE:
        at = {name: [p for p in curve if p["rows"] == known] for name, curve in curves.items()}
        ratios = {name: list(map(ratio, own)) for name, own in at.items() if own}
        naive = [p["without"] / p["last_value"] for own in at.values() for p in own]
        yield from figures(known, ratios, float(np.mean(naive)))
    control = [p for name in SERIES for p in points(name, KNOWN_ROWS, shuffled=True)]
    shuffled = [ratio(point) for point in control if point["rows"] == KNOWN_ROWS]
    yield Figure(
        f"Transfer from sources with shuffled torque, {KNOWN_ROWS} rows known: MAE",
        f"{np.mean(shuffled):.3f}x on average, {max(shuffled):.3f}x at worst",
        "without transfer",
        "at most 1.02x",
        max(shuffled) <= 1.02,
    )


def ratio(point: CurvePoint) -> float:
    return point["with"] / point["without"]


def figures(known: int, ratios: dict[str, list[float]], naive: float) -> Iterator[Figure]:
    means = {name: float(np.mean(own)) for name, own in ratios.items()}
    mean, judged = float(np.mean(list(means.values()))), known == KNOWN_ROWS
    yield Figure(
        f"Transfer, {known:,} rows known: MAE over the next 300",
        f"{mean:.3f}x that without transfer",
        f"without transfer is {naive:.2f}x the last value",
        "at most 0.85x, goal 0.70x" if judged else "",
        mean <= 0.85 if judged else None,
    )
    if judged:
        every = [each for own in ratios.values() for each in own]
        by_drive = "; ".join(f"{name} {each:.3f}x" for name, each in means.items())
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


def points(name: str, most_known: int, shuffled: bool) -> Iterator[CurvePoint]:
    """The learning curves that runs report, from several starts along a drive."""
    series = SERIES[name]().boring()
    sources = [source(other, shuffled) for other in SERIES if publisher(other) != publisher(name)]
    for start in np.linspace(0, len(series) - KNOWN_ROWS - SCORED_ROWS, STARTS).astype(int):
        rows = series[start : start + most_known + SCORED_ROWS]
        transfer = outcome(rows, Settings(), sources).report["transfer"]
        assert transfer is not None
        yield from (p for p in transfer["curve"] if p["rows"] + SCORED_ROWS <= len(rows))


@cache
def source(name: str, shuffled: bool) -> Source:
    series = SERIES[name]()
    if shuffled:
        series = series.boring()
        torque = np.random.default_rng(0).permutation(series.columns["torque"])
        series = Series(series.columns | {"torque": torque}, series.kinds)
    w0 = outcome(series, Settings()).w0
    assert w0 is not None
    return Source(name, w0)


if __name__ == "__main__":
    show(measure())
