"""Stops, crashes and the starts that follow them."""

import signal
import stat
from urllib.parse import urlsplit

from tests.installation import Installation
from tests.launch.watching import alive, eventually, healthy, kill, processes, query, service


def test_one_data_folder_survives_every_kind_of_crash(tmp_path):
    """One story, because each start takes seconds. The folder is as awkward as can be."""
    tmp_path.chmod(0o700)
    home = tmp_path / ("a long name, with spaces and 隧道 " * 4).strip()

    with Installation(home=home, LC_ALL="C") as first:
        port = urlsplit(first.url).port
        key = (home / "secret-key").read_text()
        assert query(first.database_url, "SELECT upper('é')") == ["É"]

        # Every service dies, and the supervisor brings each back.
        services = processes(first, recursive=False)
        leftovers = processes(first)
        kill(services)
        eventually(lambda: len(set(processes(first, recursive=False)) - set(services)) == 5)
        eventually(lambda: healthy(first))

        # The supervisor dies while the web server, which holds the port, is too stuck to notice.
        leftovers += processes(first)
        service(first, "gunicorn").suspend()
        first.process.kill()

    with Installation(home=home, port=port) as second:
        assert not alive(leftovers)
        # Everything dies at once, just after a commit.
        second.adduser("before@example.org")
        everything = processes(second)
        second.process.kill()
        kill(everything)

    # With nothing running, a command starts the servers for itself.
    second.adduser("between@example.org")

    with Installation(home=home, port=port) as third:
        emails = query(third.database_url, "SELECT email FROM projects_user ORDER BY id")
        assert emails == ["before@example.org", "between@example.org"]
        assert third.first_account_link is None
        started = processes(third)
        third.process.send_signal(signal.SIGINT)
        assert third.process.wait(10) == 0

    assert not alive(started)
    assert (home / "secret-key").read_text() == key
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700
