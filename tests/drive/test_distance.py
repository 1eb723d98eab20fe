"""The curve of position, on simulated drives of a rough site."""

import numpy as np
import pytest

from projects.columns import take
from projects.drive.jumps import Verdict
from projects.drive.timeline import Activity
from projects.reports.distance import _disagreements
from projects.simulation.drive import simulate
from projects.simulation.rough_site import FAULTS, roughen
from tests.drive.accounts import account_of, without

RINGS, METRES = 30, 45
CLEAN = simulate(rings=RINGS, step=20).columns
SEEDS = range(15)
LACKING = [(), ("stroke",), ("ring",), ("chainage",), ("chainage", "stroke"), ("ring", "stroke")]


def hours(account, *activities):
    spans = account.spans
    return (spans["end"] - spans["start"])[np.isin(spans["activity"], activities)].sum() / 3600


@pytest.mark.parametrize("lacking", LACKING)
@pytest.mark.parametrize("fault", FAULTS)
def test_no_one_fault_moves_the_metres_by_one_percent(fault, lacking):
    for seed in SEEDS:
        account = account_of(without(roughen(CLEAN, seed, [fault]), *lacking))
        assert account.along[-1] == pytest.approx(METRES, rel=0.01), seed
        if "ring" not in lacking and fault != "outage":
            # Only the stroke can show that a chainage is a little stale.
            within = 0.3 if "stroke" in lacking else 0.075
            assert account.rings["metres"] == pytest.approx([1.5] * RINGS, abs=within), seed


@pytest.mark.parametrize("lacking", LACKING[:2])
def test_all_the_faults_at_once_leave_a_curve_that_never_falls(lacking):
    right = 0
    for seed in SEEDS:
        account = account_of(without(roughen(CLEAN, seed), *lacking))
        times, metres = account.curve
        assert min(np.diff(times).min(), np.diff(metres).min()) >= -1e-9
        assert hours(account, *Activity) == pytest.approx((account.end - account.start) / 3600)
        right += abs(metres[-1] / METRES - 1) < 0.02
    # Nothing measures an outage in which the counter is reset and the chainage is lost too.
    assert right >= 0.8 * len(SEEDS)


def test_a_falling_chainage_gives_the_same():
    for seed in SEEDS:
        rows = roughen(CLEAN, seed, set(FAULTS) - {"bad_row"})
        mirrored = rows | {"chainage": 9000 - rows["chainage"]}
        assert account_of(mirrored).along == pytest.approx(account_of(rows).along, abs=1e-6)


@pytest.mark.parametrize("rows", [1, 20, 400])
@pytest.mark.parametrize("end", ["first", "last"])
@pytest.mark.parametrize(("name", "value"), [("chainage", 0), ("ring", 9999)])
def test_a_wrong_place_at_an_end_changes_nothing(name, value, end, rows):
    wrong = CLEAN[name].copy()
    wrong[slice(rows) if end == "first" else slice(-rows, None)] = value
    account = account_of(CLEAN | {name: wrong})
    assert account.along[-1] == pytest.approx(METRES, rel=0.01)
    assert account.distance.chainage[-1] == pytest.approx(1045, abs=0.1)
    assert (account.numbering.ring.max() <= RINGS, account.jumps) == (True, [])


def test_a_gap_is_a_stop_only_if_the_machine_did_not_move():
    clean, dropped = account_of(CLEAN), account_of(roughen(CLEAN, 0, ["stops_dropped"]))
    assert hours(dropped, Activity.NO_DATA) == 0
    building = [hours(each, Activity.RING_BUILDING) for each in (clean, dropped)]
    assert building[1] == pytest.approx(building[0], rel=0.01)
    assert np.count_nonzero(dropped.spans["activity"] == Activity.RING_BUILDING) == RINGS - 1

    missing = (CLEAN["ring"] >= 10) & (CLEAN["ring"] <= 14)
    gap = account_of(take(CLEAN, ~missing))
    assert hours(gap, Activity.NO_DATA) == pytest.approx(missing.sum() * 20 / 3600)
    blind = account_of(without(roughen(CLEAN, 0, ["stops_dropped"]), "ring", "chainage", "stroke"))
    assert hours(blind, Activity.DELAY, Activity.RING_BUILDING) == 0


def test_a_gripper_regrips():
    for account in (account_of(without(CLEAN, "ring")), account_of(CLEAN, grips=True)):
        assert np.count_nonzero(account.spans["activity"] == Activity.REGRIPPING) == RINGS - 1


def test_an_editor_can_overrule_what_a_jump_is_taken_for():
    rows = CLEAN | {"chainage": CLEAN["chainage"] + 500 * (CLEAN["ring"] > 15)}
    [jump] = account_of(rows).jumps
    assert (jump.column, jump.counted, jump.confirmed) == ("chainage", False, False)
    for bored in (False, True):
        account = account_of(rows, verdicts=[Verdict(jump.end, jump.end, bored)])
        assert account.along[-1] == pytest.approx(METRES + 500 * bored, abs=0.1)
        assert [(each.counted, each.confirmed) for each in account.jumps] == [(bored, True)]


def test_a_rings_length_measures_what_nothing_else_does():
    rows = without(CLEAN, "chainage", "stroke")
    fast = rows | {"advance_speed": 1.1 * rows["advance_speed"]}
    for logged in (fast, without(rows, "advance_speed")):
        assert account_of(logged, ring_length=1.5).along[-1] == pytest.approx(METRES)


def test_penetration_and_rpm_stand_for_the_advance_speed():
    rows = without(CLEAN, "chainage", "stroke", "advance_speed")
    rows["penetration"] = CLEAN["advance_speed"] / np.maximum(CLEAN["rpm"], 0.1)
    assert account_of(rows).along[-1] == pytest.approx(METRES, rel=0.01)


def test_one_ring_of_0_adds_no_metres_to_a_log_with_no_times():
    rows = without(CLEAN, "time", "chainage", "stroke") | {"ring": CLEAN["ring"] + 50}
    rows["ring"][500] = 0
    assert account_of(rows, ordered_by="ring", ring_length=1.5).along[-1] == METRES


def test_sources_disagree_only_over_metres_that_are_never_made_up():
    chainage, stuck = CLEAN["chainage"], CLEAN["ring"] == 10
    lagging = np.where(stuck, chainage[stuck][0], chainage)
    late = np.where(CLEAN["ring"] == 11, 2 * chainage - chainage[stuck][-1] - 1.5, lagging)
    assert _disagreements(account_of(CLEAN | {"chainage": late}), 1) == []
    [found] = _disagreements(account_of(CLEAN | {"chainage": lagging}), 1)
    assert (found["chainage"], found["stroke"]) == pytest.approx((0, 1.5), abs=0.05)
