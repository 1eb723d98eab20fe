"""A site at work, and a tally of what the server has acknowledged to it.

Each client sends a request again until it is acknowledged, and never after that.
"""

import io
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from email import message_from_bytes
from itertools import count, cycle, product
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import polars as pl
import psycopg
from aiosmtpd.controller import Controller

from benchmarks.client import QUICK_STUDY, Client, drive
from benchmarks.faults.target import Target
from tests.client.site import HOST, Feed, free_port

PATIENCE_SECONDS = 180
EMAIL = "faults@example.org"
_ROWS_A_FILE, _ROWS_A_BATCH, _FIRST_ROWS = 4_000, 20, 2_000
# A schedule that is dated back makes up for this many periods.
_REPORTS_EACH = 7


class Tally(NamedTuple):
    acknowledged: int = 0
    lost: int = 0
    doubled: int = 0

    @classmethod
    def of(cls, sent: Iterable[object], stored: Iterable[object]) -> Tally:
        given, kept = Counter(sent), Counter(stored)
        return cls(given.total(), (given - kept).total(), (kept - given).total())

    def plus(self, other: Tally) -> Tally:
        return Tally(*(a + b for a, b in zip(self, other, strict=True)))


class Mailbox:
    """A real SMTP server. Like a mailbox, it drops a copy that has a known Message-ID."""

    def __init__(self) -> None:
        self.port, self.received, self.copies = free_port(), set[str](), 0
        self._server = Controller(self, HOST, self.port)
        self._server.start()

    async def handle_DATA(self, server: object, session: object, envelope: Any) -> str:
        identity = "".join(message_from_bytes(envelope.content)["Message-ID"].split())
        self.copies += identity in self.received
        self.received.add(identity)
        return "250 OK"

    def close(self) -> None:
        self._server.stop()


class Gateway(Client):
    """A client on a bad link. Any answer but a success or "try again" is an error."""

    resent = 0

    def call(self, method: str, path: str, **options: Any) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if (response := self.request(method, path, **options)).status_code != 503:
                    return response.raise_for_status().json()
            self.resent += method == "POST"
            time.sleep(0.3)
        raise TimeoutError(f"{method} {path} was never answered.")


