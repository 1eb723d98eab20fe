"""The default on each section of the paper's study, and with each of its parts taken out."""

import copy
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.figures import Figure, show
from benchmarks.torque.scores import latest
from benchmarks.torque.series import SERIES, Series
from benchmarks.torque.stretches import starts
from projects.columns import Floats
from workers.ml.trees import Forest
from workers.torque.data.dataset import Dataset
from workers.torque.data.rows import Rows
from workers.torque.data.sampling import Sampling
from workers.torque.ensemble import boosted_filter, features, kalman, likelihood, model
from workers.torque.estimator import LastValue
from workers.torque.replay import replay
from workers.torque.scores import mae, score
from workers.torque.settings import Settings
from workers.torque.study.sections import cut
from workers.torque.transfer.gain import KNOWN_ROWS

BATCH_ROWS = Settings().batch_rows
SECTION_ROWS = 2000
_DAY = 86_400

type Case = tuple[list[str], Rows, Rows]  # the inputs' kinds, the history and the scored rows


def measure() -> Iterator[Figure]:
    drives = {name: latest(load()) for name, load in SERIES.items()}
    hardrock = SERIES["hardrock a"]()
    seventh = np.flatnonzero(np.diff(hardrock.columns["time"]) > _DAY)[5] + 1
    drives["the first six cycles of hardrock a"] = hardrock[:seventh]
    worst = {name: worst_section(series) for name, series in drives.items()}
    yield Figure(
        "RMSE on each drive's worst section of the paper's study, over the last value's",
        "; ".join(f"{name} {own / last:.2f}x" for name, (own, last) in worst.items()),
        "the last value's: " + "; ".join(f"{last:.0f}" for _, last in worst.values()),
        "at most 1.1x",
        all(own <= 1.1 * last for own, last in worst.values()),
    )
    rises = dict(sorted(ablation(), key=lambda part: -max(part[1])))
    yield Figure(
        "Without each part, the most that MAE rises on any drive",
        "; ".join(f"{part} {max(each):.1f} %" for part, each in rises.items()),
        "on average: " + "; ".join(f"{np.mean(each):.1f}" for each in rises.values()),
        "1 % or more",
        all(max(each) >= 1 for each in rises.values()),
    )


def fitted(kinds: list[str], history: Rows) -> model.Ensemble:
    return model.Ensemble(kinds=kinds).fit(history.X, history.y, history.time)


def estimates(ensemble: model.Ensemble, test: Rows) -> Floats:
    return replay(copy.copy(ensemble), test, BATCH_ROWS)


def worst_section(series: Series) -> tuple[float, float]:
    """The default's RMSE there, and the last value's."""
    splits, inputs = cut(series.columns, series.kinds, Settings())
    kinds, pairs = [series.kinds.get(each, each) for each in inputs], []
    for split in splits:
        history, test = split.history, split.test
        naive = replay(LastValue().fit(history.X, history.y), test, BATCH_ROWS)
        answers = estimates(fitted(kinds, history), test), naive
        own, last = (score("", test.y, each)["rmse"] for each in answers)
        pairs.append((own, last))
    return max(pairs, key=lambda pair: pair[0] / pair[1])


def cases() -> dict[str, list[Case]]:
    """For each drive, two stretches with a history, and three starts with next to none."""

    def case(rows: Series, known: int) -> Case:
        dataset = Dataset.of(rows.columns, rows.kinds, np.arange(len(rows)), known)
        return dataset.kinds, *dataset.split()

    found = {}
    for name, load in SERIES.items():
        rows = load().boring()
        spans = [rows[:end][-SECTION_ROWS:] for end in (2 * len(rows) // 3, len(rows))]
        found[name] = [case(span, len(span) * 3 // 4) for span in spans]
        found[f"{name}, at the start"] = [case(span, KNOWN_ROWS) for span in starts(name)[::2]]
    return found


def parts() -> dict[str, AbstractContextManager[Any]]:
    """Each takes one part out of the filter while it is entered."""
    effects, strongest = features.FeatureMap._effects, likelihood._strongest

    def without_sudden(self: Any, levels: Floats, changes: Floats, sudden: Floats) -> Any:
        return effects(self, levels, changes, 0 * sudden)

    def without_drift(*arguments: Any) -> kalman.KalmanFilter:
        found = strongest(*arguments)
        return replace(found, variances=found.variances * (found.ages != features.SLOPE))

    return {
        "trees": patch.object(boosted_filter, "grow", lambda *_: Forest.of([])),
        "ripple": patch.object(Sampling, "resolves_angle", False),
        "tuned clock": patch.object(Sampling, "tuned", lambda self, *_: self),
        "products of the main channels": patch.object(features, "_PRODUCT", 0),
        "running means": patch.object(features, "_MEAN_SPANS", np.empty((0, 1))),
        "sudden changes": patch.object(features.FeatureMap, "_effects", without_sudden),
        "other channels' changes": patch.object(features, "_OTHER_CHANGE", 0),
        "drift of the weights": patch.object(likelihood, "_strongest", without_drift),
        "steps in the level": patch.object(kalman, "_STEP_SHARE", 0),
        "variances that follow the ground": patch.object(kalman, "ADAPTATION", 0),
    }


def ablation() -> Iterator[tuple[str, list[float]]]:
    """By part, how many per cent MAE rises without it in each group of cases."""
    tried = cases()

    def fit_all() -> dict[str, list[model.Ensemble]]:
        return {
            name: [fitted(kinds, past) for kinds, past, _ in own] for name, own in tried.items()
        }

    def errors(models: dict[str, list[model.Ensemble]]) -> dict[str, Floats]:
        return {
            name: np.array(
                [mae(c[2].y, estimates(m, c[2])) for m, c in zip(models[name], own, strict=True)]
            )
            for name, own in tried.items()
        }

    def rises(found: dict[str, Floats]) -> list[float]:
        return [100 * float(np.mean(found[name] / whole[name] - 1)) for name in whole]

    models = fit_all()
    whole = errors(models)
    for place, member in list(enumerate(model.MEMBERS))[1:]:
        with patch.object(model, "PRIORS", model.PRIORS * (np.arange(len(model.MEMBERS)) != place)):
            yield member, rises(errors(models))
    for part, taken_out in parts().items():
        with taken_out:
            yield part, rises(errors(fit_all()))


if __name__ == "__main__":
    show(measure())
