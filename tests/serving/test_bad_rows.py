"""One bad row, or a clock or a counter that goes back, changes nothing else."""

import numpy as np
import pytest

from projects.columns import length, take
from projects.drive.boring import boring
from projects.simulation.drive import simulate
from tests.api.calls import records, table
from tests.logs.rows import text_of
from workers.serving import live

DRIVE = simulate(rings=14, step=20).columns
SPLIT = int(np.flatnonzero(boring(DRIVE) & (DRIVE["ring"] == 14))[12])
BAD = [
    ("chainage", 0),
    ("chainage", 99_999),
    ("ring", 9999),
    ("time", 946_684_800),
    ("time", DRIVE["time"][SPLIT] + 3 * 86_400),
    ("torque", 1e12),
]


@pytest.fixture
def site(api, owner, project, upload, finished):
    """A tunnel with a live model, and most of its rows."""

    class Site:
        client = api(owner)

        def __init__(self, lacking=()):
            self.rows = {name: values for name, values in DRIVE.items() if name not in lacking}
            self.tunnel = project.tunnels.create(name="T", length=100)
            self.address = f"/api/v1/tunnels/{self.tunnel.pk}/"
            upload(self.tunnel, text_of(take(self.rows, slice(SPLIT))))
            finished(self.tunnel, sources=[])

        def post(self, first, last, **changed):
            rows = records(self.rows | changed, slice(SPLIT + first, SPLIT + last))
            assert self.client.post(f"{self.address}rows/", {"rows": rows}).status_code == 200

        def expected(self):
            rows = records(self.rows, slice(SPLIT + 40, SPLIT + 41), without=["torque", "time"])
            answer = self.client.post(f"{self.address}torque/predict/", {"rows": rows})
            return answer.json()["predictions"][0]["torque"]

        def headlines(self):
            found = self.client.get(f"{self.address}progress/").json()
            whole = {k: found["whole_drive"][k] for k in ("utilisation", "rings", "energy")}
            return whole | {
                k: found["standing"][k] for k in ("metres", "ring", "chainage", "torque")
            }

    return Site


def test_one_bad_row_moves_no_headline_and_stops_no_prediction(site, subtests):
    clean = site()
    before = clean.headlines()
    clean.post(1, 40, torque=2 * DRIVE["torque"])
    after, expected = clean.headlines(), clean.expected()
    for name, value in BAD:
        with subtests.test(f"{name} {value}"):
            spoilt = site()
            spoilt.post(0, 1, **{name: np.full(length(DRIVE), value)})
            assert spoilt.headlines() == pytest.approx(before, rel=0.01)
            [listed] = spoilt.client.get(f"{spoilt.address}distance/").json()["set_aside"]
            assert (listed["rows"], listed["reason"]) == (1, name)
            spoilt.post(1, 40, torque=2 * DRIVE["torque"])
            assert spoilt.headlines() == pytest.approx(after, rel=0.01)
            assert spoilt.expected() == pytest.approx(expected, rel=0.02)
            assert spoilt.expected() > 1.5 * DRIVE["torque"][SPLIT + 40]


@pytest.mark.parametrize(
    ("lacking", "name", "change"),
    [
        ((), "time", -3600),
        ((), "time", -365 * 86_400),
        ((), "ring", -13),
        (("time",), "chainage", -15),
        (("time", "chainage"), "ring", -13),
    ],
)
def test_the_model_follows_a_clock_or_a_counter_that_goes_back(site, lacking, name, change):
    back = site(lacking)
    for first in range(0, 40, 10):
        back.post(first, first + 10, torque=2 * DRIVE["torque"], **{name: DRIVE[name] + change})
    assert back.expected() > 1.5 * DRIVE["torque"][SPLIT + 40]


def test_the_state_is_seldom_saved_and_every_process_gives_the_same_numbers(site, monkeypatch):
    monkeypatch.setattr(live, "_BATCHES_TO_SAVE", 8)
    fed, states = site(), set()

    def forecast():
        return fed.client.get(f"{fed.address}torque/forecast/").json()

    for first in range(0, 20, 2):
        unread = {"torque": np.full(length(DRIVE), np.nan)} if first == 4 else {}
        fed.post(first, first + 2, **unread)
        if first == 10:  # the missing torque comes late
            fed.post(4, 6)
        if first in (8, 12, 18):
            followed = forecast()
            live._known.cache_clear()
            assert forecast() == followed
        states.add(bytes(fed.tunnel.live_models.get().state))
    assert len(states) == 2
    assert followed["recent"][-1]["time"] == DRIVE["time"][SPLIT + 19]


def test_a_batch_from_a_clock_far_ahead_does_not_freeze_it(site):
    ahead = site()
    ahead.post(0, 10, time=DRIVE["time"] + 3 * 86_400)
    for first in range(10, 40, 10):
        ahead.post(first, first + 10, torque=2 * DRIVE["torque"])
    assert ahead.expected() > 1.5 * DRIVE["torque"][SPLIT + 40]


def test_an_editor_sets_one_posted_row_aside_and_brings_it_back(site, work):
    fed = site()
    fed.post(0, 20, torque=np.where(np.arange(length(DRIVE)) == SPLIT + 5, 50_000, DRIVE["torque"]))
    moment, run = DRIVE["time"][SPLIT + 5], fed.tunnel.live_models.get().run_id
    word = {"tunnel": fed.tunnel.pk, "kind": "set_aside", "start": moment, "end": moment}
    correction = fed.client.post("/api/v1/corrections/", word).json()["id"]
    assert fed.headlines()["torque"] < 5000
    rows = table(fed.client.get(f"{fed.address}rows.csv?state=true"))
    assert rows.filter(boring_state="set_aside")["torque"].to_list() == [50_000]
    assert len(rows) == SPLIT + 20
    work()
    assert fed.tunnel.live_models.get().run_id > run
    fed.client.delete(f"/api/v1/corrections/{correction}/")
    assert fed.headlines()["torque"] == 50_000
