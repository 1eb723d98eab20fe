import numpy as np

from projects.progress import silent
from tests.ground.drives import CLASSES, by_ring, cycles, planned, runs_of, studied, tuned
from workers.ground import study
from workers.ground.wording import sentence


def test_the_simple_rule_is_used_and_named_where_fusion_does_not_beat_it():
    labels = np.repeat([0, 1, 0, 1, 0, 1], 100)
    plan = planned(cycles(np.zeros(600, int)), by_ring(labels), classes=CLASSES[:2], label_delay=1)
    outcome = study.finish(plan, tuned(plan), {}, silent)
    assert outcome.report["rule"] == "last_mapped"
    assert "did not beat repeating" in sentence(outcome.report["rule_sentence"])
    assert np.array_equal(outcome.series["fused"][200:], labels[199:-1])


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
