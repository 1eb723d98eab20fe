import numpy as np

from tests.ground.drives import cycles, planned, runs_of
from workers.ground.wording import sentence


def test_counters_constants_and_copies_are_dropped_with_their_reasons():
    rows = cycles(runs_of(300))
    rows |= {"hours": np.arange(300) * 0.7, "flag": np.ones(300), "jacks": rows["thrust"] / 40}
    channels = planned(rows).channels
    reasons = {each["name"]: sentence(each["reason"]) for each in channels["dropped"]}
    assert "counter" in reasons["hours"]
    assert "hardly ever changes" in reasons["flag"]
    assert reasons["jacks"] == "It moves with thrust (r = 1.00)."
    assert {"ring", "chainage"} <= set(reasons)
    assert not {"ground_class", "_position"} & {*channels["kept"], *reasons}
    assert {"thrust", "torque", "oil"} <= set(channels["kept"])


def test_a_channel_is_dropped_for_gaps_or_for_a_variance_under_the_cut():
    rows = cycles(runs_of(300))
    rows["oil"][:200], rows["rpm"][:9] = np.nan, 60
    dropped = planned(rows, min_variance=0.03).channels["dropped"]
    reasons = {each["name"]: sentence(each["reason"]) for each in dropped}
    assert reasons["oil"] == "It has no reading in most cycles."
    assert reasons["rpm"].endswith("is 0.028, below 0.03.")
