"""Files that were cut short, a feed's download, and logs from before the reader knew historians."""

import pytest

from projects.columns import take
from projects.logs import feed, originals, uploads
from tests.logs.rows import DRIVES, WHOLE, correct, records_of, remove, stored, text_of
from tests.reading.files import assert_same


@pytest.mark.parametrize("kind", ["time", "cycles rising", "many rows a ring", "row"])
def test_the_finished_file_puts_right_a_value_that_was_cut_short(tunnel, upload, work, kind):
    rows = {name: values for name, values in DRIVES[kind][1].items() if name != "oil"}
    rows["oil"] = WHOLE["oil"]
    cut = text_of(take(rows, slice(20))).rstrip()[:-6]
    upload(tunnel, cut, "cut.csv")
    short = stored(tunnel)
    assert short["oil"][-1] < 10
    whole = upload(tunnel, text_of(rows), "whole.csv").log
    assert_same(stored(tunnel), rows)
    assert not whole.report["conflicts"]
    remove(whole, work)
    assert_same(stored(tunnel), short)


def test_a_last_value_that_is_merely_another_stands(tunnel, upload):
    upload(tunnel, "Time,Torque\n2024-03-15 08:00,2000\n2024-03-15 08:01,2010")
    job = upload(tunnel, "Time,Torque\n2024-03-15 08:01,3500\n2024-03-15 08:02,2020\n")
    assert stored(tunnel)["torque"].tolist() == [2000, 2010, 2020]
    assert job.log.report["rows_in_conflict"] == 1


def test_a_feeds_download_can_be_uploaded(project, tunnel, upload):
    for start in range(0, 240, 60):
        feed.store_rows(tunnel, records_of(take(WHOLE, slice(start, start + 60))), None)
    log, other = tunnel.logs.get(), project.tunnels.create(name="Copy")
    assert upload(other, b"".join(originals.parts(log)), log.name).status == "succeeded"
    assert_same(stored(other), stored(tunnel))


def test_mending_a_file_alone_leaves_the_feeds_unit(tunnel, upload, work):
    feed.store_rows(tunnel, [{"time": 1.7e9, "Face pressure": 2.0}], None)
    log = upload(tunnel, "time,Face pressure\n1700000010,0.2\n").log
    uploads.start_import(
        log, None, {"Face pressure": {"channel": "chamber_pressure", "unit": "MPa"}}, also=[]
    )
    work()
    feed.store_rows(tunnel, [{"time": 1.7e9 + 20, "Face pressure": 2.0}], None)
    assert stored(tunnel)["chamber_pressure"].tolist() == [2, 2, 2]


def test_lines_that_were_read_as_rows_stay_so_until_they_are_mended(tunnel, upload, work):
    lines = (
        f"{tag},2024-03-15 08:00:{n:02},{v + n}\n"
        for n in range(9)
        for tag, v in (("Torque", 2000), ("Thrust", 9000))
    )
    log = upload(tunnel, "Tag,Time,Value\n" + "".join(lines), answers={"tags": False}).log
    correct(log, work, {"Value": {"channel": None, "name": "Mixed"}})
    assert list(stored(tunnel)) == ["time", "Mixed"]
    correct(log, work, tags=True)
    assert stored(tunnel)["thrust"].tolist() == list(range(9000, 9009))
