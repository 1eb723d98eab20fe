import json
from unittest import mock

import numpy as np
import pytest

from benchmarks.data import DATA
from benchmarks.torque.series import hardrock
from projects.columns import take
from projects.drive.indices import Specification
from projects.simulation.drive import simulate
from workers.torque import whatif
from workers.torque.whatif import what_if

UNKNOWN = Specification()
GRIDS = ("torque", "low", "high", "power", "energy_per_metre")


def confounded(exponent=0.8, idle=0.0, rings=60, seed=0):
    """The operator goes so much slower in hard ground that torque is highest at low speed."""
    rng = np.random.default_rng(seed)
    hardness = np.repeat(np.exp(rng.normal(0, 0.35, rings)), 120)
    rows = len(hardness)
    rpm = np.repeat(rng.uniform(5, 7, rows // 60), 60)
    penetration = 8 / hardness * np.repeat(np.exp(rng.normal(0, 0.2, rows // 24)), 24)
    load = 1000 * hardness**2 * (penetration / 8) ** exponent
    return {
        "time": 10.0 * np.arange(rows),
        "ring": np.arange(rows) // 120.0,
        "rpm": rpm,
        "advance_speed": rpm * penetration,
        "torque": (idle + load) * np.exp(rng.normal(0, 0.04, rows)),
    }


def grid(answer, name="torque"):
    return np.array(answer[name], dtype=float)


def planted(answer, exponent, idle=0.0):
    now = answer["now"]
    penetration = np.array(answer["advance_speed"])[:, None] / answer["rpm"]
    ratio = penetration / (now["advance_speed"] / now["rpm"])
    return idle + (now["torque"] - idle) * ratio**exponent


@pytest.mark.parametrize("exponent", [0.3, 0.85])
def test_a_planted_response_is_recovered_though_levels_have_the_wrong_sign(exponent):
    log = confounded(exponent)
    assert np.corrcoef(log["advance_speed"], log["torque"])[0, 1] < -0.4
    answer = what_if(log, UNKNOWN)
    assert np.nanmax(np.abs(grid(answer) / planted(answer, exponent) - 1)) < 0.04
    assert answer["score"]["mae"] < answer["score"]["naive_mae"] / 2
    assert 0.85 < answer["score"]["coverage"] < 0.97


def test_a_log_of_one_row_per_ring_is_not_misled_by_changes_of_ground():
    rng = np.random.default_rng(0)
    hardness = np.repeat(np.exp(rng.normal(0, 0.5, 100)), 4)
    penetration = 8 / hardness * np.exp(rng.normal(0, 0.15, 400))
    log = {
        "ring": np.arange(400.0),
        "rpm": np.full(400, 6.0),
        "penetration": penetration,
        "thrust": 3000 * hardness * penetration**0.5,
        "torque": 200 * hardness**2 * penetration**0.8,
    }
    answer = what_if(log, UNKNOWN)
    assert answer["now"]["torque"] == pytest.approx(log["torque"][-1])
    assert np.nanmax(np.abs(grid(answer) / planted(answer, 0.8) - 1)) < 0.05


def test_the_idle_torque_does_not_scale_with_the_settings():
    answer = what_if(confounded(idle=150), Specification(idle_torque=150))
    assert np.nanmax(np.abs(grid(answer) / planted(answer, 0.8, idle=150) - 1)) < 0.04


def test_the_map_stays_physical_when_the_log_is_not():
    answer = what_if(confounded(exponent=-0.5), UNKNOWN)
    assert np.nanmin(np.diff(grid(answer), axis=0)) > 0
    assert np.nanmax(np.diff(grid(answer), axis=1)) <= 0
    assert np.nanmax(np.diff(grid(answer, "energy_per_metre"), axis=0)) <= 0
    assert answer["score"]["mae"] > answer["score"]["naive_mae"]


def test_power_and_energy_follow_from_torque():
    answer = what_if(confounded(), UNKNOWN)
    power = grid(answer) * answer["rpm"] * np.pi / 30
    hours_per_metre = 1000 / np.array(answer["advance_speed"])[:, None] / 60
    np.testing.assert_allclose(grid(answer, "power"), power, atol=0.01)
    np.testing.assert_allclose(grid(answer, "energy_per_metre"), power * hours_per_metre, atol=0.01)
    assert np.nanmin(grid(answer) - grid(answer, "low")) > 0
    assert np.nanmin(grid(answer, "high") - grid(answer)) > 0


def test_settings_never_worked_at_are_blank_in_every_grid():
    log = confounded()
    log["rpm"] = np.where(log["ring"] % 2, 4.0, 8.0)
    answer = what_if(log, UNKNOWN)
    blank = np.isnan(grid(answer))
    assert blank[:, np.abs(np.array(answer["rpm"]) - 6) < 1].all()
    assert not blank.all()
    for name in GRIDS:
        assert np.array_equal(np.isnan(grid(answer, name)), blank)


def test_the_map_starts_from_steady_boring_though_the_machine_has_stopped():
    drive = simulate(rings=4)
    last_ring = drive.columns["torque"][drive.columns["ring"] == 4]
    assert last_ring[-1] == 0
    now = what_if(drive.columns, drive.machine)["now"]
    assert now["torque"] == pytest.approx(np.median(last_ring[last_ring > 0]), rel=0.2)


def test_the_estimate_of_a_change_does_not_profit_from_later_rows():
    def estimates(log):
        with mock.patch.object(whatif, "_score") as score:
            what_if(log, UNKNOWN)
        return score.call_args.args[1]

    log, changed = confounded(exponent=0.2, rings=12), confounded(exponent=1.0, rings=12)
    changed["torque"][:720] = log["torque"][:720]
    earlier = len(estimates(take(log, slice(720))))
    np.testing.assert_array_equal(estimates(changed)[:earlier], estimates(log)[:earlier])
    assert not np.allclose(estimates(changed)[earlier:], estimates(log)[earlier:])


def test_a_drive_with_no_change_of_setting_has_a_map_but_no_score():
    log = confounded() | {"rpm": np.full(7200, 6.0), "advance_speed": np.full(7200, 40.0)}
    answer = what_if(log, UNKNOWN)
    assert answer["score"] is None
    assert not np.isnan(grid(answer)).all()


@pytest.mark.parametrize("name", ["rpm", "advance_speed", "torque"])
@pytest.mark.parametrize("dead", [None, 0.0, np.nan, 3.4e38])
def test_there_is_no_map_without_a_needed_channel(name, dead):
    log = confounded(rings=3)
    if dead is None:
        del log[name]
    else:
        log[name][:] = dead
    assert what_if(log, UNKNOWN) is None


@pytest.mark.parametrize("rows", [0, 1, 30])
def test_there_is_no_map_from_too_few_rows(rows):
    assert what_if(take(confounded(), slice(rows)), UNKNOWN) is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("missing", [(), ("time",), ("time", "ring", "chainage"), ("thrust",)])
def test_a_damaged_log_gives_plain_json(missing):
    rng = np.random.default_rng(0)
    log = {name: v for name, v in simulate(rings=6).columns.items() if name not in missing}
    for name in log.keys() - {"time", "ring", "chainage"}:
        log[name][rng.integers(len(log[name]), size=40)] = rng.choice([np.nan, 0, -1, np.inf], 40)
    answer = what_if(log, UNKNOWN)
    assert json.loads(json.dumps(answer, allow_nan=False)) == answer
    assert grid(answer).shape == (len(answer["advance_speed"]), len(answer["rpm"]))


@pytest.mark.skipif(not (DATA / "hardrock").exists(), reason="The public drives are not here.")
def test_the_map_beats_unchanged_torque_on_a_real_drive():
    score = what_if(hardrock().columns, UNKNOWN)["score"]
    assert score["mae"] < 0.7 * score["naive_mae"]


def test_the_map_stops_at_the_highest_torque_that_the_drive_has_shown():
    log = confounded()
    log["torque"][-120:] *= log["torque"].max() / log["torque"][-120:].mean()
    torque = grid(what_if(log, UNKNOWN))
    assert 0.8 * log["torque"].max() < np.nanmax(torque) <= log["torque"].max()


def test_a_short_log_starts_from_the_response_of_its_source():
    source = whatif.learn(confounded(0.95), UNKNOWN).exponents
    short = confounded(0.95, rings=1, seed=1)
    short["torque"] *= np.exp(np.random.default_rng(0).normal(0, 0.5, 20)).repeat(6)
    lent, alone = (what_if(short, UNKNOWN, each) for each in (source.tolist(), None))
    errors = [np.nanmean(np.abs(grid(each) / planted(each, 0.95) - 1)) for each in (lent, alone)]
    assert errors[0] < errors[1] / 2
