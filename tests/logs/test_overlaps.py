"""However a drive is cut into files, and whichever comes first, each row is stored once."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from projects.columns import length, take
from projects.logs import feed
from tests.logs.rows import DRIVES, LOADS, ROWS, WHOLE, records_of, stored, write
from tests.reading.files import assert_same

examples = settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])


@st.composite
def files(draw):
    """Spans of rows that cover the drive, in any order. Some overlap, and some come twice."""
    cuts = sorted({0, ROWS, *draw(st.lists(st.integers(1, 15).map((15).__mul__), max_size=5))})
    reach = st.sampled_from([0, 0, 1, 2, 5, 70])
    spans = [(start, min(end + draw(reach), ROWS)) for start, end in pairwise(cuts)]
    return draw(st.permutations(spans + draw(st.lists(st.sampled_from(spans), max_size=2))))


def by_oil(rows):
    return take(rows, rows["oil"].argsort())


@pytest.mark.parametrize("kind", DRIVES)
@examples
@given(spans=files(), block=st.sampled_from([1000, 50]))
@example(spans=[(0, 48), (48, 240)], block=1000)
def test_files_in_any_order_leave_each_row_once(project, small_chunks, kind, spans, block):
    (order, whole), tunnel = DRIVES[kind], project.tunnels.create(name="Drive")
    reports = [write(tunnel, take(whole, slice(*span)), block) for span in spans]
    found = stored(tunnel)
    assert tunnel.order == order
    assert_same(by_oil(found), by_oil(whole))
    assert sum(report["rows_kept"] for report in reports) == ROWS
    assert not any(report["conflicts"] for report in reports)
    # Rows that share a position and do not overlap have nothing to order them.
    for name in whole.keys() - LOADS.keys() - ({"chainage", "ring"} if "time" in whole else set()):
        np.testing.assert_array_equal(found[name], whole[name])


@pytest.mark.parametrize("kind", DRIVES)
@examples
@given(start=st.integers(0, 180), growth=st.lists(st.tuples(st.booleans(), st.integers(1, 90))))
def test_files_that_overlap_what_is_stored_come_out_in_order(
    project, small_chunks, kind, start, growth
):
    (_, whole), tunnel = DRIVES[kind], project.tunnels.create(name="Drive")
    end = start + 60
    write(tunnel, take(whole, slice(start, end)))
    for backwards, rows in growth[:5]:
        span = (max(start - rows, 0), start + 5) if backwards else (end - 5, min(end + rows, ROWS))
        write(tunnel, take(whole, slice(*span)))
        start, end = min(start, span[0]), max(end, span[1])
    assert_same(stored(tunnel), take(whole, slice(start, end)))


@pytest.mark.parametrize("kind", DRIVES)
@pytest.mark.parametrize("size", [1, 10])
def test_batches_sent_twice_are_stored_once(tunnel, small_chunks, kind, size):
    whole = take(DRIVES[kind][1], slice(20 + 12 * size))
    write(tunnel, take(whole, slice(20)))
    for start in range(20, length(whole), size):
        batch = records_of(take(whole, slice(start, start + size)))
        assert feed.store_rows(tunnel, batch, None)["rows_kept"] == size
        assert feed.store_rows(tunnel, batch, None)["rows_repeated"] == size
    assert_same(stored(tunnel), whole)


@pytest.mark.parametrize("kind", ["time", "cycles falling", "a row a ring"])
def test_a_conflict_is_reported_and_the_stored_value_stands(tunnel, kind):
    whole = DRIVES[kind][1]
    write(tunnel, whole)
    again = take(whole, np.arange(40, 60))
    again["torque"][3] = 77
    [conflict] = write(tunnel, again)["conflicts"]
    assert (conflict["line"], conflict["column"], conflict["sent"]) == (3, "torque", 77)
    assert conflict["stored"] == whole["torque"][43]
    assert_same(stored(tunnel), whole)


def test_a_file_of_other_sensors_joins_the_same_rows(tunnel):
    write(tunnel, {name: WHOLE[name] for name in WHOLE if name != "oil"})
    write(tunnel, {"time": WHOLE["time"], "oil": WHOLE["oil"]})
    assert_same(stored(tunnel), WHOLE)


@pytest.mark.parametrize("kind", ["time", "whole minutes", "many rows a ring"])
def test_a_file_with_its_newest_row_first_is_turned_round(tunnel, kind):
    whole = DRIVES[kind][1]
    write(tunnel, take(whole, slice(None, None, -1)))
    assert_same(stored(tunnel), whole)


@pytest.mark.parametrize("kind", ["whole minutes", "samples rising", "many rows a ring", "row"])
def test_a_standing_machine_keeps_its_identical_rows(tunnel, kind):
    whole = {name: values for name, values in DRIVES[kind][1].items() if name != "oil"}
    write(tunnel, take(whole, slice(150)))
    write(tunnel, take(whole, slice(100, None)))
    write(tunnel, whole)
    assert_same(stored(tunnel), whole)
