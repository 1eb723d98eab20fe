"""`cutterhead backup` and `restore`."""

import stat

import httpx

from benchmarks.client import drive
from tests.installation import Installation, run
from tests.launch.watching import query


def test_a_backup_of_a_running_installation_predicts_the_same_when_restored(
    installation, contractor, tmp_path
):
    log, file, home = drive(rings=6)[0], tmp_path / "backup", tmp_path / "home"
    tunnel = contractor.add_tunnel("Saved", log[:-300])
    contractor.succeed(contractor.start(tunnel, task="torque"))
    contractor.call("POST", f"{tunnel}rows/", json={"rows": log[-300:-200].to_dicts()})
    ahead = {"rows": log[-200:].drop("torque").to_dicts()}
    predicted = contractor.call("POST", f"{tunnel}torque/predict/", json=ahead)

    assert installation.command("backup", str(file)).returncode == 0
    assert list(tmp_path.iterdir()) == [file]
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "exists already" in installation.command("backup", str(file)).stderr
    assert "already running" in installation.command("restore", str(file), "--replace").stderr

    assert run("restore", str(file), CUTTERHEAD_HOME=str(home)).returncode == 0
    with (
        Installation(home=home) as restored,
        httpx.Client(headers=contractor.headers, timeout=60, trust_env=False) as client,
    ):
        there = f"{restored.url}/api/v1/{tunnel}"
        assert client.post(f"{there}torque/predict/", json=ahead).json() == predicted
        assert client.get(f"{there}rows.csv").text == contractor.get(f"{tunnel}rows.csv").text


def test_restore_discards_data_only_when_told_to_and_only_for_a_whole_backup(
    installation, mapped_tunnel, own_servers, tmp_path
):
    def command(*arguments):
        return run(*map(str, arguments), **own_servers, SECRET_KEY="given")

    def emails():
        return query(own_servers["DATABASE_URL"], "SELECT email FROM projects_user")

    whole, cut = tmp_path / "whole", tmp_path / "cut"
    installation.command("backup", str(whole))
    cut.write_bytes(whole.read_bytes()[:-20_000])
    assert "nothing to save" in command("backup", tmp_path / "empty").stderr
    command("migrate")
    command("adduser", "present@example.org")

    assert "holds data already" in command("restore", whole).stderr
    assert "Nothing was changed" in command("restore", cut, "--replace").stderr
    assert emails() == ["present@example.org"]

    assert command("restore", whole, "--replace").returncode == 0
    assert "contractor@example.org" in emails()
    assert "present@example.org" not in emails()