class Site:
    def __init__(self, api: Gateway, target: Target, folder: Path, rings: int) -> None:
        self.api, self.target, self.closed = api, target, threading.Event()
        self.log, ground = drive(rings)
        self.studied = api.add_tunnel("Studied", self.log.filter(pl.col("ring") <= 60), ground)
        self.uploaded, self.watched = api.add_tunnel("Uploaded"), api.add_tunnel("Watched")
        self.posted = api.add_tunnel("Posted", self.log[:_FIRST_ROWS])
        self.rows = {self.uploaded: 0, self.watched: 0, self.posted: _FIRST_ROWS}
        self.notes, self.remarks, self.reports = list[str](), list[str](), list[int]()
        # With a live model, each batch also changes what the model has learnt.
        api.start(self.posted, task="torque")
        api.call("PUT", f"projects/{api.project}/alert-mail/", json={"alerts_by_mail": True})
        limit = {"column": "torque", "above": self.log["torque"].quantile(0.98)}
        api.call("POST", "thresholds/", json={"tunnel": _id(self.posted), **limit})
        self.schedules = [
            api.call("POST", "report-schedules/", json=wish | {"recipients": [EMAIL]})["id"]
            for tunnel, period in product((self.studied, self.posted), ("shift", "day"))
            for wish in [{"tunnel": _id(tunnel), "period": period}]
        ]
        self._growing = folder / "logs" / "today.csv"
        self._growing.parent.mkdir()
        token = api.headers["Authorization"].removeprefix("Bearer ")
        address, source = target.cutterhead.url, "[folder]\npath = 'logs'"
        self.feed = Feed.of(folder / "feed.toml", address, token, _id(self.watched), source)

    @property
    def clients(self) -> list[Callable[[], None]]:
        sending = [self.upload_files, self.post_rows, self.write_lines]
        return [*sending, self.start_runs, self.explain, self.schedule_reports]

    def upload_files(self) -> None:
        for part in self.log.iter_slices(_ROWS_A_FILE):
            job = self.api.upload(f"{self.uploaded}logs/", part.write_csv().encode())
            self.rows[self.uploaded] += len(part)
            if not self._outlast(job):
                return

    def post_rows(self) -> None:
        for part in self._batches(self.posted):
            self.api.call("POST", f"{self.posted}rows/", json={"rows": part.to_dicts()})

    def write_lines(self) -> None:
        """A logger adds to the file that the site's feed watches."""
        for part in self._batches(self.watched):
            with self._growing.open("a") as file:
                file.write(part.write_csv(include_header=not self.rows[self.watched]))

    def start_runs(self) -> None:
        runs: list[dict[str, Any]] = [QUICK_STUDY, {"task": "torque"}]
        for settings in cycle(runs):
            if not self._outlast(self.api.start(self.studied, **settings)):
                return

    def explain(self) -> None:
        """An engineer acknowledges the latest alert, and gives a cause for a stop."""
        tunnel, cause = _id(self.posted), self.api.call("GET", "causes/")["results"][0]["id"]
        for number in count():
            words = f"Number {number}"
            for alert in self.api.call("GET", f"alerts/?tunnel={tunnel}&page_size=1")["results"]:
                self.api.call("POST", f"alerts/{alert['id']}/acknowledge/", json={"note": words})
                self.notes.append(words)
            start = 1.75e9 + 600 * number
            entry = {"tunnel": tunnel, "start": start, "end": start + 300, "cause": cause}
            self.api.call("POST", "stop-entries/", json=entry | {"remark": words})
            self.remarks.append(words)
            if self.closed.wait(0.5):
                return

    def schedule_reports(self) -> None:
        """Reports fall due hours apart, so each schedule in turn is dated back instead."""
        for schedule in self.schedules:
            self._order(
                "UPDATE projects_reportschedule SET created_at = created_at - interval '30 days' "
                f"WHERE id = {schedule} RETURNING 1"
            )
            self.reports += [schedule] * _REPORTS_EACH
            self.hasten()
            if self.closed.wait(45):
                return

    def hasten(self) -> None:
        """Adds a turn of the job that mails reports, at once."""
        self._order(
            "UPDATE projects_job SET due_at = now(), key = gen_random_uuid() "
            "WHERE kind = 'reports' AND status = 'queued' RETURNING 1"
        )

    def is_fed(self) -> bool:
        return bool(self.api.call("GET", self.watched)["row_count"] >= self.rows[self.watched])

    def tallies(self, mailbox: Mailbox) -> dict[str, Tally]:
        ask = self.target.ask
        return {
            "rows uploaded": self._rows(self.uploaded),
            "rows posted": self._rows(self.posted),
            "rows sent by the site's feed": self._rows(self.watched),
            "causes of stops": Tally.of(self.remarks, ask("SELECT remark FROM projects_stopentry")),
            "acknowledgements": Tally.of(
                self.notes, ask("SELECT note FROM projects_acknowledgement")
            ),
            "scheduled reports": Tally.of(
                self.reports, ask("SELECT schedule_id FROM projects_issuedreport")
            ),
            "mails": Tally.of(
                ask("SELECT id FROM projects_mail"),
                [int(identity[1:].split(".")[0]) for identity in mailbox.received],
            ),
        }

    def _rows(self, tunnel: str) -> Tally:
        """A row counts as kept only with the torque that was sent for its time."""
        text = self.api.get(f"{tunnel}rows.csv").raise_for_status().content
        sent, stored = (
            [
                (moment[:19].replace("T", " "), torque and round(torque, 3))
                for moment, torque in table.select("time", "torque").iter_rows()
            ]
            for table in (
                self.log[: self.rows[tunnel]],
                pl.read_csv(io.BytesIO(text), infer_schema_length=None),
            )
        )
        miscounted = self.api.call("GET", tunnel)["row_count"] - len(stored)
        return Tally.of(sent, stored).plus(Tally(0, max(-miscounted, 0), max(miscounted, 0)))

    def _batches(self, tunnel: str) -> Iterator[pl.DataFrame]:
        for part in self.log[self.rows[tunnel] :].iter_slices(_ROWS_A_BATCH):
            yield part
            self.rows[tunnel] += len(part)
            if self.closed.wait(0.2):
                return

    def _order(self, sql: str) -> None:
        """Repeats it until it has found a row to change."""
        for _ in range(PATIENCE_SECONDS):
            with suppress(psycopg.OperationalError):
                if self.target.ask(sql):
                    return
            time.sleep(1)
        raise TimeoutError(sql)

    def _outlast(self, job: int) -> bool:
        while not self.closed.wait(0.5):
            if not self.api.is_open(job):
                return True
        return False


def _id(tunnel: str) -> int:
    return int(tunnel.split("/")[1])
