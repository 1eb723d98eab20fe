import subprocess
import sys

import pytest

from projects.columns import take
from projects.errors import Refusal
from projects.logs import feed, originals
from tests.logs.rows import correct, drive, records_of, remove, stored
from tests.reading.files import assert_same, utc

TAGGED = "state,sent,t,7001,7002,note\nTrue,2024/3/15 12:00:00,2024/3/15 10:00:00,1.5,9000,wet\n"
TAGS = {"t": {"channel": "time"}, "7001": {"channel": "torque", "unit": "MN*m"}}


@pytest.mark.parametrize(("mapping", "name", "scale"), [(TAGS, "torque", 1000), ({}, "7001", 1)])
def test_rows_are_keyed_and_measured_as_in_the_log(tunnel, upload, mapping, name, scale):
    upload(tunnel, TAGGED, mapping=mapping)
    same = {"state": True, "sent": "2024/3/15 12:00:00", "note": "dry"}
    rows = [
        same | {"t": "2024/3/15 10:00:05", "7001": "1.625", "7002": None},
        same | {"t": "2024/3/15 10:00:10", "7001": 2, "7002": "", "note": None},
    ]
    for row in rows:
        feed.store_rows(tunnel, [row], None)
    expected = {
        "time": [utc("2024-03-15 10:00") + seconds for seconds in (0, 5, 10)],
        name: [1.5 * scale, 1.625 * scale, 2 * scale],
        "7002": [9000, float("nan"), float("nan")],
    }
    assert_same(stored(tunnel), expected)


def test_rows_may_also_go_by_channel_names_and_units(tunnel, upload):
    upload(tunnel, TAGGED, mapping=TAGS)
    feed.store_rows(tunnel, [{"time": "2024-03-15T10:01:00Z", "torque": 1700}], None)
    assert stored(tunnel)["torque"].tolist() == [1500, 1700]


def test_rows_to_predict_need_neither_torque_nor_time(tunnel, upload):
    upload(tunnel, TAGGED, mapping=TAGS)
    _, batch = feed.parse(tunnel, [{"7002": 9100, "note": "wet"}, {"7002": 9200}])
    assert_same(batch.columns, {"7002": [9100, 9200]})


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"t": "soon", "7001": 1}, "Row 2 .* “soon” cannot be read"),
        ({"t": "2024/3/15 10:01:00", "7001": "high"}, "Row 2 has “high” for “7001”"),
        ({"7001": 1}, "Row 2 .* no time"),
        ([], "Row 2 must be an object"),
    ],
)
def test_one_bad_row_refuses_its_whole_batch(tunnel, upload, bad, cause):
    upload(tunnel, TAGGED, mapping=TAGS)
    with pytest.raises(Refusal, match=cause):
        feed.store_rows(tunnel, [{"t": "2024/3/15 10:00:30", "7001": 1}, bad], None)
    assert len(stored(tunnel)["time"]) == 1


def test_single_rows_pass_through_the_hour_that_comes_twice(project, upload, work):
    tunnel = project.tunnels.create(name="Alpine", time_zone="Europe/Berlin")
    clocks = ["01:50", "02:10", "02:30", "02:50", "02:10", "02:30", "02:50", "03:10"]
    for clock in clocks:
        for _ in range(2):
            feed.store_rows(tunnel, [{"time": f"2024-10-27 {clock}", "oil": 50}], None)
    expected = [utc("2024-10-26 23:50") + 1200 * n for n in range(8)]
    assert stored(tunnel)["time"].tolist() == expected
    correct(tunnel.logs.get(), work, {"oil": {"channel": "roll"}})
    assert stored(tunnel)["time"].tolist() == expected


def test_a_batch_that_proves_the_order_of_dates_settles_it(tunnel):
    for day in ("31/03", "01/04"):
        feed.store_rows(tunnel, [{"time": f"{day}/2024 10:00", "oil": 50}], None)
    assert stored(tunnel)["time"][-1] == utc("2024-04-01 10:00")


def test_compaction_joins_batches_and_changes_no_row(tunnel, upload, work):
    whole = drive(80)
    for start in range(0, 80, 2):
        feed.store_rows(tunnel, records_of(take(whole, slice(start, start + 2))), None)
    log = tunnel.logs.get()
    original = b"".join(originals.parts(log))
    feed.compact(tunnel)
    assert (tunnel.chunks.count(), log.parts.count()) == (1, 1)
    assert b"".join(originals.parts(log)) == original
    assert_same(stored(tunnel), whole)
    remove(log, work)
    assert stored(tunnel) == {}


def test_reading_a_batch_loads_no_heavy_library():
    script = """
import sys, django
import cutterhead.celery; django.setup()
from projects.logs import feed
from projects.models import Tunnel
row = {"Time": "2024-03-15 10:00", "Thrust [kN]": "9000", "Rock class": "III", "note": "wet"}
saved = {"Thrust [kN]": {"channel": "thrust", "unit": "kN", "name": "thrust"}}
feed.parse(Tunnel(mapping=saved), [row] * 100)
feed.parse(Tunnel(), [{"thrust": 9000, "note": "wet"}])
print(*{"polars", "chardet", "python_calamine", "pint", "scipy", "pandas"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.strip(), done.returncode) == ("", 0), done.stderr


def test_a_batch_of_too_many_rows_is_refused(tunnel):
    with pytest.raises(Refusal, match="may have 10,000 rows"):
        feed.parse(tunnel, [{"oil": 50}] * 10_001)
