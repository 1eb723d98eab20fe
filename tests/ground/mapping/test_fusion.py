import numpy as np

from tests.ground.drives import CLASSES, by_ring, cycles, runs_of, studied
from workers.ground.classifiers.ordinal import SPREAD
from workers.ground.mapping.fusion import Fusion, LongSection


def test_a_machine_that_tells_nothing_does_not_overrule_the_mapping():
    labels = np.repeat([0, 1, 0, 1, 0, 1], 100)
    rows = cycles(np.zeros(600, int))
    outcome = studied(rows, mapped=by_ring(labels), classes=CLASSES[:2], label_delay=1)
    assert np.array_equal(outcome.series["fused"][200:], labels[199:-1])


def test_an_error_at_the_last_mapped_face_is_not_taken_for_a_change_of_ground():
    def predicted(score_when_mapped):
        scores = np.r_[[score_when_mapped] * 70, [2.8] * 30]
        evidence = np.exp(-((scores[:, None] - np.arange(4)) ** 2) / (2 * SPREAD**2))
        evidence /= evidence.sum(axis=1, keepdims=True)
        nothing = np.full(100, -1)
        section = LongSection(evidence, np.full(100, 1), nothing, nothing * np.nan)
        fusion = Fusion(1.0, 1.0, np.nan, run=60, runs_learnt=50, design_weight=0, ordered=True)
        return fusion(section, section.faces(np.array([99]), 30)).argmax()

    assert predicted(score_when_mapped=1) == 3
    assert predicted(score_when_mapped=2.8) == 1


def test_a_good_design_profile_is_used_and_a_wrong_one_does_little_harm():
    labels = runs_of(900)
    rows = cycles(labels, noise=0.6)
    without, right, wrong = (
        studied(rows, design=by_ring(design), label_delay=30).report["horizons"]
        for design in (labels[:0], labels, runs_of(900, seed=7))
    )
    assert without[0]["design"] is None
    assert right[0]["fused"]["accuracy"] > max(0.9, without[0]["fused"]["accuracy"])
    assert right[-1]["fused"]["accuracy"] > 0.85
    assert wrong[0]["fused"]["accuracy"] > without[0]["fused"]["accuracy"] - 0.05
