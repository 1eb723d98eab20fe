"""All the classifiers on both tunnels, forward along the drive and on the paper's random split."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.ground.drives import CLASSES, DRIVES, Drive, timed_study
from projects.progress import silent
from workers.ground import study
from workers.ground.report import Scores
from workers.ground.settings import Settings
from workers.ground.study.scores import scores


def measure() -> Iterator[Figure]:
    for load in DRIVES:
        yield from _both_protocols(load())


def _both_protocols(drive: Drive) -> Iterator[Figure]:
    plan = drive.plan(Settings())
    done, seconds = timed_study(plan)
    began = time.process_time()
    report = study.finish(plan, done, {}, silent).report
    finishing, face = time.process_time() - began, report["horizons"][0]
    yield Figure(
        f"{drive.name}: CPU time of a quick study of {len(drive.labels):,} cycles",
        f"{seconds + finishing:.0f} s",
        f"{finishing:.0f} s of it after the tuning, on one worker",
    )
    yield Figure(
        f"{drive.name}, last stretch: the default, machine data alone",
        _pair(face["machine"]),
        f"commonest class: {_pair(face['commonest'])}; last mapped: {_pair(face['last_mapped'])}",
    )
    for horizon in report["horizons"]:
        yield Figure(
            f"{drive.name}, last stretch: macro-F1 {horizon['ahead']} cycles ahead, with mapping",
            f"{horizon['fused']['f1']:.3f}",
            f"last mapped {horizon['last_mapped']['f1']:.3f}",
        )
    paper = drive.plan(Settings("paper"))
    yield Figure(
        f"{drive.name}, random split (optimistic): the row number alone",
        _pair(_nearest_row(paper)),
    )
    for result in report["models"]:
        yield Figure(
            f"{drive.name}, last stretch: {result['label']}",
            _pair(result["scores"]),
            f"random split (optimistic): {_pair(_on_random_split(paper, result['model']))}",
        )


def _on_random_split(plan: study.Plan, model: str) -> Scores:
    trials: list[study.Trial] = []
    study.tune(plan, model, [], trials.append, silent)
    return trials[-1]["random_split"]


def _nearest_row(plan: study.Plan) -> Scores:
    fold, labels = plan.shuffled[-1], plan.samples.mapped
    nearest = fold.train[np.abs(fold.test[:, None] - fold.train).argmin(axis=1)]
    return scores(labels[fold.test], labels[nearest], len(CLASSES))


def _pair(found: Scores) -> str:
    return (
        f"accuracy {found['accuracy']:.3f}, macro-F1 {found['f1']:.3f}, kappa {found['kappa']:.2f}"
    )


if __name__ == "__main__":
    show(measure())
