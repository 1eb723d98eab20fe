import numpy as np
import pytest

from workers.torque.data.sampling import Sampling


def test_the_true_step_and_rpm_are_found_behind_cut_stamps():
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
