"""Each tunnel started from the other's classifier, with no labels and with few."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.ground.drives import DRIVES, Drive, labels_of, replayed, scored, tuned
from projects.progress import silent
from workers.ground import study
from workers.ground.settings import Settings
from workers.ml.knowledge_file import Source

FACES = (150, 300, 600)  # cycles bored when a run starts


def measure() -> Iterator[Figure]:
    for old, new in permutations([load() for load in DRIVES]):
        # What a run exports does not depend on its tuning.
        portable = old.studied(Settings(models=["logistic"], trials=1)).portable
        assert portable is not None
        sources, title = [Source(old.name, portable)], f"{old.name} → {new.name}"
        unlabelled = replace(new, labels=np.full_like(new.labels, -1))
        start, end = FACES[0], len(new.labels)
        live = unlabelled.studied(Settings(), start, sources).model
        found = scored(new.labels[start:], labels_of(replayed(new, live, start, end, None)))
        commonest = np.full(end - start, np.bincount(old.labels).argmax())
        yield Figure(
            f"{title}: macro-F1 / kappa from cycle {start} on, with no labels",
            f"{found['f1']:.3f} / {found['kappa']:.2f}",
            f"the source's commonest class {scored(new.labels[start:], commonest)['f1']:.3f} / 0",
        )
        for face in FACES:
            yield _after(new, face, sources, title)


def _after(drive: Drive, face: int, sources: list[Source], title: str) -> Figure:
    """Until the drive has doubled."""
    plan, end = drive.plan(Settings(), face, sources), 2 * face
    trials = tuned(plan)
    outcome, alone = study.finish(plan, trials, {}, silent), "no model, as one class is mapped"
    if plan.forward:
        own = study.finish(replace(plan, sources=[]), trials, {}, silent)
        alone = f"{_score(drive, own, face, end):.3f}"
    use = {True: "kept", False: "left out", None: "used untested"}
    return Figure(
        f"{title}: macro-F1 of cycles {face:,} to {end:,}",
        f"{_score(drive, outcome, face, end):.3f} "
        f"(source {use[outcome.report['sources'][0]['helped']]})",
        f"without a source: {alone}; commonest class "
        f"{scored(drive.labels[face:end], drive.commonest(face, end))['f1']:.3f}",
    )


def _score(drive: Drive, outcome: study.Outcome, start: int, end: int) -> float:
    predicted = labels_of(replayed(drive, outcome.model, start, end, None))
    return scored(drive.labels[start:end], predicted)["f1"]


if __name__ == "__main__":
    show(measure())
