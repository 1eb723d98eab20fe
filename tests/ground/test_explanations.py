from itertools import combinations
from math import comb

import numpy as np
import pytest

from tests.ground.drives import cycles, explainer_of, runs_of, studied
from workers.ground.explanations import Explainer
from workers.ground.study.importance import shap_values


def exact_values(blend, features, references):
    """Shapley's formula over every coalition of channels, for one sample."""
    count = len(features)

    def worth(coalition):
        present = np.isin(np.arange(count), coalition)[:, None]
        return blend(np.where(present, features, references)).mean(axis=0)

    coalitions = {c: worth(c) for n in range(count + 1) for c in combinations(range(count), n)}
    return np.array(
        [
            sum(
                (coalitions[tuple(sorted((*c, channel)))] - value) / comb(count - 1, len(c)) / count
                for c, value in coalitions.items()
                if channel not in c
            )
            for channel in range(count)
        ]
    )


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("model", ["lightgbm", "svm"])
def test_shap_values_add_up_to_the_probabilities(classes, model):
    outcome = studied(cycles(runs_of(300, classes)), classes=list("abcd")[:classes], models=[model])
    explainer, base = explainer_of(outcome), np.array(outcome.report["shap_base"])
    chances = explainer.blend(explainer.features)
    assert len(explainer.rows) == 240
    assert base + explainer.stored.sum(axis=1).T == pytest.approx(chances[explainer.rows], abs=1e-5)
    for index in range(300):
        k, shares = explainer.shap_values(index)
        assert base[k] + shares.sum() == pytest.approx(chances[index, k], abs=1e-5)


def test_shap_values_are_near_the_exact_ones(outcome):
    model, features = outcome.model.model, explainer_of(outcome).features[[100, 300, 500]]
    exact = np.array([exact_values(model.blend, each, model.background) for each in features])
    found = shap_values(model.blend, features, model.background)
    assert np.abs(found - exact).sum() < 0.1 * np.abs(exact).sum()


def test_interpolated_values_are_near_the_exact_ones(outcome):
    model, explainer, found, exact = outcome.model.model, explainer_of(outcome), [], []
    for index in np.setdiff1d(np.arange(600), explainer.rows)[::30]:
        k, shares = explainer.shap_values(index)
        values = exact_values(model.blend, explainer.features[index], model.background)
        found.append(shares)
        exact.append(values[explainer.channels, k])
    assert np.abs(np.subtract(found, exact)).sum() < 0.15 * np.abs(exact).sum()


def test_the_channel_that_decides_the_class_ranks_first(outcome):
    importance = {each["name"]: each["overall"] for each in outcome.report["importance"]}
    assert next(iter(importance)) == "thrust"
    assert importance["oil"] < importance["thrust"] / 4


def test_a_run_whose_model_cannot_be_loaded_explains_the_nearest_stored_ring(outcome):
    stored = np.flatnonzero(~np.isnan(outcome.series["shap:0:thrust"]))
    index = next(index for index in stored[200:] if index + 1 not in stored)
    without = Explainer(outcome.report, outcome.series, b"")
    assert without.sentences(index + 1) == explainer_of(outcome).sentences(index)


def test_any_ring_is_explained_in_words(outcome):
    series, explainer = outcome.series, explainer_of(outcome)
    index = next(i for i in range(500, 600) if np.isnan(series["shap:0:thrust"][i]))
    sentences = explainer.sentences(index)
    assert sentences[0].startswith(f"Ring {index + 1} was predicted to be ")
    assert any(f"Thrust is {series['thrust'][index]:,.0f} kN" in each for each in sentences)
    assert "start of the drive" in explainer.sentences(0)[0]
