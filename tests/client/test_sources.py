"""Each source, through a real feed process, into a real installation."""

import subprocess
import time
from urllib.parse import urlsplit

import pytest

from tests.client.site import HOST, Broker, Link, Plc, eventually, scan
from tests.reading.files import as_xlsx

TAGS = 20


@pytest.mark.parametrize("kind", ["opcua", "mqtt"])
def test_scans_arrive_once_through_a_kill_and_a_cut_link(
    kind, installation, remote, start_feed, tmp_path, request
):
    source = Plc(TAGS) if kind == "opcua" else Broker(tmp_path, TAGS)
    request.addfinalizer(source.stop)
    link = Link(urlsplit(installation.url).port)
    topics = 'topics = ["tbm/#"]' if kind == "mqtt" else "interval_seconds = 0.01"
    feed = start_feed(f'[{kind}]\nurl = "{source.url}"\n{topics}', f"http://{HOST}:{link.port}")
    eventually(source.is_followed)
    time.sleep(1)
    moments = []

    def write(count):
        for _ in range(count):
            moments.append(round(time.time(), 3))
            source.write(len(moments) - 1, moments[-1])
            time.sleep(0.1)

    write(30)
    eventually(lambda: len(remote.rows()))
    link.cut()
    write(8)
    feed.kill()
    write(8)
    feed.start()
    link.mend()
    write(4)
    eventually(lambda: len(remote.rows()) >= len(moments))
    rows = remote.rows()
    assert [time.timestamp() for time in rows.pop("time")] == pytest.approx(moments, abs=1e-3)
    assert rows.to_dict("records") == [scan(number, TAGS) for number in range(len(moments))]


def test_a_folder_is_followed_as_its_files_grow_and_come(client, remote, start_feed, tmp_path):
    def lines(numbers):
        return "".join(f"15.03.2024 08:{n // 60:02}:{n % 60:02};{n},5;9000;40\r\n" for n in numbers)

    def append(text):
        with (logs / "day.csv").open("ab") as file:
            file.write(text.encode("cp1252"))

    def health():
        return client.call("GET", f"tunnels/{remote.id}/feeds/")["results"][0]

    (logs := tmp_path / "logs").mkdir()
    append("Vortrieb Süd\r\nZeit;Öltemperatur;Vortriebskraft;Advance speed\r\n;°C;kN;mm/min\r\n")
    append(lines(range(10)) + lines([10])[:22])
    feed = start_feed("[folder]\npath = 'logs'\nquiet_seconds = 3600")
    eventually(lambda: len(remote.rows()) == 10)
    feed.kill()
    append(lines([10])[22:] + lines(range(11, 20)) + "never;1;2;3\r\n" + lines(range(20, 30)))
    feed = start_feed("[folder]\npath = 'logs'\nquiet_seconds = 0.2")
    rows = [["Zeit", "Öltemperatur"], *([f"2024-03-15 08:00:{n}", n + 0.5] for n in range(30, 35))]
    (logs / "more.xlsx").write_bytes(as_xlsx(Log=rows))
    eventually(lambda: len(remote.rows()) == 35 and health()["refused"])
    assert remote.rows()["Öltemperatur"].tolist() == [n + 0.5 for n in range(35)]
    assert (health()["state"], health()["refused"]) == ("refused", 1)
    assert "“never” cannot be read" in health()["refusal"]

    [aside] = (tmp_path / "feed-queue" / "refused").glob("*/*.jsonl")
    aside.write_text(aside.read_text().replace("never", "15.03.2024 09:00:00"))
    subprocess.run([*feed.command, "--retry"], env=feed.environment, check=True)
    eventually(lambda: len(remote.rows()) == 36 and health()["state"] == "working")


def test_a_growing_historian_file_is_sent_whole(remote, start_feed, tmp_path):
    def lines(numbers):
        both = (("Torque", 2000), ("Thrust", 9000))
        return "".join(f"{t},2024-03-15 08:00:{n:02},{v + n}\n" for n in numbers for t, v in both)

    (tmp_path / "tags.csv").write_text(f"Tag,Time,Value\n{lines(range(5))}")
    start_feed("[folder]\npath = '.'\nresend_minutes = 0.001")
    eventually(lambda: len(remote.rows()) == 5)
    with (tmp_path / "tags.csv").open("a") as file:
        file.write(lines(range(5, 9)))
    eventually(lambda: len(remote.rows()) == 9)
    assert remote.rows()["thrust"].tolist() == list(range(9000, 9009))
