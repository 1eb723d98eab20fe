"""Awkward labels, and starting from another tunnel."""

import json

import numpy as np
import pytest

from projects.errors import Refusal
from tests.ground.drives import CLASSES, by_ring, cycles, explainer_of, nothing, runs_of, studied
from workers.ground import transfer
from workers.ml.knowledge_file import Source


def sound(outcome):
    json.dumps(outcome.report, allow_nan=False)
    last = outcome.report["samples"] - 1
    assert "live classifier gives" in explainer_of(outcome).sentences(last)[1]
    for answer in outcome.model.ahead(outcome.report["classes"], nothing, nothing):
        assert sum(answer["probabilities"].values()) == pytest.approx(1)
    return outcome.report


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


def test_a_larger_machine_with_no_labels_starts_from_a_source(outcome):
    labels = runs_of(600, seed=3)
    sources = [Source("North", outcome.portable)]
    small, large = (
        studied(cycles(labels, 3, size=size), mapped=nothing, classes=[], sources=sources)
        for size in (1, 4)
    )
    report = sound(large)
    assert (report["rule"], report["classes"]) == ("source", CLASSES)
    assert report["sources"][0]["helped"] is None
    assert large.series["confidence"] == pytest.approx(small.series["confidence"], abs=1e-4)
    assert (large.series["predicted"] == labels).mean() > 0.5
    assert large.series["unsure"].all()
    assert large.portable is None


def test_a_source_that_helps_is_kept(outcome):
    labels = np.repeat([1, 2, 1, 0, 1, 2, 3, 2], 12)
    report = sound(studied(cycles(labels, 3), sources=[Source("North", outcome.portable)]))
    assert report["sources"][0]["helped"]
    assert sum(report["blend"].values()) == pytest.approx(1)


def test_a_misleading_source_changes_nothing(outcome):
    document = json.loads(outcome.portable)
    upside_down = json.dumps(document | {"classes": CLASSES[::-1]}).encode()
    rows = cycles(runs_of(400, seed=3), 3)
    with_it, without = studied(rows, sources=[Source("North", upside_down)]), studied(rows)
    assert "did not help" in with_it.report["sources"][0]["sentence"]
    assert with_it.model.fitted_bytes() == without.model.fitted_bytes()


def test_a_source_needs_its_channels(outcome):
    rows, sources = cycles(runs_of(100)), [Source("North", outcome.portable)]
    del rows["torque"]
    assert "lacks torque" in studied(rows, sources=sources).report["sources"][0]["sentence"]
    with pytest.raises(Refusal, match="North cannot be used: this log lacks torque"):
        studied(rows, mapped=nothing, sources=sources)


def test_a_source_with_other_classes_is_left_out_and_they_are_named(outcome):
    options = {"classes": list("0123"), "sources": [Source("North", outcome.portable)]}
    [source] = studied(cycles(runs_of(100)), **options).report["sources"]
    assert "its classes (II, III, IV, V)" in source["sentence"]


def test_a_class_may_be_named_as_a_spreadsheet_cell_has_it():
    classes = ["hard\u00a0rock", "软\u3000岩", "fault\nzone", "clay"]
    exported = studied(cycles(runs_of(200)), classes=classes).portable
    assert transfer.check(exported)["classes"] == classes


def test_a_portable_classifier_is_too_small_to_hold_rows(outcome):
    assert len(outcome.portable) < 1000
    assert transfer.check(outcome.portable) == {
        "format": 1,
        "channels": ["thrust", "torque", "penetration", "rpm"],
        "rows": 600,
        "classes": CLASSES,
    }


@pytest.mark.parametrize(
    "change",
    [
        {"format": 2},
        {"format": True},
        {"kind": "other"},
        {"extra": 1},
        {"rows": -1},
        {"channels": ["thrust", "torque", "penetration", "ring"]},
        {"classes": ["II", "II", "IV", "V"]},
        {"classes": ["II", "\0", "IV", ["V"]]},
        {"classes": ["II", "\0", "IV", "V"]},
        {"classes": ["II", "\ud800", "IV", "V"]},
        {"bias": [0, 0, 0, float("nan")]},
        {"bias": [0, 0, 0, 10**400]},
        {"weights": [[0] * 4] * 7},
    ],
)
def test_an_altered_classifier_is_refused(outcome, change):
    with pytest.raises(Refusal):
        transfer.check(json.dumps(json.loads(outcome.portable) | change).encode())


@pytest.mark.parametrize("data", [b"", b"\x80\x04K\x01.", b"[" * 50_000, b" " * 200_000], ids=len)
def test_other_bytes_are_refused(data):
    with pytest.raises(Refusal, match="not a ground classifier"):
        transfer.check(data)
