import numpy as np
import pytest

from tests.ground.drives import CLASSES, cycles, runs_of, studied
from workers.ground.explanations import explain
from workers.ground.shapley import shap_values


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("model", ["lightgbm", "svm"])
def test_shap_values_add_up_to_the_probabilities(classes, model):
    rows = cycles(runs_of(300, classes))
    report, series, live, _ = studied(rows, classes=CLASSES[:classes], models=[model])
    blend, names = live.model.blend, [each["name"] for each in report["importance"]]
    chances = blend(blend.lens.features({name: series[f"value:{name}"] for name in names}))
    for k in range(classes):
        total = report["shap_base"][k] + sum(series[f"shap:{k}:{name}"] for name in names)
        explained = ~np.isnan(total)
        assert explained.sum() > 100
        assert total[explained] == pytest.approx(chances[explained, k], abs=1e-5)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_shap_values_are_near_the_exact_ones_of_the_shap_library(outcome):
    import shap

    model = outcome.model.model
    blend, starts = model.blend, model.background
    names = blend.lens.names
    views = blend.lens.features({name: outcome.series[f"value:{name}"] for name in names})[100:101]

    def with_channels(chosen):
        mixed = [np.where(row[:, None] > 0, views, starts) for row in chosen]
        return np.array([blend(each).mean(axis=0) for each in mixed])

    exact = shap.KernelExplainer(with_channels, np.zeros((1, len(names)))).shap_values(
        np.ones(len(names)), l1_reg=0
    )
    [ours] = shap_values(blend, views, starts, blend.channels, rounds=2)
    assert ours == pytest.approx(exact, abs=0.03)


def test_the_channel_that_decides_the_class_ranks_first(outcome):
    importance = {each["name"]: each["overall"] for each in outcome.report["importance"]}
    assert next(iter(importance)) == "thrust"
    assert importance["oil"] < importance["thrust"] / 4


def test_any_ring_is_explained_in_words(outcome):
    report, series, live, _ = outcome
    index = next(i for i in range(500, 600) if np.isnan(series["shap:0:thrust"][i]))
    sentences = explain(report, series, index, live.fitted_bytes())
    assert sentences[0].startswith(f"Ring {index + 1} was predicted to be ")
    assert any(f"Thrust is {series['thrust'][index]:,.0f} kN" in each for each in sentences)
    assert "start of the drive" in explain(report, series, 0, live.fitted_bytes())[0]
