"""Made-up drives, and a whole study of one."""

import json

import numpy as np
import pytest

from projects.columns import column, length, take
from projects.drive.indices import Specification
from projects.progress import silent
from projects.simulation.drive import GROUND
from workers.ground import study
from workers.ground.explanations import Explainer
from workers.ground.settings import Settings
from workers.ground.wording import worded
from workers.ml.packing import pack, unpack

CLASSES = ["II", "III", "IV", "V"]
SIMULATED = list(GROUND)


def runs_of(count, classes=4, seed=0, mean_run=15):
    random, labels, at = np.random.default_rng(seed), [], 0
    while len(labels) < count:
        labels += [at] * int(3 + random.exponential(mean_run - 3))
        at = random.choice([k for k in (at - 1, at + 1) if 0 <= k < classes])
    return np.array(labels[:count])


def cycles(labels, seed=0, noise=0.1, size=1.0):
    """One row per ring. Thrust falls and penetration rises as the ground gets worse."""
    random, count = np.random.default_rng(seed), len(labels)

    def scatter(spread=noise):
        return np.exp(random.normal(0, spread, count))

    return {
        "ring": np.arange(count) + 1.0,
        "chainage": 5000 - 1.5 * np.arange(count),
        "thrust": size * 12000 * 0.7**labels * scatter(),
        "torque": size * 2000 * (1 - 0.1 * (labels - 1.0) ** 2) * scatter(2 * noise),
        "penetration": 5 * 1.15**labels * scatter(2 * noise),
        "rpm": 6 * scatter(0.05),
        "oil": 40 * scatter(0.1),
        "ground_class": labels.astype(float),
    }


def logged(rows):
    return np.nan_to_num(column(rows, "ground_class"), nan=-1).astype(int)


def nothing(rows):
    return np.full(length(rows), -1)


def by_ring(labels):
    def labeller(rows):
        rings = np.nan_to_num(column(rows, "ring"), nan=len(labels) + 1).astype(int)
        return np.append(labels, -1)[np.clip(rings - 1, 0, len(labels))]

    return labeller


def by_chainage(drive):
    ends = [interval.end for interval in drive.ground]
    classes = np.array([*(SIMULATED.index(interval.ground) for interval in drive.ground), -1])
    return lambda rows: classes[np.searchsorted(ends, column(rows, "chainage"))]


def planned(rows, mapped=logged, design=nothing, classes=CLASSES, sources=(), **settings):
    rows = rows | {"_position": np.arange(length(rows), dtype=float)}
    blocks = (take(rows, slice(start, start + 7000)) for start in range(0, length(rows), 7000))
    chosen = Settings(**{"models": ["logistic"], "trials": 1, "label_delay": 5} | settings)
    plan = study.plan(blocks, {}, classes, mapped, design, Specification(), chosen, sources, silent)
    return unpack(pack(plan))


def tuned(plan):
    trials = []
    for model in plan.models:
        study.tune(plan, model, [], trials.append, silent)
    return trials


def studied(rows, **options):
    """Its report is as a page gets it: stored as JSON, and then worded."""
    plan = planned(rows, **options)
    outcome = study.finish(plan, tuned(plan), {}, silent)
    return outcome._replace(report=worded(json.loads(json.dumps(outcome.report, allow_nan=False))))


def explainer_of(outcome):
    return Explainer(outcome.report, outcome.series, outcome.model.fitted_bytes())


def sound(outcome):
    last = outcome.report["samples"] - 1
    assert "live classifier gives" in explainer_of(outcome).sentences(last)[1]
    for answer in outcome.model.ahead(outcome.report["classes"], nothing, nothing):
        assert sum(answer["probabilities"].values()) == pytest.approx(1)
    return outcome.report
