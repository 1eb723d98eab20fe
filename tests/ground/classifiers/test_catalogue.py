import numpy as np
import pytest

from tests.ground.drives import cycles, planned, runs_of
from workers.ground.classifiers import exports
from workers.ground.classifiers.catalogue import CATALOGUE
from workers.ground.study.training import Trainer
from workers.ml.packing import pack, unpack


@pytest.mark.parametrize("model", CATALOGUE)
def test_each_model_learns_the_ground_and_is_stored_as_arrays(model):
    plan = planned(cycles(runs_of(600, mean_run=25)))
    fold = plan.forward[-1]
    trainer = Trainer(plan, fold, model)
    member = unpack(pack(trainer.fit(CATALOGUE[model].first_guess, lambda: None)))
    chances = member(trainer.features[fold.test])
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (chances.argmax(axis=1) == plan.samples.mapped[fold.test]).mean() > 0.6


@pytest.fixture(params=[2, 4], ids=["two classes", "four classes"])
def table(request):
    random = np.random.default_rng(0)
    y = np.arange(240) % request.param
    return (random.normal(size=(240, 5)) + 0.6 * y[:, None]).astype("f4"), y, request.param


def test_scikit_learns_models_predict_the_same_as_arrays(table):
    from sklearn import ensemble, linear_model, svm

    x, y, _ = table
    for export, model in (
        (exports.linear, linear_model.LogisticRegression()),
        (exports.bagged, ensemble.RandomForestClassifier(10, max_depth=5)),
        (exports.bagged, ensemble.ExtraTreesClassifier(10, max_depth=5)),
    ):
        assert export(model.fit(x, y))(x) == pytest.approx(model.predict_proba(x), abs=1e-5)
    boosted = ensemble.AdaBoostClassifier(n_estimators=15, random_state=0).fit(x, y)
    assert np.array_equal(exports.adaboost(boosted)(x).argmax(axis=1), boosted.predict(x))
    machine = svm.SVC(gamma=0.2, decision_function_shape="ovo").fit(x, y)
    exported = exports.support_vectors(machine)
    assert exported.margins(x).ravel() == pytest.approx(
        machine.decision_function(x).ravel(), abs=1e-3
    )
    assert (exported(x).argmax(axis=1) == machine.predict(x)).mean() > 0.9


def test_boosted_trees_predict_the_same_as_arrays(table):
    import catboost
    import lightgbm
    import xgboost

    x, y, classes = table
    options = {"objective": "multiclass", "num_class": classes, "verbose": -1, "num_threads": 1}
    light = lightgbm.train(options, lightgbm.Dataset(x, y), 10)
    assert exports.lightgbm(light, classes)(x) == pytest.approx(light.predict(x), abs=1e-5)
    options = {"objective": "multi:softprob", "num_class": classes, "base_score": 0, "nthread": 1}
    data = xgboost.DMatrix(x, y, nthread=1)
    extreme = xgboost.train(options, data, 10)
    assert exports.xgboost(extreme, classes)(x) == pytest.approx(extreme.predict(data), abs=1e-5)
    cat = catboost.CatBoostClassifier(
        10, loss_function="MultiClass", thread_count=1, silent=True, allow_writing_files=False
    ).fit(x, y)
    assert exports.catboost(cat, classes)(x) == pytest.approx(cat.predict_proba(x), abs=1e-5)


@pytest.mark.parametrize("kind", ["lstm", "cnn"])
def test_a_network_gives_the_same_outputs_without_jax(kind):
    import jax

    from workers.ml import networks
    from workers.ml.network_weights import Weights

    network = networks._KINDS[kind](3, 4, 2, jax.random.key(0))
    window = np.random.default_rng(0).normal(size=(8, 3)).astype("f4")
    arrays = [*network.arrays(3), network.head.weight, network.head.bias]
    [found] = Weights(kind, [np.array(array) for array in arrays])(window[None])
    assert found == pytest.approx(np.array(jax.jit(lambda x: network(x, 1.0))(window)), abs=1e-5)
