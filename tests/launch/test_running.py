"""What holds while `cutterhead up` is running."""

import os
import stat
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil

from projects.jobs import broker
from tests.launch.watching import healthy, processes, query, service


def test_it_is_healthy_once_it_has_printed_its_address_and_link(installation):
    assert healthy(installation)
    assert installation.first_account_link.startswith(f"{installation.url}/")


def test_it_is_unhealthy_until_both_queues_have_a_worker(db, client):
    broker.mark_served("short", 2)
    answer = client.get("/health/")
    assert answer.status_code == 503
    assert answer.json() == {"database": True, "broker": True, "worker": False}
    broker.mark_served("long", 2)
    assert client.get("/health/").status_code == 200


def test_runs_give_way_to_pages_and_imports(installation):
    web, short, long = (
        service(installation, word).children()[0]
        for word in ("wsgi:application", "queues=short", "queues=long")
    )
    assert web.nice() == short.nice() < long.nice()
    assert os.getsid(web.pid) == os.getsid(long.pid)


def test_only_the_web_server_listens_and_only_on_loopback(installation):
    listening = {
        tuple(connection.laddr)
        for process in processes(installation, recursive=False)
        for connection in process.net_connections("inet")
        if connection.status == psutil.CONN_LISTEN
    }
    assert listening == {("127.0.0.1", urlsplit(installation.url).port)}


def test_secrets_and_sockets_are_closed_to_other_users(installation):
    sockets = Path(*query(installation.database_url, "SHOW unix_socket_directories"))
    key = installation.home / "secret-key"
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (installation.home, sockets, key)]
    assert modes == [0o700, 0o700, 0o600]


def test_the_database_is_durable(installation):
    for setting in ("fsync", "synchronous_commit", "full_page_writes"):
        assert query(installation.database_url, f"SHOW {setting}") == ["on"]


def test_adduser_from_another_shell_gives_a_working_token_and_link_once(installation):
    added = installation.command("adduser", "shell@example.org", "--token")
    _, link, _, token = added.stdout.splitlines()
    with httpx.Client(trust_env=False, follow_redirects=True) as client:
        assert link.startswith(installation.url)
        assert 'type="password"' in client.get(link).text
        headers = {"Authorization": f"Bearer {token}"}
        assert client.get(f"{installation.url}/api/v1/projects/", headers=headers).is_success

    again = installation.command("adduser", "shell@example.org")
    assert again.returncode == 1
    assert again.stderr == "Error: There is already an account for shell@example.org.\n"


def test_manage_passes_options_on_to_django(installation):
    result = installation.command("manage", "showmigrations", "--list", "projects")
    assert "[X] 0001" in result.stdout


def test_a_second_start_names_the_first_and_leaves_it_alone(installation):
    second = installation.command("up", "--port", str(urlsplit(installation.url).port))
    assert second.returncode == 1
    assert "already running" in second.stderr
    assert f"process {installation.process.pid}" in second.stderr
    assert healthy(installation)
