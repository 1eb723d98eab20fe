import json

from projects.progress import silent
from tests.ground.drives import cycles, planned, runs_of, tuned
from workers.ground import study
from workers.ground.wording import sentence, worded
from workers.ml.messages import message


def test_a_report_is_stored_without_sentences_and_read_with_them():
    plan = planned(cycles(runs_of(100, 2)), label_delay=30)
    report = study.finish(plan, tuned(plan), {}, silent).report
    assert '."' not in json.dumps(report)
    assert worded(report)["notes"][:2] == [
        "The drive is short, so labels are taken to be known 10 rings behind the face, not 30.",
        "No ring is mapped as IV, so the machine cannot recognise it.",
    ]


def test_a_report_that_was_stored_in_sentences_is_read_as_it_is(outcome):
    assert outcome.report["summary"].startswith("On the last stretch")
    assert worded(outcome.report) == outcome.report


def test_a_message_may_hold_a_list_and_another_message():
    reason = message("lacks_channels", channels=["thrust", "{rpm}"])
    assert sentence(message("source_left_out", reason=reason)) == (
        "Left out, since this log lacks thrust and {rpm}."
    )
