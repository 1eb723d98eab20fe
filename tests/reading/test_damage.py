from collections import Counter

from tests.reading.damage import outcome


def test_a_damaged_file_is_read_or_refused_with_a_reason():
    outcomes = Counter(map(outcome, range(150)))
    assert min(outcomes["read"], outcomes["refused"]) > 15
