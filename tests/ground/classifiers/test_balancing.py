import numpy as np
import pytest

from workers.ground.classifiers.balancing import balanced, by_run


def test_smote_interpolates_within_a_class_and_weights_a_class_of_one_row():
    y = np.repeat([0, 1, 2], [50, 2, 1])
    x = (10 * y[:, None] + np.random.default_rng(0).random((53, 3))).astype("f4")
    new_x, new_y, weights = balanced(x, y, by_run(y), "smote", 30, 0)
    assert np.bincount(new_y).tolist() == [30, 30, 1]
    assert np.array_equal(new_x // 10, np.tile(new_y[:, None], 3))
    assert np.bincount(new_y, weights) == pytest.approx([61 / 3] * 3)
