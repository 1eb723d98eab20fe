"""Starts that are refused, and starts on servers that already exist."""

import socket
import subprocess
import sys

import pytest

from cutterhead.local.home import Home
from cutterhead.local.servers import servers
from tests.installation import Installation, run
from tests.launch.watching import healthy, processes, query


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "cutterhead", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"django", "celery", "numpy", "rattler"}


def test_a_taken_port_is_refused_before_anything_is_made(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(RuntimeError, match=f"Port {port} is already in use"):
            Installation(home=tmp_path / "home", port=port)
    assert not (tmp_path / "home").exists()


def test_a_database_that_does_not_answer_is_shown_as_the_cause(tmp_path):
    with pytest.raises(RuntimeError, match=r"(?s)migrate\.log.*/tmp/no-server-here") as failure:
        Installation(home=tmp_path, DATABASE_URL="postgresql:///none?host=/tmp/no-server-here")
    assert "Traceback" not in str(failure.value)


def test_a_lone_worker_names_the_settings_it_lacks():
    assert "Set DATABASE_URL and BROKER_URL," in run("worker", "short", SECRET_KEY="given").stderr


def test_the_deployment_check_is_clean_behind_tls(running_servers):
    arguments = ("manage", "check", "--deploy", "--fail-level=WARNING")
    hosted = {"CUTTERHEAD_URL": "https://tunnels.example.org", "EMAIL_URL": "smtp://127.0.0.1:2525"}
    result = run(*arguments, **running_servers, **hosted)
    assert (result.returncode, result.stderr) == (0, "")
    assert "no issues (0 silenced)" in result.stdout


def test_given_servers_are_used_and_outlive_the_installation(own_servers, tmp_path):
    database = own_servers["DATABASE_URL"]
    with Installation(home=tmp_path, **own_servers) as cutterhead:
        assert healthy(cutterhead)
        assert not {p.name() for p in processes(cutterhead)} & {"postgres", "valkey-server"}
        cutterhead.adduser("given@example.org")
    assert query(database, "SELECT email FROM projects_user") == ["given@example.org"]
    assert not (tmp_path / "postgres").exists()


@pytest.mark.parametrize(
    ("given", "private"), [("DATABASE_URL", "Valkey"), ("BROKER_URL", "Postgres")]
)
def test_each_address_replaces_only_its_own_server(tmp_path, given, private):
    home = Home(tmp_path)
    with home.claim() as tether, servers(home, tether, {given: "elsewhere"}) as planned:
        assert planned.settings[given] == "elsewhere"
        assert [type(server).__name__ for server in planned.private] == [private]
