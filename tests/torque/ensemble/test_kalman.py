from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from workers.torque.ensemble.kalman import KalmanFilter
from workers.torque.ensemble.likelihood import fit_filter

quick = settings(max_examples=15, derandomize=True, deadline=None, database=None)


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
