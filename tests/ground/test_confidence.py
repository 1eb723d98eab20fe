import numpy as np
import pytest

from tests.ground.drives import CLASSES, cycles, nothing, runs_of, studied
from workers.ground.arrays import softmax
from workers.ground.confidence import capped, fit_ceiling, fit_temperature, likely


@pytest.fixture
def calibrated():
    random = np.random.default_rng(0)
    logits = random.normal(0, 1.5, (5000, 4))
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def test_sets_of_calibrated_probabilities_hold_the_truth_nine_times_in_ten(calibrated):
    logits, truth = calibrated
    assert likely(softmax(logits))[np.arange(5000), truth].mean() == pytest.approx(0.9, abs=0.02)


def test_the_temperature_undoes_overconfidence(calibrated):
    logits, truth = calibrated
    assert fit_temperature(softmax(1.4 * logits), truth) == pytest.approx(1.4, abs=0.15)


def test_a_few_runs_of_ground_cannot_earn_much_confidence():
    few, many = np.repeat([0, 1], 200), np.tile(np.repeat([0, 1], 4), 50)
    temperatures = [fit_temperature(0.2 + 0.6 * np.eye(2)[each], each) for each in (few, many)]
    assert temperatures[0] > 1 > 0.2 > temperatures[1]


def test_no_answer_is_surer_than_the_sure_ones_have_been_right():
    truth = np.tile(np.repeat([0, 1], 5), 100)
    guesses = np.where(np.arange(1000) % 10 < 3, 2, truth)
    chances = 0.02 + 0.94 * np.eye(3)[guesses]
    lowered = capped(chances, fit_ceiling(chances, truth))
    assert lowered[5] == pytest.approx([0.183, 0.633, 0.183], abs=0.005)
    assert np.array_equal(lowered.argmax(axis=1), guesses)


def test_a_short_noisy_drive_is_mostly_unsure_and_its_sets_hold_the_truth():
    labels = runs_of(700)
    outcome = studied(cycles(labels[:100], noise=0.6), models=["ordinal"])
    answers = outcome.model.predict(cycles(labels[100:], 1, 0.6), CLASSES, nothing, nothing)
    held = [CLASSES[k] in each["likely"] for k, each in zip(labels[100:], answers, strict=True)]
    assert np.mean([each["unsure"] for each in answers]) > 0.5
    assert np.mean(held) > 0.85
