import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.data import DATA
from benchmarks.torque.series import hardrock
from tests.torque.drives import KINDS, drive, rows_of, run_on
from workers.torque.data.rows import Rows
from workers.torque.ensemble.model import Ensemble
from workers.torque.estimator import Estimator, LastValue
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


@pytest.mark.parametrize("rows", [7, 143])
def test_many_batches_at_once_give_what_each_in_turn_does(fitted, paper, rows):
    test, later = TEST[:rows], TEST[rows:][:10]
    for model in (fitted, paper):
        at_once, in_turn = copy.copy(model), copy.copy(model)
        expected = Estimator.step_batches(in_turn, test.X, test.y, test.time, 10)
        np.testing.assert_allclose(replay(at_once, test, 10), expected, rtol=1e-6)
        np.testing.assert_allclose(*(m.predict(later.X, later.time) for m in (at_once, in_turn)))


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
def test_the_filter_ends_the_same_however_rows_are_batched(fitted, cut):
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


def test_a_new_setting_of_a_channel_that_was_held_steady_sends_no_estimate_far():
    """At a steady setting rpm dips a little under load, and a restart is far below that setting."""
    columns = drive(900)
    load = (columns["torque"] - columns["torque"].mean()) / columns["torque"].std()
    columns["rpm"] = 7 - 0.01 * load + 0.003 * np.random.default_rng(0).normal(size=900)
    columns["rpm"][805:] -= 1.3
    columns["advance_speed"] = columns["rpm"] * columns["penetration"]
    columns["time"][805:] += 86_400
    rows = rows_of(columns)
    models = (fit(each, rows[:800]) for each in (Ensemble(kinds=KINDS), LastValue()))
    own, naive = (np.abs(replay(each, rows[800:], 10) - rows.y[800:]).max() for each in models)
    assert own < 1.5 * naive


@pytest.mark.skipif(not DATA.exists(), reason="the public drives are not here")
def test_a_real_restart_at_another_rpm_sends_no_estimate_far():
    log = hardrock()
    fourth = np.flatnonzero(np.diff(log.columns["time"]) > 86_400)[2] + 1
    rows = log[fourth - 2500 : fourth + 402]
    own, *_, naive = run_on(rows.columns, rows.kinds).report["scores"]
    assert own["rmse"] < naive["rmse"]
    assert own["worst"] < 1.5 * naive["worst"]
