"""Awkward labels."""

import numpy as np
import pytest

from projects.errors import Refusal
from tests.ground.drives import (
    CLASSES,
    by_ring,
    cycles,
    nothing,
    runs_of,
    sound,
    studied,
)


@pytest.mark.parametrize(
    ("labels", "sentence"),
    [
        ([], "No ring of this drive has a mapped ground class"),
        ([1] * 100, "Every mapped ring is of class III"),
        ([0, 1] * 4, "Only 8 rings are mapped"),
    ],
)
def test_too_few_labels_are_refused_in_a_sentence(labels, sentence):
    with pytest.raises(Refusal, match=sentence):
        studied(cycles(runs_of(100)), mapped=by_ring(np.array(labels, int)))


def test_a_log_with_no_rows_no_boring_or_no_channel_is_refused():
    rows = cycles(runs_of(100))
    for log, sentence in (
        ({"thrust": np.zeros(0)}, "no rows"),
        (rows | {"thrust": np.zeros(100)}, "never boring"),
        ({name: rows[name] for name in ("ring", "ground_class")}, "No channel"),
    ):
        with pytest.raises(Refusal, match=sentence):
            studied(log)


FAST = ["logistic", "svm", "lightgbm", "xgboost", "adaboost", "catboost"]


def test_a_class_of_two_rows_is_learnt_with_a_warning():
    labels = runs_of(200, 2)
    labels[[20, 21]] = 3
    report = sound(studied(cycles(labels), models=FAST))
    assert any("V is mapped at only 2" in note for note in report["notes"])
    assert report["smote"]["counts_after"][3] == max(report["smote"]["counts_before"])


@pytest.mark.parametrize("earlier", [1, 2])
def test_a_class_first_met_in_the_last_stretch_is_known_to_the_live_model(earlier):
    labels = np.r_[np.arange(180) // 15 % earlier, [3] * 20]
    outcome = studied(cycles(labels), models=FAST)
    report = sound(outcome)
    assert any("V is first met in the last stretch" in note for note in report["notes"])
    assert report["models"][0]["scores"]["per_class"][3]["recall"] == 0
    answers = outcome.model.predict(cycles(np.full(10, 3)), CLASSES, nothing, nothing)
    assert answers[-1]["label"] == "V"


@pytest.mark.parametrize("preset", ["quick", "paper"])
def test_the_fewest_labels_allowed_make_a_study(preset):
    sound(studied(cycles(np.arange(20) // 3 % 2), models=FAST, preset=preset))


def test_sparse_labels_gaps_and_an_unmapped_end_are_all_predicted():
    labels = runs_of(900)
    rows = cycles(labels)
    rows["oil"][:400], rows["torque"][::7] = np.nan, np.nan
    mapped = np.where(np.arange(700) % 5, -1, labels[:700])
    outcome = studied(rows, mapped=by_ring(mapped))
    assert sound(outcome)["labelled"] == 140
    assert (outcome.series["predicted"][700:] == labels[700:]).mean() > 0.6
