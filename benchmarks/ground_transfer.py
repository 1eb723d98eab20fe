"""Each tunnel started from the other's classifier, with no labels and with few."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.ground_drives import CLASSES, DELAY, DRIVES, Drive, replayed, tuned
from projects.progress import silent
from workers.ground import study
from workers.ground.settings import Settings
from workers.ground.study.scores import scores
from workers.ml.knowledge_file import Source

FACES = (150, 300, 600)  # cycles bored when a run starts


def measure() -> Iterator[Figure]:
    for old, new in permutations([load() for load in DRIVES]):
        # What a run exports does not depend on its tuning.
        portable = old.studied(Settings(models=["logistic"], trials=1)).portable
        assert portable is not None
        sources, title = [Source(old.name, portable)], f"{old.name} → {new.name}"
        unlabelled = replace(new, labels=np.full_like(new.labels, -1))
        chances = [
            replayed(new, unlabelled.studied(Settings(), start, sources).model, start, end, None)
            for start, end in new.spans
        ]
        predicted = np.vstack(chances).argmax(axis=1)
        commonest = np.full_like(predicted, np.bincount(old.labels).argmax())
        yield Figure(
            f"{title}: macro-F1, with no labels",
            f"{new.f1(predicted):.3f}",
            f"the source's commonest class {new.f1(commonest):.3f}",
        )
        for face in FACES:
            yield _after(new, face, sources, title)


def _after(drive: Drive, face: int, sources: list[Source], title: str) -> Figure:
    """Until the drive has doubled, when the run would be repeated."""
    plan, end = drive.plan(Settings(), face, sources), 2 * face
    trials = tuned(plan)
    outcome, alone = study.finish(plan, trials, {}, silent), "no model, as one class is mapped"
    if plan.forward:
        own = study.finish(replace(plan, sources=[]), trials, {}, silent)
        alone = f"{_score(drive, own, face, end):.3f}"
    commonest = np.full(face, np.bincount(drive.labels[: face - DELAY + 1]).argmax())
    use = {True: "kept", False: "left out", None: "used untested"}
    return Figure(
        f"{title}: macro-F1 of cycles {face:,} to {end:,}",
        f"{_score(drive, outcome, face, end):.3f} "
        f"(source {use[outcome.report['sources'][0]['helped']]})",
        f"without a source: {alone}; commonest class "
        f"{scores(drive.labels[face:end], commonest, len(CLASSES))['f1']:.3f}",
    )


def _score(drive: Drive, outcome: study.Outcome, start: int, end: int) -> float:
    predicted = replayed(drive, outcome.model, start, end, None).argmax(axis=1)
    return scores(drive.labels[start:end], predicted, len(CLASSES))["f1"]


if __name__ == "__main__":
    show(measure())
