"""The feed's parts, without a server or with one that misbehaves."""

import json
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutterhead_client.feed.config import ConfigError, load
from cutterhead_client.feed.queue import InUse, Queue
from cutterhead_client.feed.scans import Reading, Scans
from cutterhead_client.feed.sender import Sender
from cutterhead_client.feed.status import Status
from tests.client.site import HOST, eventually

TOP = 'url = "http://127.0.0.1:1"\ntoken = "t"\ntunnel = 1\n'


@settings(max_examples=15)
@given(st.lists(st.sets(st.sampled_from("abc"), min_size=1), min_size=1, max_size=8), st.randoms())
def test_restarts_and_second_deliveries_change_no_row(changed, random):
    readings, expected, held = [], [], {}
    for number, tags in enumerate(changed):
        moment = 1.7e9 + number
        readings += [Reading(moment + n / 100, tag, number) for n, tag in enumerate(sorted(tags))]
        held = held | dict.fromkeys(tags, number)
        expected.append(held | {"time": moment})
    with tempfile.TemporaryDirectory() as folder:
        queue = Queue(Path(folder))
        for count, reading in enumerate(readings):
            if random.random() < 0.3:
                queue.close()
                queue = Queue(Path(folder))
            scans = Scans(queue)
            scans.add([*readings[random.randint(0, count) : count], reading])
            scans.close(reading.time)
        scans.close()
        assert [
            row for item in queue.oldest(99, 10**6) for row in json.loads(item.body)
        ] == expected
        queue.close()


def test_two_feeds_cannot_share_a_queue(tmp_path):
    first = Queue(tmp_path)
    with pytest.raises(InUse):
        Queue(tmp_path)
    first.close()


def test_rows_stay_queued_until_cutterhead_has_them_and_retry_after_is_kept(tmp_path, monkeypatch):
    answers = [(429, "{}", "2"), (200, "<html>Sign in</html>", ""), (200, '{"rows_read": 1}', "")]
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, body, wait = answers.pop(0) if "rows" in sent else (200, "{}", "")
            calls.append((time.monotonic(), sent.get("rows")))
            self.send_response(status)
            self.send_header("Retry-After", wait)
            self.end_headers()
            self.wfile.write(body.encode())

    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (path := tmp_path / "feed.toml").write_text(
            TOP.replace(":1", f":{server.server_port}") + "[folder]\npath = '.'"
        )
        setup, status = load(path), Status()
        (queue := Queue(setup.queue)).put_rows([{"time": 1}])
        (sender := threading.Thread(target=Sender(setup, queue, status).run)).start()
        try:
            eventually(lambda: not queue.waiting())
        finally:
            status.stopping.set()
            sender.join()
            server.shutdown()
    assert [rows for _, rows in calls if rows] == [[{"time": 1}]] * 3
    assert calls[2][0] - calls[1][0] >= 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TOP, "exactly one of"),
        (TOP + '[folder]\npath = "D:\\Logs"', "single quotes"),
        (TOP + "[folder]\npth = 'x'", "unknown setting “pth”"),
        (TOP + "[mqtt]\nurl = 'mqtt://broker'", "needs “topics”"),
        (TOP + "[opcua]\nurl = 'plc:4840'", "opc.tcp://"),
        (TOP + "[folder]\npath = 'x'\nquiet_seconds = 0", "above 0"),
    ],
)
def test_a_fault_in_the_configuration_is_named(tmp_path, text, words):
    (tmp_path / "feed.toml").write_text(text)
    with pytest.raises(ConfigError, match=words):
        load(tmp_path / "feed.toml")
