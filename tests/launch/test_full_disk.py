"""A data folder on a small disk that really fills."""

import subprocess
from contextlib import closing

import pytest

from benchmarks.client import Client, drive
from projects.faults import DISK_FULL
from tests.installation import Installation


@pytest.fixture
def small_disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", tmp_path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("This user may not mount a tmpfs. test_jobs.py injects the same faults.")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_disk_is_named_and_work_goes_on_once_there_is_room(small_disk):
    log = drive(rings=3)[0]
    with (
        Installation(home=small_disk / "home") as cutterhead,
        closing(Client(cutterhead, "disk@example.org")) as api,
    ):
        tunnel = api.add_tunnel("Kept", log[:100])
        with pytest.raises(OSError, match="No space"):
            (small_disk / "ballast").write_bytes(bytes(200 * 2**20))
        file = log[100:].write_csv().encode()
        answers = [
            api.post(f"{tunnel}logs/", files={"file": ("more.csv", file)}),
            api.post(f"{tunnel}rows/", json={"rows": log[100:110].to_dicts()}),
        ]
        assert [(a.status_code, a.json()["detail"]) for a in answers] == [(507, DISK_FULL)] * 2

        (small_disk / "ballast").unlink()
        api.succeed(api.upload(f"{tunnel}logs/", file))
        assert api.call("GET", tunnel)["row_count"] == len(log)


def test_the_databases_disk_is_watched_apart_from_the_temporary_one(
    small_disk, settings, api, owner, tunnel
):
    settings.DATABASE_DISK = str(small_disk)
    (small_disk / "ballast").write_bytes(bytes(190 * 2**20))
    rows = [{"ring": 1, "torque": 1000}]
    assert api(owner).post(f"/api/v1/tunnels/{tunnel.pk}/rows/", {"rows": rows}).status_code == 507
