import json

import numpy as np
import pytest

from tests.torque.drives import drive, run_on
from workers.ml.messages import message
from workers.torque.data.inputs import BARRED_KINDS
from workers.torque.wording import sentence, worded


@pytest.fixture(scope="module")
def report():
    columns = drive(60) | {"stuck": np.ones(60)}
    return json.loads(json.dumps(run_on(columns).report))


def test_a_report_stores_codes_and_is_worded_when_read(report):
    assert report["left_out"][-1] == {"name": "stuck", "reason": message("constant")}
    assert "label" not in report["scores"][-1]
    shown = worded(report)
    assert shown["left_out"][-1]["reason"] == "It never changes while the machine is boring."
    assert shown["scores"][-1]["label"] == "Repeat the last value"


def test_a_report_that_holds_sentences_is_shown_as_it_is(report):
    assert worded(worded(report)) == worded(report)


@pytest.mark.parametrize("code", sorted(set(BARRED_KINDS.values())))
def test_every_barred_kind_has_its_sentence(code):
    assert sentence(message(code)).endswith(".")


@pytest.mark.parametrize(
    ("ratio", "words"),
    [
        (0.88, "12 % less error than one"),
        (1.3, "30 % more error than"),
        (1.001, "as much error as"),
    ],
)
def test_a_source_s_backtest_is_told_in_per_cent(ratio, words):
    values = {"rows": 90, "block_rows": 6, "source_diameter": 6.5, "diameter": 7.0}
    told = sentence(message("backtest", error_ratio=ratio, **values))
    assert words in told
    assert told.endswith("6 at a time. Its machine is 6.5 m across, and this one 7 m.")
