"""Counters are told from readings."""

import numpy as np
import pytest

from workers.ml.counters import is_counter

HOURS = np.arange(300.0)


@pytest.mark.parametrize(
    "values",
    [HOURS, -HOURS, HOURS // 10, HOURS % 100, np.where(HOURS % 2, np.nan, HOURS)],
    ids=["rising", "falling", "pausing", "reset", "with gaps"],
)
def test_a_column_that_runs_one_way_is_a_counter(values):
    assert is_counter(values, fewest_steps=5)


@pytest.mark.parametrize(
    "values",
    [np.sin(HOURS / 10), HOURS + 5 * np.sin(HOURS), HOURS // 100, 0 * HOURS, np.nan * HOURS],
    ids=["swinging", "drifting", "two steps", "constant", "empty"],
)
def test_a_reading_is_not(values):
    assert not is_counter(values, fewest_steps=5)
