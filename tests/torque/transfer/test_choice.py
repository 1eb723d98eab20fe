import json

import numpy as np
import pytest
from hypothesis import given, settings

from projects.columns import take
from projects.errors import Refusal
from tests.torque.drives import drive, run_on
from tests.torque.transfer import w0_files
from tests.torque.transfer.machines import TAGS, forged, machine
from workers.ml.knowledge_file import Source
from workers.torque.live import LiveModel
from workers.torque.transfer.gain import points
from workers.torque.transfer.knowledge import law_alone
from workers.torque.wording import worded

KINDS = {name: name for name in drive(1)}
STARTS = [machine(330, seed) for seed in range(2, 6)]
TARGET = STARTS[0]


def ratios(source, change=dict):
    found = [points(change(columns), KINDS, [source])[0] for columns in STARTS]
    return np.array([point["with"] / point["without"] for point in found])


def taken(outcome):
    return worded(outcome.report)["transfer"]["sources"][0]["reason"]


def reloaded(model):
    return LiveModel.load(model.fitted_bytes(), model.state_bytes())


def test_the_whole_model_saves_far_more_than_its_law(first_drive):
    whole, law = ratios(first_drive), ratios(Source("Law", law_alone(first_drive.data)))
    assert whole.mean() < 0.85
    assert whole.max() < 1
    assert 0.93 < law.mean() < 1.01


def test_most_of_the_gain_outlasts_sensors_that_are_missing_added_and_rescaled(first_drive):
    def changed(columns):
        kept = {name: values for name, values in columns.items() if name not in TAGS[:2]}
        scaled = {"thrust": columns["thrust"] / 1000, TAGS[2]: columns[TAGS[2]] * 14.5}
        return kept | scaled | {"new": np.sin(columns["time"])}

    assert 1 - ratios(first_drive, changed).mean() > (1 - ratios(first_drive).mean()) / 2
    assert taken(run_on(changed(take(TARGET, slice(60))), sources=[first_drive])).endswith(
        "Estimated from the others: tag 0, tag 1. Brought to its scale: thrust, tag 2."
    )


@settings(derandomize=True, deadline=None, database=None, max_examples=10)
@given(w0_files.valid)
def test_no_valid_law_can_poison_a_model(data):
    [point] = points(TARGET, KINDS, [Source("Stranger", data, imported=True)])
    assert point["with"] < 1.02 * point["without"]


def test_a_bad_source_costs_at_most_two_per_cent(first_drive, shuffled):
    def reverse(model):
        kalman = model["boosted"]["state_space"]["kalman"]
        kalman["w0"] = [-3 * weight for weight in kalman["w0"]]

    def go_wrong_later(model):
        model["boosted"]["trees"] = {
            "roots": [0],
            "features": [2, 0, 0],  # the rows since a break
            "thresholds": [35, 0, 0],
            "children": [[1, 2], [1, 1], [2, 2]],
            "values": [0, 0, 30],
        }

    for source in (shuffled, forged(first_drive, reverse), forged(first_drive, go_wrong_later)):
        assert ratios(source).max() < 1.02


def test_another_machine_gives_only_its_law(first_drive):
    other = {name: TARGET[name][:60] * (3 if name != "time" else 1) for name in KINDS}
    assert taken(run_on(other, sources=[first_drive])).startswith("Only its law")


def test_a_useless_source_leaves_the_model_as_it_would_be_without(shuffled):
    rows = take(TARGET, slice(60))
    lent, alone = run_on(rows, sources=[shuffled]), run_on(rows)
    np.testing.assert_equal(lent.series, alone.series)
    assert "made no clear difference" in worded(lent.report)["transfer"]["summary"]
    assert alone.report["transfer"] is None


def test_a_run_takes_the_best_source_and_tells_the_gain_in_torque(first_drive, shuffled):
    report = run_on(TARGET, sources=[shuffled, first_drive]).report
    json.dumps(report, allow_nan=False)
    transfer = worded(report)["transfer"]
    assert [(each["index"], each["weight"] > 0) for each in transfer["sources"]] == [
        (1, True),
        (0, False),
    ]
    assert [point["rows"] for point in transfer["curve"]] == [10, 30, 100]
    assert transfer["helped"]
    assert f"saved {transfer['saved']:.1f} kN·m" in transfer["summary"]


def test_a_point_of_the_curve_is_what_a_run_on_those_rows_scores(first_drive):
    lent, alone = (run_on(TARGET, sources=s, test_rows=300).report for s in ([first_drive], []))
    point = lent["transfer"]["curve"][1]
    scored = lent["scores"][0]["mae"], alone["scores"][0]["mae"], alone["scores"][-1]["mae"]
    assert (point["with"], point["without"], point["last_value"]) == pytest.approx(scored)


