"""Each tunnel started from the other's classifier, with no labels and with few."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.ground_drives import CLASSES, DELAY, DRIVES, Drive, replayed, tuned
from projects.errors import Refusal
from projects.progress import silent
from workers.ground import study
from workers.ground.scores import scores
from workers.ground.settings import Settings
from workers.ml.knowledge_file import Source

SETTINGS = Settings(models=["logistic", "lightgbm"], trials=3)
KNOWN, SCORED = (100, 300, 600), 1500


def measure() -> Iterator[Figure]:
    for old, new in permutations([load() for load in DRIVES]):
        portable = _studied(old, len(old.labels), []).portable
        assert portable is not None
        sources, title = [Source(old.name, portable)], f"{old.name} → {new.name}"
        unlabelled = replace(new, labels=np.full_like(new.labels, -1))
        start, end = KNOWN[0], len(new.labels)
        commonest = np.full(end - start - DELAY, np.bincount(old.labels).argmax())
        yield Figure(
            f"{title}: macro-F1 of the drive, with no labels",
            f"{_score(new, _studied(unlabelled, start, sources), start, end):.3f}",
            f"the source's commonest class {new.f1(commonest):.3f}",
        )
        for known in KNOWN:
            outcome, end = _studied(new, known, sources), known + DELAY + SCORED
            try:
                alone = f"{_score(new, _studied(new, known, []), known, end):.3f}"
            except Refusal:
                alone = "no model, as only one class is mapped"
            verdict = {True: "kept", False: "left out", None: "stood in"}
            yield Figure(
                f"{title}: macro-F1 of the next {SCORED:,} cycles, with {known} mapped",
                f"{_score(new, outcome, known, end):.3f} "
                f"(source {verdict[outcome.report['sources'][0]['helped']]})",
                f"without a source: {alone}",
            )


def _studied(drive: Drive, end: int, sources: list[Source]) -> study.Outcome:
    plan = drive.plan(SETTINGS, end, sources)
    return study.finish(plan, tuned(plan), {}, silent)


def _score(drive: Drive, outcome: study.Outcome, known: int, end: int) -> float:
    predicted = replayed(drive, outcome.model, known + DELAY, end, None).argmax(axis=1)
    return scores(drive.labels[known + DELAY : end], predicted, len(CLASSES))["f1"]


if __name__ == "__main__":
    show(measure())
