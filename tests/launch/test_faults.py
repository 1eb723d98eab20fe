"""A short run of benchmarks/faults.py. test_stopping.py kills everything at once."""

from benchmarks import faults


def test_no_row_is_lost_or_doubled_and_no_job_is_stuck():
    plan = ["long worker's child", faults.LOST_QUEUE, "PostgreSQL", "short worker", "broker"]
    found = faults.storm([*plan, "web server"], seed=0, longest_pause=1)
    assert found.retries
    assert found.resent
    assert (found.lost, found.doubled, found.stuck, found.repeated_trials) == (0, 0, 0, 0)
    assert found.failures == []
