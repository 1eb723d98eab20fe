"""Starting from another tunnel."""

import json

import numpy as np
import pytest

from projects.errors import Refusal
from tests.ground.drives import (
    CLASSES,
    cycles,
    nothing,
    runs_of,
    sound,
    studied,
)
from workers.ground import transfer
from workers.ml.knowledge_file import Source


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
    assert report["blend"]["source:North"] == report["sources"][0]["weight"] >= 0.25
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
