import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, r2_score

from benchmarks.torque.dual import common_knowledge_dual, ls_svr
from workers.torque.scores import score
from workers.torque.trls_svr import common_knowledge
from workers.torque.trls_svr.fresh_model import fresh_estimate
from workers.torque.trls_svr.kernel import rbf
from workers.torque.trls_svr.model import OnlineLsSvr, TrlsSvr
from workers.torque.trls_svr.modes import SvrFcm, memberships

quick = settings(max_examples=20, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 10_000)
penalties = st.floats(0.1, 200)


def sample(seed, rows=60):
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 4))
    return X, 1 + np.sin(3 * X[:, 0]) * X[:, 1] + 0.05 * rng.normal(size=rows)


@quick
@given(seeds, st.integers(1, 4), penalties, penalties, penalties)
def test_with_exact_features_the_primal_equals_the_dual(seed, modes, gamma, eta, lam):
    (X, y), (new, _) = sample(seed), sample(seed + 1)
    labels = np.arange(len(y)) % modes
    model = TrlsSvr(gamma=gamma, eta=eta, lam=lam, landmarks=len(y), kernel_gamma_=2.0)
    model.fit_knowledge(X, y, labels)
    dual = common_knowledge_dual(rbf(X, X, 2.0), y, labels, gamma, eta, lam)
    primal = rbf(new, model.landmarks_, 2.0) @ model.coefficients_
    np.testing.assert_allclose(primal, rbf(new, X, 2.0) @ dual, atol=1e-6, rtol=0)


def test_moments_summed_in_chunks_equal_those_of_all_rows(monkeypatch):
    X, y = sample(0)
    monkeypatch.setattr(common_knowledge, "CHUNK_ROWS", 7)
    G, h = common_knowledge.Moments.of(X, y, np.sqrt).centred()
    centred = np.sqrt(X) - np.sqrt(X).mean(axis=0)
    np.testing.assert_allclose(G, centred.T @ centred)
    np.testing.assert_allclose(h, centred.T @ y)


@quick
@given(seeds, st.floats(0, 50), penalties)
def test_the_transfer_update_minimises_equation_12(seed, mu, C):
    (X, y), (new, _) = sample(seed, 20), sample(seed + 1, 5)
    w0 = np.random.default_rng(seed).normal(size=4)
    eye, zeros = np.eye(4, 5), np.zeros(4)
    terms = np.vstack([eye, mu**0.5 * eye, C**0.5 * np.column_stack([X, np.ones(20)])])
    w = np.linalg.lstsq(terms, np.concatenate([zeros, mu**0.5 * w0, C**0.5 * y]))[0]
    estimates = fresh_estimate(X @ X.T, y, X @ w0, new @ X.T, new @ w0, mu, C)
    np.testing.assert_allclose(estimates, new @ w[:4] + w[4], atol=1e-8)


def test_mu_zero_is_an_ls_svr_on_the_fresh_rows():
    (X, y), (new, _) = sample(0, 200), sample(1)
    model = TrlsSvr(mus=[0.0], kernel_gamma=1.0).fit(X, y)
    fresh, scaled_new = model.inputs_.scale(X[-50:]), model.inputs_.scale(new)
    alpha, b = ls_svr(rbf(fresh, fresh, 1.0), y[-50:], 100.0)
    expected = rbf(scaled_new, fresh, 1.0) @ alpha + b
    np.testing.assert_allclose(model.predict(new), expected)
    np.testing.assert_allclose(OnlineLsSvr(kernel_gamma=1.0).fit(X, y).predict(new), expected)


def test_mu_falls_once_the_history_stops_applying():
    X, y = sample(0, 500)
    model = TrlsSvr(mus=[0.01, 15.0], kernel_gamma=1.0).fit(X[:400], y[:400])
    assert model.partial_fit(X[400:], 3 - y[400:]).state_.mu == 0.01


def test_svr_fcm_recovers_planted_modes_that_overlap_in_space():
    rng = np.random.default_rng(0)
    X, planted = rng.random((600, 2)), rng.integers(0, 2, 600)
    y = np.where(planted, 0.6 + 0.4 * X[:, 0], 0.5 * X[:, 1] ** 2) + 0.01 * rng.normal(size=600)
    found = SvrFcm(modes=2, kernel_gamma=0.3).fit(X, y).labels_
    assert np.mean(found == planted) > 0.98
    assert adjusted_rand_score(planted, KMeans(2, random_state=0).fit_predict(X)) < 0.05


def test_an_emptied_mode_is_dropped():
    labels = SvrFcm().fit(np.zeros((40, 1)), np.arange(40) % 2.0).labels_
    assert list(labels) == [0, 1] * 20


@quick
@given(arrays(float, (5, 3), elements=st.floats(0, 1e6)))
def test_memberships_sum_to_one_and_favour_the_nearest_mode(distances):
    u = memberships(distances, 2.0)
    np.testing.assert_allclose(u.sum(axis=1), 1)
    assert (u[np.arange(5), distances.argmin(axis=1)] == u.max(axis=1)).all()


def test_a_zero_residual_gives_full_membership():
    np.testing.assert_allclose(memberships(np.array([[0.3, 0, 2]]), 2.0), [[0, 1, 0]], atol=1e-12)


def test_scikit_learn_can_clone_an_estimator():
    assert clone(TrlsSvr(eta=5.0)).eta == 5.0


def test_the_four_scores():
    measured, predicted = np.array([100.0, 200.0]), np.array([200.0, 200.0])
    scored = score("last-value", measured, predicted)
    assert scored["r2"] == r2_score(measured, predicted) == -1
    assert (scored["mae"], scored["rmse"], scored["mape"]) == (50, 5000**0.5, 50)
