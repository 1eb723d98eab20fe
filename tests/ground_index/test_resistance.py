import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from projects.ground_index.cusum import changes
from projects.ground_index.events import verdict
from projects.ground_index.resistance import against_the_past, resistance


def scattered(count, spread):
    return 500 * np.exp(np.random.default_rng(0).normal(0, spread, count))


def test_the_same_ground_resists_alike_however_hard_it_is_pushed():
    penetration = np.array([4.0, 9, 16, 0, np.nan])
    found = resistance(np.array([1000.0, 1500, 2000, 300, 700]), penetration)
    assert found == pytest.approx([500, 500, 500, np.nan, 700], nan_ok=True)


@given(st.integers(0, 600))
def test_no_value_depends_on_a_later_one(count):
    values = scattered(600, 0.4)
    whole, part = against_the_past(values), against_the_past(values[:count])
    assert all(np.array_equal(part[name], whole[name][:count]) for name in whole)
    seen = [change for change in changes(np.log(values)) if change.seen < count]
    assert changes(np.log(values[:count])) == seen


def test_the_warning_is_rare_in_rough_ground_and_absent_in_even_ground():
    assert 0.04 < against_the_past(scattered(3000, 0.4))["warning"].mean() < 0.08
    assert not against_the_past(scattered(3000, 0.05))["warning"].any()


@pytest.mark.parametrize("first", [12, 700])
def test_weak_ground_is_warned_of_from_its_first_ring_and_hard_ground_is_not(first):
    values = scattered(1000, 0.05)
    values[first : first + 4] *= 0.5
    values[900:910] *= 2
    found = against_the_past(values)
    assert np.flatnonzero(found["warning"])[0] == first
    assert not found["warning"][first + 5 :].any()
    assert found["index"][[first + 3, 905]] == pytest.approx([0.5, 2], rel=0.15)


def test_a_lasting_change_starts_a_zone_where_it_began_and_two_odd_rings_do_not():
    values = scattered(300, 0.04)
    values[50:52] *= 10
    values[100:200] *= 0.6
    found = changes(np.log(values))
    assert [change.began for change in found] == [100, 200]
    assert all(change.seen - change.began <= 4 for change in found)


@pytest.mark.parametrize("sense", [1, -1])
@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        (55, 60, "early"),
        (48, 52, "caught"),
        (62, 70, "missed"),
        (40, 49, "missed"),
        (120, 130, "not_logged"),
    ],
)
def test_an_event_is_caught_by_a_warning_in_it_or_ten_metres_before(sense, start, end, expected):
    chainage = sense * np.arange(100.0)
    rows = {"start_chainage": chainage, "end_chainage": chainage, "warning": np.eye(100)[50]}
    assert verdict(rows, *sorted([sense * start, sense * end])) == expected
