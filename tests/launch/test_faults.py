"""A short run of benchmarks/faults/. test_stopping.py kills everything at once."""

from benchmarks.faults.storm import FEED, LOST_QUEUE, Outcome, storm


def test_nothing_is_lost_or_doubled_and_no_job_is_stuck():
    plan = ["long worker's child", LOST_QUEUE, "PostgreSQL", FEED, "short worker", "broker"]
    storm(found := Outcome(), [*plan, "web server"], seed=0, longest_pause=1)
    assert found.retries
    assert found.resent
    for name, tally in found.tallies.items():
        assert (bool(tally.acknowledged), tally.lost, tally.doubled) == (True, 0, 0), name
    assert (found.stuck, found.repeated_trials, found.failures) == (0, 0, [])
