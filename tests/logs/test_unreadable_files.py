"""What a library cannot read is refused by its cause, and what was imported stays readable."""

import pytest

from projects.logs import originals, uploads
from tests.logs.rows import correct, stored
from tests.reading.files import with_impossible_date


def test_a_date_that_makes_the_library_panic_is_named_at_the_first_attempt(tunnel, upload):
    job = upload(tunnel, with_impossible_date(), "log.xlsx")
    assert (job.status, job.turn, job.crashes) == ("failed", 1, 0)
    assert job.message.startswith("Row 12 of the sheet “Log” has a date that no calendar has")
    assert uploads.preview(job.log, {}, {})["error"] == job.message


@pytest.mark.parametrize("last", [b"gepr\xfcft\n", "检查".encode()[:-1]])
def test_an_original_with_undecodable_bytes_can_still_be_mended(tunnel, upload, work, last):
    """Version 0.1.0 imported such files."""
    rows = "".join(f"{n},{1000 + n % 7},{40 + n % 3},checked\n" for n in range(15_000))
    content = f"Ring,Torque,Öl,Remark\n{rows}15000,1000,41,".encode()
    assert "Save the file as UTF-8" in upload(tunnel, content + last).message
    log = upload(tunnel, content, "other.csv").log
    originals.append(log, last)
    assert uploads.preview(log, {}, {})["error"] is None
    correct(log, work, {"Torque": {"channel": "torque", "unit": "daN*m", "confirmed": True}})
    assert stored(tunnel)["torque"][[0, -1]].tolist() == [10, 10]
    assert stored(tunnel)["Öl"][-1] == 41
