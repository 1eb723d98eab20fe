import numpy as np
import pytest
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.signal import lfilter

from benchmarks.data import DATA
from benchmarks.torque.series import slurry
from projects.columns import take
from tests.torque.drives import drive, run_on
from workers.torque.data.inputs import MOST_INPUTS, choose_inputs
from workers.torque.wording import sentence


def reasons(columns, kinds=None, wanted=None):
    kinds = {name: name for name in drive(1) if name in columns} | (kinds or {})
    return {
        each["name"]: sentence(each["reason"]) for each in choose_inputs(columns, kinds, wanted)[1]
    }


def test_channels_that_give_torque_away_are_left_out_named_or_not():
    columns, random = drive(2000), np.random.default_rng(1)
    torque = columns["torque"]

    def noisy(values, share=0.01):
        return values * (1 + share * random.normal(size=len(values)))

    giveaways = {
        "power": noisy(torque * columns["rpm"] * 0.11),
        "current": noisy(np.hypot(40, torque / 30)),
        "late current": np.roll(torque, 1) / 20,
        "index": torque / columns["penetration"],
        "energy": columns["thrust"] / 40 + 160 * torque / columns["penetration"],
    }
    honest = {"cylinder": noisy(columns["thrust"] / 90), "water": noisy(np.ones(2000), 0.2)}
    found = reasons(columns | giveaways | honest | {"m1": honest["water"]}, {"m1": "motor_current"})
    assert found.keys() == {"time", "ring", "m1", *giveaways}
    assert all("mirrors torque" in found[name] for name in giveaways)
    assert "power" in reasons(columns | giveaways, wanted=["power", "thrust"])


def test_a_loose_summary_of_torque_is_left_out_unless_it_is_named():
    columns, random = drive(2000), np.random.default_rng(1)
    torque = columns["torque"]
    summaries = {
        "mean": uniform_filter1d(torque, 30, origin=14),
        "smoothed": lfilter([0.05], [1, -0.95], torque - torque[0]) + torque[0],
        "peak": maximum_filter1d(torque, 5, origin=2),
        "per cent": 5 * np.round(20 * torque / torque.max()),
        "amperes": torque / 30 + 10 * random.normal(size=2000),
    }
    assert reasons(columns | summaries).keys() == {"time", "ring", *summaries}
    assert "name it as an input" in reasons(columns | summaries)["amperes"]
    assert not reasons(columns | summaries, wanted=["amperes", "thrust"])


@pytest.mark.parametrize("rows", [40, 2000])
@pytest.mark.parametrize("combined", [np.add, np.multiply])
def test_two_columns_that_make_torque_between_them_are_left_out(rows, combined):
    columns, random = drive(rows), np.random.default_rng(1)
    honest = {f"tag {n}": random.normal(size=rows) for n in range(20)}
    mask = random.uniform(20_000, 60_000, rows)
    pair = {"a": combined(columns["torque"], mask), "b": mask}
    found = reasons(columns | honest | pair)
    assert found.keys() == {"time", "ring", "a", "b"}
    assert "Together with other columns" in found["a"]
    assert reasons(columns | pair, wanted=["a", "b", "thrust"]).keys() == {"a", "b"}


def test_three_columns_that_sum_to_torque_do_not_lower_the_error():
    columns, (a, b) = drive(600), 3000 * np.random.default_rng(1).normal(size=(2, 600))
    terms = {"a": a, "b": b, "c": columns["torque"] - a - b}
    plain, offered = (run_on(each).report["scores"][0] for each in (columns, columns | terms))
    assert offered["mae"] == pytest.approx(plain["mae"], rel=0.05)


def test_an_unknown_column_waits_until_there_are_rows_enough_to_judge_it():
    columns = drive(12)
    assert "too few rows" in reasons(columns | {"tag": 2 * columns["torque"]})["tag"]


@pytest.mark.skipif(not DATA.exists(), reason="the public drives are not here")
def test_a_real_shield_s_power_tags_are_found_without_their_names():
    log = slurry()
    power = {name for name, kind in log.kinds.items() if kind == "cutterhead_power"}
    assert len(power) == 2
    kinds = {name: kind for name, kind in log.kinds.items() if name not in power}
    tags = {f"tag {name}" if name in power else name: v for name, v in log.columns.items()}
    for start in (0, 60_000, 120_000):
        left_out = choose_inputs(take(tags, slice(start, start + 4000)), kinds, None)[1]
        mirrors = {each["name"] for each in left_out if "mirrors" in sentence(each["reason"])}
        assert mirrors >= {f"tag {name}" for name in power}
        assert len(mirrors) < 0.1 * len(tags)


def test_dead_constant_and_counting_columns_are_left_out():
    extra = {"dead": np.full(600, np.nan), "stuck": np.ones(600), "id": np.arange(600.0)}
    assert extra.keys() < reasons(drive() | extra).keys()


def test_of_300_channels_the_telling_ones_are_kept():
    columns, random = drive(500), np.random.default_rng(0)
    columns |= {f"tag {n}": random.normal(size=500) for n in range(300)}
    columns["torque"] += 15 * columns["tag 299"]
    report = run_on(columns).report
    assert len(report["inputs"]) == MOST_INPUTS
    assert {"tag 299", "thrust", "rpm"} <= set(report["inputs"])
    assert report["scores"][0]["mae"] < 0.6 * report["scores"][-1]["mae"]
