import numpy as np

from workers.ground.mapping.cusum import classes_in_force


def test_a_slight_lead_must_last_to_change_the_class_and_a_clear_one_need_not():
    second = np.array([0.3, 0.55, 0.45, 0.55, 0.3, 0.7, 0.7, 0.7, 0.45, 0.05])
    found = classes_in_force(np.c_[1 - second, second], np.arange(10), np.zeros(10, bool), run=50)
    assert found.tolist() == [0, 0, 0, 0, 0, 0, 0, 1, 1, 0]
