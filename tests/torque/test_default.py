import copy
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.torque.drives import KINDS, drive, rows_of
from workers.torque.data.rows import Rows
from workers.torque.data.sampling import Sampling
from workers.torque.ensemble.kalman import KalmanFilter
from workers.torque.ensemble.likelihood import fit_filter
from workers.torque.ensemble.model import Ensemble
from workers.torque.estimator import LastValue
from workers.torque.forecast.online_ridge import OnlineRidge
from workers.torque.replay import replay
from workers.torque.scores import mae
from workers.torque.trls_svr.model import TrlsSvr

quick = settings(max_examples=15, derandomize=True, deadline=None, database=None)
ROWS = rows_of(drive(1300))
HISTORY, TEST = ROWS[:1000], ROWS[1000:]


def fit(model, rows=HISTORY):
    return model.fit(rows.X, rows.y, rows.time)


def error(model, rows=TEST):
    return mae(rows.y, replay(copy.copy(model), rows, 10))


@pytest.fixture(scope="module")
def fitted():
    return fit(Ensemble(kinds=KINDS))


@pytest.fixture(scope="module")
def paper():
    return fit(TrlsSvr(kernel_gamma=0.3))


def test_it_beats_the_paper_and_the_last_value(fitted, paper):
    assert error(fitted) < 0.8 * error(paper) < 0.8 * error(fit(LastValue()))


def test_it_gains_from_the_cutterhead_angle(fitted):
    untimed = Ensemble(kinds=KINDS).fit(HISTORY.X, HISTORY.y)
    assert error(fitted) < 0.85 * error(untimed)


@quick
@given(st.integers(1, 59), st.integers(0, 100))
def test_later_rows_change_no_earlier_estimate_even_within_a_batch(fitted, paper, cut, seed):
    rows, random = TEST[:60], np.random.default_rng(seed)
    X, y, time = rows.X.copy(), rows.y.copy(), rows.time.copy()
    X[cut:] *= random.uniform(0.1, 3, X[cut:].shape)
    time[cut:] += 1000
    y[(cut - 1) // 10 * 10 :] *= 2  # a batch's own torque is in its future too
    for model in (fitted, paper):
        before, after = (replay(copy.copy(model), r, 10) for r in (rows, Rows(X, y, time)))
        np.testing.assert_allclose(after[:cut], before[:cut], rtol=1e-12)
        assert not np.allclose(after[cut:], before[cut:])


@quick
@given(st.integers(1, 99))
def test_the_tracker_ends_the_same_however_rows_are_batched(fitted, cut):
    def posterior(*parts):
        model = copy.copy(fitted)
        for part in parts:
            model.partial_fit(part.X, part.y, part.time)
        return model.state_.filter_state.posterior

    whole, split = posterior(TEST[:100]), posterior(TEST[:cut], TEST[cut:100])
    np.testing.assert_allclose(split.mean, whole.mean, atol=1e-8)
    np.testing.assert_allclose(split.covariance, whole.covariance, atol=1e-10)


def test_units_and_machine_size_do_not_matter():
    scaled = Rows(ROWS.X * [1000, 1, 0.06, 25.4], ROWS.y * 40, ROWS.time)
    plain, large = (
        replay(fit(Ensemble(kinds=KINDS), rows[:150]), rows[150:250], 10) for rows in (ROWS, scaled)
    )
    np.testing.assert_allclose(large, 40 * plain, rtol=1e-3)


def test_a_sensor_that_dies_costs_little(fitted):
    dead = TEST.X.copy()
    dead[50:, KINDS.index("thrust")] = 0
    assert error(fitted, Rows(dead, TEST.y, TEST.time)) < error(fit(LastValue()))


@quick
@given(st.integers(0, 1000))
def test_the_filter_equals_the_gaussian_process_that_it_stands_for(seed):
    random, rows = np.random.default_rng(seed), 25
    columns, ages = np.array([0, 0, 0, 0, 1, 2]), np.array([0, 0, 0, 0, 1, 2])
    spans, variances = random.uniform(1, 50, 6), random.uniform(0.1, 2, 6)
    kalman = KalmanFilter(random.normal(size=3), 0.5, columns, ages, spans, variances)
    design = np.column_stack([np.ones(rows), random.normal(size=(rows, 2))])
    ageing = 1 + 20.0 * (random.random((rows, 3)) < 0.1)
    age, drift = ageing.cumsum(axis=0), random.uniform(-0.5, 0.5, rows)
    K = sum(
        v * np.outer(design[:, c], design[:, c]) * np.exp(-np.abs(age[:, [a]] - age[:, a]) / span)
        for c, a, span, v in zip(columns, ages, spans, variances, strict=True)
    )
    by_process = K[20:, :20] @ np.linalg.solve(K[:20, :20] + 0.5 * np.eye(20), drift[:20])
    z = design @ kalman.w0 + drift
    with mock.patch("workers.torque.ensemble.kalman.ADAPTATION", 0):
        posterior, _, _ = kalman.update(kalman.prior(), design[:20], ageing[:20], z[:20])
    parts = kalman.components(posterior.mean, design[20:], age[20:] - age[19])
    np.testing.assert_allclose(parts[:, 1:].sum(axis=1), by_process, atol=1e-9)


def test_learning_tells_a_lasting_weight_from_a_drifting_and_an_idle_one():
    random, rows = np.random.default_rng(0), 3000
    effects = random.normal(size=(rows, 3))
    drifting = 0.5 * np.sin(np.arange(rows) / 40)
    z = 0.7 * effects[:, 0] + drifting * effects[:, 1] + 0.1 * random.normal(size=rows)
    kalman = fit_filter(np.column_stack([np.ones(rows), effects]), np.ones((rows, 3)), z, 0)
    np.testing.assert_allclose(kalman.w0[[1, 3]], [0.7, 0], atol=0.02)
    lasting, drifts, idle = (kalman.variances[kalman.columns == c].sum() for c in (1, 2, 3))
    assert drifts > 10 * max(lasting, idle)


def test_the_clock_finds_the_true_step_and_gearing_behind_cut_stamps():
    moments = 1.014 * np.delete(np.arange(2500), [300, 900, 1700])
    angle = 2 * np.pi * 1.008 * 8 * moments / 60
    torque = 30 + np.sin(angle) + np.sin(4 * angle) + np.sin(7 * angle)
    stamps = np.floor(moments)
    sampling = Sampling.of(stamps).tuned(stamps, np.full(len(stamps), 8.0), torque)
    assert (sampling.step, sampling.rpm_factor) == pytest.approx((1.014, 1.008), abs=0.0021)
    seconds, _ = sampling.elapsed(stamps, np.nan)
    assert np.median(np.abs(seconds[1:] - np.diff(moments))) < 0.003


def test_several_rows_to_a_stamp_are_spread_over_it():
    assert Sampling.of(np.arange(400) // 4 * 1.0).step == pytest.approx(0.25, abs=0.01)


def test_a_blend_takes_up_a_useful_correction_and_drops_it_again():
    random, ridge = np.random.default_rng(0), OnlineRidge.start(2)
    for worth in (1, 0):
        for _ in range(100):
            corrections = 3 * random.normal(size=(10, 2))
            ridge = ridge.after(corrections, worth * corrections[:, 0] + random.normal(size=10))
        np.testing.assert_allclose(ridge.weights, [worth, 0], atol=0.12)
