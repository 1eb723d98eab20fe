"""The ground index, its warning and its zones on the Yinsong tunnel, through the API."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
import polars as pl

from benchmarks.client import Client
from benchmarks.data import DATA
from benchmarks.figures import Figure, show
from benchmarks.ground.drives import Drive, yinsong
from projects.ground_index.events import verdict
from tests.installation import Installation
from workers.ground.arrays import Array, Ints

_CHANNELS = ("chainage", "torque", "thrust", "rpm", "advance_speed", "penetration")
_SHIFTS = range(100, 2_900, 100)  # cycles


def measure() -> Iterator[Figure]:
    with Installation() as cutterhead, closing(Client(cutterhead, "a@example.org")) as api:
        yield from figures(api, yinsong())


def figures(api: Client, drive: Drive) -> Iterator[Figure]:
    log = pl.DataFrame({name: drive.rows[name] for name in _CHANNELS})
    half = len(log) // 2
    tunnel = api.add_tunnel("Yinsong", log[:half])
    first = pl.read_csv(api.get(f"{tunnel}ground/index.csv").content)
    api.succeed(api.upload(f"{tunnel}logs/", log[half:].write_csv().encode()))
    index = pl.read_csv(api.get(f"{tunnel}ground/index.csv").content)
    collapses = pl.read_csv(DATA / "yinsong" / "collapses.csv").rows()
    for start, end in collapses:
        event = {"tunnel": int(tunnel.split("/")[1]), "start": start, "end": end}
        api.call("POST", "ground-events/", json=event)
    found = api.call("GET", f"{tunnel}ground/zones/")
    verdicts = [event["verdict"] for event in found["events"]]
    caught, warning = (
        verdicts.count("caught") + verdicts.count("early"),
        index["warning"].to_numpy(),
    )
    places = dict.fromkeys(("start_chainage", "end_chainage"), index["chainage"].to_numpy())
    by_chance = sum(
        verdict(places | {"warning": np.roll(warning, shift)}, *ends) != "missed"
        for shift in _SHIFTS
        for ends in collapses
    )
    yield Figure(
        "Collapses caught",
        f"{caught} of {len(verdicts)}, {verdicts.count('early')} before their first metre",
        f"the same warnings, shifted along the drive: {by_chance / len(_SHIFTS):.1f}",
        "≥ 6",
        caught >= 6,
    )
    yield Figure(
        "Cycles with the warning on",
        f"{warning.mean():.1%} of {len(index):,}, in {np.sum(np.diff(warning * 1) > 0)} spells",
        target="≤ 8 %",
        met=bool(warning.mean() <= 0.08),
    )
    changed = len(first) - len(first.join(index, first.columns[1:6], "semi"))
    yield Figure(
        "Rows of the first half that change when the second comes",
        f"{changed} of {len(first):,}",
        target="0",
        met=not changed,
    )
    starts = [-zone["start"] for zone in found["zones"]]
    zones = np.searchsorted(starts, -drive.rows["chainage"], "right")
    equal = np.arange(len(zones)) * len(starts) // len(zones)
    yield Figure(
        f"Cycles labelled rightly, if each of the {len(starts)} zones gets its commonest class",
        f"{_purity(zones, drive.labels):.1%}",
        f"as many zones of equal size {_purity(equal, drive.labels):.1%}; one zone "
        f"{_purity(0 * equal, drive.labels):.1%}",
    )
    level = np.log(index["resistance"].to_numpy())
    zones = np.searchsorted(starts, -index["chainage"].to_numpy(), "right")
    equal = np.arange(len(zones)) * len(starts) // len(zones)
    yield Figure(
        "Variance of the log resistance that those zones explain",
        f"{_explained(zones, level):.0%}",
        f"as many zones of equal size {_explained(equal, level):.0%}",
    )


def _explained(zones: Ints, values: Array) -> float:
    means = np.bincount(zones, values) / np.maximum(np.bincount(zones), 1)
    return float(1 - np.var(values - means[zones]) / np.var(values))


def _purity(zones: Ints, labels: Ints) -> float:
    right = sum(np.bincount(labels[zones == zone]).max() for zone in np.unique(zones))
    return float(right / len(labels))


if __name__ == "__main__":
    show(measure())
