import numpy as np

from projects.columns import length, take
from projects.drive.cycles import CONTEXT, State, mark
from projects.simulation.drive import simulate


def loaded(load, step=10.0, **more):
    load = np.array(load, float)
    rows = {"thrust": 100 * load, "torque": -20 * load, "advance_speed": load / 2}
    return {"time": step * np.arange(len(load))} | rows | more


def test_a_cycle_starts_runs_steadily_and_stops():
    marks = mark(loaded([0, 0, 20, 50, 80, *[100] * 20, 60, 30, 0]))
    stopped, starting, steady, stopping = State
    expected = [stopped] * 2 + [starting] * 3 + [steady] * 20 + [stopping] * 2 + [stopped]
    assert marks.state.tolist() == expected
    assert np.flatnonzero(marks.opens_cycle).tolist() == [2]


def test_a_long_pause_or_a_new_ring_opens_a_cycle_and_a_short_pause_does_not():
    load = [100] * 10 + [0] * 5 + [100] * 10 + [0] * 15 + [100] * 20
    marks = mark(loaded(load, ring=np.repeat([1.0, 2], [50, 10])))
    assert np.flatnonzero(marks.opens_cycle).tolist() == [0, 40, 50]


def test_each_row_of_a_log_of_cycles_is_a_steady_cycle():
    rows = loaded([20, 100, 90] * 5, chainage=900 - 1.5 * np.arange(15))
    del rows["time"]
    marks = mark(rows)
    assert marks.opens_cycle.all()
    assert (marks.state == State.STEADY).all()


def test_a_simulated_drive_has_a_cycle_a_ring_whole_or_in_pieces():
    rows = simulate(rings=6, step=1).columns
    whole = mark(rows)
    assert whole.opens_cycle.sum() == 6
    for start in range(0, length(rows), 700):
        first = max(start - CONTEXT, 0)
        piece = mark(take(rows, slice(first, start + 700 + CONTEXT)))
        for part, all_ in zip(piece, whole, strict=True):
            np.testing.assert_array_equal(part[start - first :][:700], all_[start : start + 700])
