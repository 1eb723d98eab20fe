from projects.columns import take
from tests.torque.drives import drive, run_on


def test_a_steady_drive_has_no_departure():
    outcome = run_on(drive(3000), test_rows=1500)
    assert outcome.report["departures"] == []
    assert outcome.model.departure() is None


def test_a_clogged_cutterhead_is_a_departure_and_a_spike_is_not():
    columns = drive(1500, stops=True)
    columns["torque"][900:1000] *= 1.4
    columns["torque"][1200:1203] *= 3
    (found,) = run_on(columns, test_rows=700).report["departures"]
    assert 900 <= found["first_row"] < 920
    assert 999 <= found["last_row"] < 1030
    assert 1.2 < found["measured"] / found["expected"] < 1.5

    model = run_on(take(columns, slice(800))).model
    model.observe(take(columns, slice(800, 960)))
    now = model.departure()
    assert now["measured"] > 1.2 * now["expected"]
    assert 30 < now["rows"] <= 60
    model.observe(take(columns, slice(960, 1100)))
    assert model.departure() is None


def test_a_departure_does_not_last_across_a_gap():
    columns = drive(1000, stops=True)
    columns["torque"][900:] *= 1.4
    columns["time"][960:] += 4 * 3600
    model = run_on(take(columns, slice(800))).model
    model.observe(take(columns, slice(800, 960)))
    assert model.departure()
    model.observe(take(columns, slice(960, 962)))
    assert model.departure() is None
