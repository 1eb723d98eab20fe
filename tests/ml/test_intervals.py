import numpy as np

from workers.ml.intervals import Calibration


def test_intervals_keep_their_coverage_when_errors_grow_and_shrink():
    random, growth = np.random.default_rng(0), np.ones(10)
    calibration = Calibration.of(random.normal(size=100), np.ones(100), 10)
    for size in (1, 8, 0.3):
        inside = []
        for errors in size * random.standard_t(3, (150, 10)):
            inside.append(np.abs(errors) <= calibration.half_width(growth))
            calibration = calibration.after(errors, growth)
        assert 0.87 < np.mean(inside) < 0.93