def test_the_tunnel_s_own_rows_take_over_from_a_source_that_no_longer_suits(first_drive):
    columns = machine(600, 2)
    columns |= {tag: 100 - columns[tag] for tag in TAGS}  # every sensor now reads the other way
    lent, alone = run_on(columns, sources=[first_drive]).report, run_on(columns).report
    assert lent["transfer"]["sources"][0]["weight"] < 0.5
    assert lent["scores"][0]["mae"] < 1.02 * alone["scores"][0]["mae"]


def test_a_source_cannot_read_a_column_that_gives_torque_away_here(first_drive):
    columns = take(TARGET, slice(200))
    outcome = run_on(columns | {TAGS[0]: columns["torque"] / 50}, sources=[first_drive])
    assert TAGS[0] not in outcome.model.columns


@pytest.mark.parametrize("method", ["default", "trls-svr"])
@pytest.mark.parametrize("known", [0, 30])
def test_a_stored_model_answers_as_its_replay_did(first_drive, method, known):
    def after(rows):
        options = {"sources": [first_drive], "method": method, "test_rows": rows or None}
        return run_on(take(TARGET, slice(known + rows)), **options)

    replayed, first = after(30).series, 10 if known else 0
    model = reloaded(after(first).model)
    for start in range(first, 30, 10):
        batch = take(TARGET, slice(known + start, known + start + 10))
        answer = model.predict(batch | {"torque": np.zeros(10)})
        for ours, theirs in (("torque", "predicted"), ("high", "high")):
            np.testing.assert_allclose(answer[ours], replayed[theirs][start : start + 10])
        model.observe(batch)
        model = reloaded(model)


def test_with_no_rows_known_it_beats_the_last_value_inside_its_interval(first_drive):
    reports = [run_on(rows, sources=[first_drive], test_rows=330).report for rows in STARTS]
    assert {each["history_rows"] for each in reports} == {0}
    assert all(each["scores"][0]["mae"] < 0.5 * each["scores"][-1]["mae"] for each in reports)
    assert 0.85 < np.mean([each["coverage"] for each in reports]) < 0.95


def test_with_no_rows_at_all_there_is_an_estimate_and_then_a_forecast(first_drive):
    outcome = run_on(take(TARGET, slice(0)), sources=[first_drive])
    model, first = reloaded(outcome.model), take(TARGET, slice(10))
    assert (outcome.report["scores"], outcome.knowledge) == ([], None)
    np.testing.assert_allclose(model.predict(first)["torque"], first["torque"], rtol=0.2)
    assert (len(model.forecast(None)["rows"]), model.departure()) == (0, None)
    model.observe(first)
    assert model.forecast(None)["seconds"][-1] == 300


def test_a_short_tunnel_borrows_the_longer_horizons_and_the_what_if_response(first_drive):
    lent, alone = (run_on(take(TARGET, slice(40)), sources=s).model for s in ([first_drive], []))
    assert [each.forecast(None)["seconds"][-1] for each in (lent, alone)] == [300, 50]
    assert lent.fitted.response == json.loads(first_drive.data)["model"]["response"]


def test_the_paper_s_method_starts_from_the_source_s_w0(first_drive):
    def error(columns, sources):
        report = run_on(columns, sources=sources, method="trls-svr", test_rows=300).report
        return report["scores"][0]["mae"]

    assert np.mean([error(rows, [first_drive]) / error(rows, []) for rows in STARTS]) < 0.9
    law = Source("Law", law_alone(first_drive.data))
    assert "needs the w0" in taken(run_on(drive(60), sources=[law], method="trls-svr"))


def test_with_only_a_law_fifteen_rows_are_needed(first_drive):
    law = Source("Law", law_alone(first_drive.data))
    assert run_on(take(TARGET, slice(15)), sources=[law]).report["transfer"]["curve"]
    with pytest.raises(Refusal, match="needs 15"):
        run_on(take(TARGET, slice(14)), sources=[law])


def test_a_tunnel_with_no_portable_channel_neither_gives_nor_gains(first_drive):
    columns = {"torque": TARGET["torque"][:60], "tag": TARGET["rpm"][:60]}
    outcome = run_on(columns, sources=[first_drive])
    assert outcome.knowledge is None
    assert "shares none" in taken(outcome)
    assert points(columns, {"torque": "torque"}, [first_drive]) == [None]


@pytest.mark.parametrize("columns", [take(TARGET, slice(20)), {"thrust": np.ones(99)}, {}])
def test_too_few_rows_have_no_gain(first_drive, columns):
    assert points(columns, KINDS, [first_drive]) == [None]
