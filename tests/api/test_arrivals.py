"""An integrator's copy of a tunnel's rows, kept by paging in order of arrival."""

import numpy as np
import pytest

from projects.logs import pieces
from tests.logs.rows import drive, records_of


class Copy:
    def __init__(self, client, tunnel):
        self.client, self.address = client, f"/api/v1/tunnels/{tunnel.pk}/rows/"
        self.cursor, self.rows = "0", []

    def send(self, rows):
        assert self.client.post(self.address, {"rows": rows}).status_code == 200

    def page(self, limit=7):
        answer = self.client.get(self.address, {"arrival": self.cursor, "limit": limit}).json()
        self.cursor = answer["arrival"]
        self.rows += answer["rows"]
        return answer["rows"]


@pytest.fixture
def copy(api, owner, tunnel):
    return Copy(api(owner), tunnel)


@pytest.mark.parametrize("seed", range(3))
def test_every_row_comes_once_however_late(copy, sweep, monkeypatch, seed):
    monkeypatch.setattr(pieces, "MAX_ROWS_A_CHUNK", 32)
    random, rows = np.random.default_rng(seed), records_of(drive(300))
    for batch in random.permutation(60):
        copy.send(rows[5 * batch : 5 * batch + 8])
        if random.random() < 0.5:
            assert len(copy.page()) <= 7
        if random.random() < 0.1:
            sweep()
    while copy.page():
        pass
    whole = copy.client.get(copy.address).json()["rows"]
    assert sorted(copy.rows, key=lambda row: row["time"]) == whole
    assert len(whole) == 300


def test_a_row_comes_again_when_an_empty_cell_is_filled(copy):
    rows = records_of(drive(10))
    copy.send(rows)
    copy.page(100)
    copy.send([{"time": rows[3]["time"], "rpm": 2.5}, rows[4]])
    assert [(row["torque"], row["rpm"]) for row in copy.page()] == [(rows[3]["torque"], 2.5)]
    assert copy.page() == []


def test_after_a_mend_the_copy_is_told_to_start_again(copy, tunnel, work):
    copy.send(records_of(drive(10)))
    copy.page()
    mend = {"mapping": {"thrust": {"channel": "thrust", "unit": "tf"}}}
    copy.client.post(f"/api/v1/logs/{tunnel.logs.get().pk}/import/", mend)
    work()
    assert copy.client.get(copy.address, {"arrival": copy.cursor}).status_code == 409
    for nonsense in ("yesterday", "1_2_3", f"1_{2**70}_{2**71}_0"):
        assert copy.client.get(copy.address, {"arrival": nonsense}).status_code == 400
