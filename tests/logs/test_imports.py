import threading

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from projects import jobs
from projects.columns import take
from projects.logs import feed, originals, uploads
from tests.logs.rows import START, correct, drive, of_rings, records_of, remove, stored, text_of
from tests.reading.files import as_zip, assert_same, utc

WHOLE = drive(200)
MEGA = {"channel": "torque", "unit": "MN*m"}


def part(start, end):
    return take(WHOLE, np.arange(start, end))


def test_a_fault_in_the_last_member_leaves_nothing_behind(tunnel, upload, small_chunks):
    upload(tunnel, text_of(part(0, 20)))
    before = tunnel.mapping, tunnel.revision
    late = text_of(part(20, 200) | {"foam": np.ones(180)})
    job = upload(tunnel, as_zip({"1.csv": late, "2.csv": "1,2\n3,4\n"}), "rings.zip")
    assert (job.status, job.log.status) == ("failed", "failed")
    assert job.message.startswith("2.csv: ")
    assert_same(stored(tunnel), part(0, 20))
    assert (tunnel.mapping, tunnel.revision) == before


def test_the_same_file_twice_is_one_log_kept_byte_for_byte(tunnel, upload):
    content = text_of(WHOLE).encode("utf-16")
    upload(tunnel, content)
    assert "imported already" in upload(tunnel, content, "copy.csv").message
    assert b"".join(originals.parts(tunnel.logs.get())) == content
    assert_same(stored(tunnel), WHOLE)


def test_a_file_that_was_questioned_goes_in_when_sent_with_the_answer(tunnel, upload):
    content = "Time,Torque\n01/02/2024 10:00,1000\n"
    assert upload(tunnel, content).question["option"] == "day_first"
    upload(tunnel, content, answers={"day_first": True})
    upload(tunnel, content.replace("01/", "03/"))
    assert stored(tunnel)["time"].tolist() == [utc("2024-02-01 10:00"), utc("2024-02-03 10:00")]


