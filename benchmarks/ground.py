"""The default ground run along each drive, refitted as a tunnel's live model is."""

from collections.abc import Iterator

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.ground_drives import DELAY, DRIVES, Drive, replayed
from workers.ground.arrays import Array, Ints
from workers.ground.settings import Settings
from workers.ground.study.scores import calibration, changes

# From the machine alone, and over repeating the last mapped class.
TARGETS = {"hardrock": 0.68, "yinsong": 0.45}
MARGIN = 0.03


def measure() -> Iterator[Figure]:
    for load in DRIVES:
        drive, alone, fused = load(), [], []
        for start, end in drive.spans:
            live = drive.studied(Settings(), start).model
            alone.append(replayed(drive, live, start, end, None))
            fused.append(replayed(drive, live, start, end, DELAY))
        yield from _figures(drive, np.vstack(alone).argmax(axis=1), np.vstack(fused))


def _figures(drive: Drive, alone: Ints, fused: Array) -> Iterator[Figure]:
    name, truth = drive.name, drive.labels[-len(alone) :]
    repeated = drive.labels[-len(alone) - DELAY : -DELAY]
    machine, with_mapping = drive.f1(alone), drive.f1(fused.argmax(axis=1))
    yield Figure(
        f"{name}: macro-F1, machine data alone",
        f"{machine:.3f}",
        f"commonest class {drive.f1(drive.commonest):.3f}",
        f"≥ {TARGETS[name]}",
        machine >= TARGETS[name],
    )
    target = drive.f1(repeated) + MARGIN
    yield Figure(
        f"{name}: macro-F1, classes known {DELAY} cycles behind",
        f"{with_mapping:.3f}",
        f"repeating that class {drive.f1(repeated):.3f}",
        f"≥ {target:.3f}",
        with_mapping >= target,
    )
    checked = calibration(truth, fused)
    yield Figure(
        f"{name}: accuracy where sure, with those classes",
        f"{checked['accuracy_sure'] or 0:.2f}, on {1 - checked['unsure_share']:.0%} of cycles",
        f"{checked['accuracy_unsure'] or 0:.2f} where unsure; repeating that class "
        f"{np.mean(repeated == truth):.2f} overall; confidence is off by {checked['error']:.2f}",
    )

    def turns(predicted: Ints) -> str:
        found = changes(truth, predicted, np.arange(len(truth), dtype=float), DELAY, "cycle")
        return (
            f"{found['caught']} of {found['total']} caught, median "
            f"{found['median_late'] or 0:.0f} cycles late, {found['false']} false"
        )

    yield Figure(
        f"{name}: changes of ground, machine data alone",
        turns(alone),
        f"repeating the mapped class: {turns(repeated)}",
    )


if __name__ == "__main__":
    show(measure())
