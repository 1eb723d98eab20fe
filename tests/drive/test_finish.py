import numpy as np

from projects.drive.finish import Spells, _widening


def test_streaks_of_good_and_bad_days_widen_the_range():
    mixed, streaks = (Spells(each([5.0, 15.0], 15), np.ones(30)) for each in (np.tile, np.repeat))
    # Student's t for 29 degrees of freedom, and the bootstrap's own shortfall.
    assert round(_widening(mixed), 2) == round(1.311 / 1.282 * (31 / 29) ** 0.5, 2)
    assert _widening(streaks) > 3
