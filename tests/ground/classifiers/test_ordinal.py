import numpy as np
import pytest

from tests.ground.drives import CLASSES, cycles, nothing, runs_of, studied
from workers.ground.scale import completed, is_ordered


def predicted(outcome, rows, classes):
    return [each["label"] for each in outcome.model.predict(rows, classes, nothing, nothing)]


def test_ground_weaker_than_any_that_was_mapped_is_given_the_next_class():
    rows, weaker = cycles(runs_of(400, 3)), cycles(np.full(40, 3), seed=1)
    ordinal, trees = (
        studied(rows, classes=CLASSES[:3], models=[model]) for model in ("ordinal", "lightgbm")
    )
    assert predicted(ordinal, weaker, CLASSES[:3])[10:].count("V") > 25
    assert "V" not in predicted(trees, weaker, CLASSES[:3])
    assert "V. It is predicted from the order of the classes alone." in ordinal.report["notes"][0]


def test_labels_keep_their_names_when_a_class_is_added_before_them():
    report = studied(cycles(runs_of(200, 2)), classes=["IV", "V"], models=["ordinal"]).report
    assert report["classes"] == CLASSES
    assert report["class_counts"] == [0, 0, *np.bincount(runs_of(200, 2))]


def test_a_sites_own_classes_are_ranked_by_how_they_bore():
    labels, shuffled = runs_of(600), np.array([2, 0, 3, 1])
    rows = cycles(labels) | {"ground_class": shuffled[labels] * 1.0}
    report = studied(rows, classes=list("abcd"), models=["ordinal"]).report
    assert not report["ordered"]
    assert report["horizons"][0]["machine"]["accuracy"] > 0.8


def test_the_ordinal_model_gives_way_only_to_a_clear_lead():
    labels, models = runs_of(900), ["ordinal", "lightgbm"]
    assert studied(cycles(labels), models=models).report["winner"] == "ordinal"
    # The classes' numbers say nothing of how they bore.
    rows = cycles(labels) | {"ground_class": np.array([2, 0, 3, 1.0])[labels]}
    assert studied(rows, models=models).report["winner"] == "lightgbm"


@pytest.mark.parametrize(
    ("classes", "scale", "ordered"),
    [
        (["III", "IV"], CLASSES, True),
        (["I", "VI"], ["I", *CLASSES, "VI"], True),
        (["rock", "soil"], ["rock", "soil"], True),
        (["0", "1", "2"], ["0", "1", "2"], True),
        (["clay", "granite"], ["clay", "granite"], False),
    ],
)
def test_only_rock_classes_are_completed_and_only_schemes_and_numbers_are_ordered(
    classes, scale, ordered
):
    assert (completed(classes), is_ordered(scale)) == (scale, ordered)