def test_uploads_and_batches_at_once_leave_each_row_once(tunnel, work, small_chunks):
    failures, together = [], threading.Barrier(6)

    def send(start):
        try:
            own, rows = type(tunnel).objects.get(pk=tunnel.pk), part(start, start + 100)
            together.wait()
            if start % 40:
                feed.store_rows(own, records_of(rows), None)
            else:
                file = SimpleUploadedFile("log.csv", text_of(rows).encode())
                uploads.receive(own, file, "file", None)
                work()
        except Exception as error:
            failures.append(error)
        finally:
            connection.close()

    threads = [threading.Thread(target=send, args=[start]) for start in range(0, 101, 20)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    work()
    assert not failures
    assert {job.status for job in tunnel.jobs.all()} == {"succeeded"}
    assert_same(stored(tunnel), WHOLE)


def test_the_report_accounts_for_every_row_and_sensor(tunnel, upload):
    rows = take(drive(400), np.r_[0:150, 250:400])
    rows |= {"thrust": np.full(300, 9000.0), "spare": np.full(300, np.nan)}
    rows["torque"][5] = 250_000
    lines = text_of(rows).splitlines()
    report = upload(tunnel, "\n".join([*lines, lines[-1], "yesterday,1,2,3,4,5,6"])).log.report
    counts = [report[f"rows_{what}"] for what in ("read", "kept", "repeated", "rejected")]
    assert counts == [302, 300, 1, 1]
    assert report["rejected"][0]["line"] == 303
    assert report["gaps"] == [{"start": START + 1490, "end": START + 2500}]
    assert [(stuck["column"], stuck["line"]) for stuck in report["stuck"]] == [("thrust", 2)]
    assert (report["constant"], report["empty"]) == (["thrust"], ["spare"])
    assert "(“torque”) is beyond any TBM in 1 row, reaching 250,000" in report["notes"][0]


@pytest.mark.parametrize("left_out", [(), ("time", "chainage")])
def test_removing_a_log_leaves_what_the_others_gave(tunnel, upload, work, small_chunks, left_out):
    def rows(start, end):
        return {name: v for name, v in part(start, end).items() if name not in left_out}

    wrong = upload(tunnel, text_of(rows(40, 160) | {"foam": np.ones(120)})).log
    upload(tunnel, text_of(rows(0, 80)))
    feed.store_rows(tunnel, records_of(rows(120, 200)), None)
    remove(wrong, work)
    assert_same(stored(tunnel), take(rows(0, 200), np.r_[0:80, 120:200]))
    assert of_rings(tunnel, "ring") == [1, 2, 4, 5]
    assert "foam" not in tunnel.mapping


def test_removing_the_winner_of_a_conflict_brings_back_the_other_value(tunnel, upload, work):
    first = upload(tunnel, text_of(WHOLE | {"oil": WHOLE["oil"] + 1})).log
    assert "200 are in conflict" in upload(tunnel, text_of(WHOLE)).message
    remove(first, work)
    assert_same(stored(tunnel), WHOLE)


def test_removing_the_last_log_empties_the_tunnel(tunnel, upload, work):
    remove(upload(tunnel, text_of(WHOLE)).log, work)
    assert stored(tunnel) == {}
    assert (tunnel.order, of_rings(tunnel, "ring")) == ("", [])


def test_a_wrong_unit_is_mended_in_every_log_read_that_way(tunnel, upload, work):
    def rows(start, end):
        return {"time": part(start, end)["time"], "Drive": np.full(end - start, 1.5)}

    log = upload(tunnel, text_of(rows(0, 10))).log
    upload(tunnel, text_of(rows(10, 20)))
    feed.store_rows(tunnel, records_of(rows(20, 30)), None)
    correct(log, work, {"Drive": MEGA})
    upload(tunnel, text_of(rows(30, 40)))
    assert_same(stored(tunnel), {"time": WHOLE["time"][:40], "torque": np.full(40, 1500)})


@pytest.mark.parametrize(
    ("also", "old_name"), [({}, "torque_2"), ({"Torque": {"channel": None}}, "Torque (as logged)")]
)
def test_another_column_can_be_made_the_torque(tunnel, upload, work, also, old_name):
    top = "time,ring,Torque,M_total\n"
    log = upload(tunnel, f"{top}2024-03-15 10:00,1,300,1500\n").log
    feed.store_rows(tunnel, [{"time": "2024-03-15 10:01", "Torque": 310, "M_total": 1600}], None)
    correct(log, work, also | {"M_total": {"channel": "torque"}})
    upload(tunnel, f"{top}2024-03-15 10:02,1,320,1700\n")
    found = stored(tunnel)
    assert found["torque"].tolist() == [1500, 1600, 1700]
    assert found[old_name].tolist() == [300, 310, 320]
    assert "M_total" not in found


def test_a_correction_that_is_refused_changes_nothing(tunnel, upload):
    upload(tunnel, text_of(WHOLE))
    assert upload(tunnel, text_of(WHOLE), mapping={"torque": MEGA}).status == "failed"
    assert_same(stored(tunnel), WHOLE)
    assert tunnel.logs.get().status == "imported"


def test_columns_of_one_channel_keep_their_rank_through_the_database(tunnel, upload, work):
    pressure = {"channel": "chamber_pressure"}
    mapping = {"zz top": pressure, "b": pressure, "a": pressure}
    log = upload(tunnel, "ring,a,b,zz top\n1,3,2,1\n", mapping=mapping).log
    correct(log, work, {"b": pressure | {"unit": "MPa"}})
    found = stored(tunnel)
    assert [found[f"chamber_pressure{n}"][0] for n in ("", "_2", "_3")] == [1, 20, 3]


def test_a_change_of_zone_moves_only_the_times_that_name_none(tunnel, owner, upload, work):
    upload(tunnel, "Time,Torque\n2024-03-15 10:00,1000\n")
    upload(tunnel, "Time,Torque\n2024-03-15T05:00Z,1200\n")
    feed.store_rows(tunnel, [{"Time": "2024-03-15 11:00", "Torque": 1100}], None)
    tunnel.time_zone = "Asia/Shanghai"
    tunnel.save(update_fields=["time_zone"])
    jobs.enqueue(tunnel, "reread", owner)
    work()
    found = stored(tunnel)
    assert found["time"].tolist() == [utc(f"2024-03-15 0{hour}:00") for hour in (2, 3, 5)]
    assert found["torque"].tolist() == [1000, 1100, 1200]


@pytest.mark.parametrize("pack", [str.encode, lambda text: as_zip({"a.csv": text, "z.pdf": "1"})])
def test_an_original_in_many_parts_is_previewed_and_read(tunnel, upload, monkeypatch, pack):
    monkeypatch.setattr(originals, "PART_BYTES", 333)
    log = upload(tunnel, pack(text_of(WHOLE))).log
    assert log.parts.count() > 5
    assert [column["name"] for column in uploads.preview(log, {}, {})["columns"]] == list(WHOLE)
    assert_same(stored(tunnel), WHOLE)


def test_a_skipped_member_is_named_in_the_report(tunnel, upload):
    log = upload(tunnel, as_zip({"1.csv": text_of(WHOLE), "2.csv": ""})).log
    assert "“2.csv”" in log.report["notes"][-1]


def test_each_file_keeps_its_own_unit_when_all_are_read_again(tunnel, upload, work):
    def log(ring, unit, torque):
        return f"Ring,Torque,Oil\n-,{unit},bar\n{ring},{torque},5\n"

    members = {"1.csv": log(1, "kNm", 1500), "2.csv": log(2, "MNm", 1.6)}
    first = upload(tunnel, as_zip(members)).log
    upload(tunnel, "Ring,Torque\n3,1.7\n")
    correct(first, work, {"Oil": {"channel": "gripper_pressure"}})
    assert stored(tunnel)["torque"].tolist() == [1500, 1600, 1700]
