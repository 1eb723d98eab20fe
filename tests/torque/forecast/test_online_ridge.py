import numpy as np

from workers.torque.forecast.online_ridge import OnlineRidge


def test_the_ridge_takes_up_a_useful_correction_and_drops_it_again():
    random, ridge = np.random.default_rng(0), OnlineRidge.start(2)
    for worth in (1, 0):
        for _ in range(100):
            corrections = 3 * random.normal(size=(10, 2))
            ridge = ridge.after(corrections, worth * corrections[:, 0] + random.normal(size=10))
        np.testing.assert_allclose(ridge.weights, [worth, 0], atol=0.12)
