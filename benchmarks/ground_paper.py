"""The paper's method on the rows and refits of `ground`, and with as many trials."""

from collections.abc import Iterator

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.ground_drives import DRIVES, Drive, tuned
from workers.ground.arrays import Ints
from workers.ground.features.readings import readings, with_indices
from workers.ground.settings import MODELS, Settings
from workers.ground.study.training import Trainer

SETTINGS = Settings("paper", trials=Settings().effort.trials)


def measure() -> Iterator[Figure]:
    for load in DRIVES:
        drive = load()
        winners, parts = zip(*(_predicted(drive, *span) for span in drive.spans), strict=True)
        yield Figure(
            f"{drive.name}: macro-F1, the paper's method",
            f"{drive.f1(np.concatenate(parts)):.3f} ({', '.join(winners)})",
            f"commonest class {drive.f1(drive.commonest):.3f}",
        )


def _predicted(drive: Drive, start: int, end: int) -> tuple[str, Ints]:
    """The paper keeps the classifier that is most accurate on its random split, and no more."""
    plan = drive.plan(SETTINGS, start)
    finals = [trial for trial in tuned(plan) if trial["state"] == "final"]
    best = max(finals, key=lambda final: final["random_split"]["accuracy"])
    classifier = Trainer(plan, plan.whole, best["model"]).fit(best["params"], lambda: None)
    sampling = plan.samples.sampling
    samples = with_indices(readings(drive.part(0, end), sampling), sampling)
    features = plan.whole.feature_map.features(samples)
    return MODELS[best["model"]], classifier(features[start:]).argmax(axis=1)


if __name__ == "__main__":
    show(measure())
