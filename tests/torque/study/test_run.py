import json

import numpy as np
import pytest

from projects.columns import take
from projects.errors import Refusal
from tests.torque.drives import drive, run_on
from workers.ml.knowledge_file import Source
from workers.torque.data.rows import Rows
from workers.torque.replay import replay
from workers.torque.settings import Settings
from workers.torque.study import rivals
from workers.torque.study.run import study
from workers.torque.study.sections import cut
from workers.torque.study.variants import variant
from workers.torque.trls_svr.model import TrlsSvr

TUNED = {"trls-svr-tuned", "online-svr", "random-forest", "lstm", "svr", "lasso"}


def log(rows=300):
    columns = drive(rows, stops=True)
    return columns | {"cutterhead_power": columns["torque"] * columns["rpm"]}


def study_of(columns, progress=lambda *news: None):
    return study(columns, {name: name for name in columns}, Settings(), progress)


def rows_of(count=300):
    columns = drive(count)
    return Rows.of(np.column_stack([columns["thrust"], columns["penetration"]]), columns["torque"])


@pytest.fixture(scope="module")
def news():
    return []


@pytest.fixture(scope="module")
def report(news):
    columns, source = log(), Source("First drive", run_on(drive(600, 1)).knowledge)
    kinds = {name: name for name in columns}
    return study(columns, kinds, Settings(), lambda *told: news.append(told), [source])


def maes(report):
    return {each["method"]: each["mae"] for each in report["scores"]}


def test_the_paper_s_step_from_another_tunnel_s_w0_beats_the_last_value(report):
    assert report["source"] == "First drive"
    assert maes(report)["trls-svr-source"] < 0.7 * maes(report)["last-value"]


def test_every_method_is_scored_and_the_best_comes_first(report):
    assert maes(report).keys() == TUNED | {"trls-svr", "trls-svr-source", "last-value", "default"}
    assert list(maes(report).values()) == sorted(maes(report).values())
    assert report["tuned"].keys() == TUNED
    assert json.loads(json.dumps(report, allow_nan=False)) == report


def test_every_method_beats_the_last_value_where_inputs_explain_torque(report):
    assert report["scores"][-1]["method"] == "last-value"


def test_a_section_names_the_rows_that_were_scored(report):
    (section,) = report["sections"]
    torque = log()["torque"][section["first_row"] : section["last_row"] + 1]
    torque, known = torque[torque > 0], section["history_rows"]
    assert len(torque) == known + section["test_rows"]
    repeated = np.repeat(torque[known - 1 :: 10], 10)[: section["test_rows"]]
    assert maes(report)["last-value"] == pytest.approx(np.abs(torque[known:] - repeated).mean())


def test_what_gives_torque_away_is_no_input(report):
    assert set(report["inputs"]) == {"thrust", "rpm", "advance_speed", "penetration"}


def test_each_sweep_passes_through_the_papers_settings(report):
    paper = {"fresh_rows": 50, "eta": 100, "lam": 1}
    assert [sweep["parameter"] for sweep in report["sweeps"]] == list(paper)
    for sweep in report["sweeps"]:
        at = sweep["values"].index(paper[sweep["parameter"]])
        assert sweep["mae"][at] == pytest.approx(maes(report)["trls-svr"])
        assert len(set(sweep["mae"])) == len(sweep["rmse"]) == len(sweep["values"])
        assert sweep["last_value_mae"] == maes(report)["last-value"]


def test_changing_the_test_rows_changes_no_tuned_parameter(report):
    columns = log()
    tested = np.flatnonzero(columns["torque"])[-report["sections"][0]["test_rows"] :]
    columns["torque"][tested] *= 3
    columns["thrust"][tested] *= 0.5
    changed = study_of(columns)
    assert changed["tuned"] == report["tuned"]
    assert maes(changed)["lasso"] > 2 * maes(report)["lasso"]


def test_progress_rises_in_small_steps(report, news):
    steps = np.diff([0, *(fraction for fraction, _ in news), 1])
    assert steps.min() > -1e-9
    assert steps.max() < 0.15


def test_progress_can_cancel():
    def cancel(fraction, message):
        if fraction > 0.03:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        study_of(log(), cancel)


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        (take(log(), slice(90)), "Only 90 rows show the machine boring"),
        ({"thrust": np.ones(300)}, "no torque column"),
        (drive(300) | {"torque": np.ones(300)}, "Torque never changes"),
        ({"torque": drive(300)["torque"]}, "needs at least one"),
    ],
)
def test_a_log_that_cannot_be_studied_is_refused_with_the_reason(columns, reason):
    with pytest.raises(Refusal, match=reason):
        study_of(columns)


@pytest.mark.parametrize(("rows", "count"), [(200, 1), (2999, 2), (5003, 5), (60_000, 5)])
def test_sections_do_not_overlap(rows, count):
    splits, _ = cut(drive(rows), {}, Settings())
    assert len(splits) == count
    assert np.all(np.diff(np.concatenate([split.places for split in splits])) > 0)
    assert all(len(split.test) == min(rows // count, 5000) // 5 for split in splits)


def test_a_variant_with_the_same_modes_equals_a_whole_fit():
    history, test = rows_of()[:250], rows_of()[250:]
    paper = TrlsSvr(kernel_gamma=0.3).fit(history.X, history.y)
    whole = TrlsSvr(kernel_gamma=0.3, eta=1, fresh_rows=20).fit(history.X, history.y)
    short = variant(paper, eta=1, fresh_rows=20).fit(history.X, history.y)
    np.testing.assert_allclose(replay(short, test, 10), replay(whole, test, 10))


def test_the_lstm_gives_the_same_estimates_however_the_rows_are_batched():
    history, test = rows_of()[:250], rows_of()[250:]
    singly, at_once = (
        replay(rivals.Lstm(steps=50).fit(history.X, history.y), test, rows) for rows in (1, 50)
    )
    np.testing.assert_allclose(singly, at_once, rtol=1e-5)


def test_the_online_svr_follows_a_change_of_ground_that_the_svr_misses():
    history, test = rows_of(400)[:250], rows_of(400)[250:]
    test = Rows.of(test.X, test.y + 1000)
    online, once = (
        np.abs(replay(rival().fit(history.X, history.y), test, 10) - test.y)[60:].mean()
        for rival in (rivals.OnlineSvr, rivals.Svr)
    )
    assert online < once / 4
