"""Empties the queue into the server, oldest first. Sending anything twice stores it once."""

import csv
import io
import json
import re
import time
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from cutterhead_client import __version__
from cutterhead_client.connection import Connection, CutterheadError, Refused
from cutterhead_client.feed import folder
from cutterhead_client.feed.aside import Aside
from cutterhead_client.feed.config import FolderConfig, Setup
from cutterhead_client.feed.queue import Item, Queue, Row
from cutterhead_client.feed.status import Status, logger

_MOST_ROWS, _MOST_BYTES = 2000, 4 * 1024**2
_REPORT_SECONDS, _LONGEST_PAUSE = 30, 15
# Calls that may be spent on finding the bad rows of one batch.
_MOST_CALLS = 200
# A batch that the server fails on this often in a row must not hold up the rest.
_MOST_FAULTS = 5
# From this many rows, the server can tell whether a file is logged on change.
_TELLING_ROWS = 200
_ABOUT_ONE_ROW = re.compile(r"\brow\b", re.IGNORECASE)


class Sender:
    def __init__(self, setup: Setup, queue: Queue, status: Status) -> None:
        self._setup, self._queue, self._status = setup, queue, status
        self._config, self._aside = setup.config, Aside(queue.folder)
        self._server = Connection(self._config.url, self._config.token, patience=0)
        self._tunnel = f"tunnels/{self._config.tunnel}/"
        self._reported: tuple[float, object] = (-_REPORT_SECONDS, None)
        self._faults = self._calls = self._news = 0

    def run(self) -> None:
        pause, trouble = 0.0, ""
        while not self._status.stopping.is_set():
            try:
                self._queue.filled.clear()
                self._news += self._aside.requeue(self._queue)
                reported, sent = self._report(), self.send_oldest()
                if reported or sent:
                    if trouble:
                        logger.info("The server answers again.")
                    pause, trouble = 0, ""
                if not sent:
                    self._queue.filled.wait(1)
            except CutterheadError as error:
                if str(error) != trouble:
                    logger.warning("%s What is queued is kept.", trouble := str(error))
                pause = min(2 * pause or 0.5, _LONGEST_PAUSE)
                self._status.stopping.wait(max(pause, error.wait or 0))
        self._server.close()

    def send_oldest(self) -> bool:
        if not (items := self._queue.oldest(_MOST_ROWS, _MOST_BYTES)):
            return False
        first, self._calls = items[0], 0
        if first.kind == "file":
            if not self._send_file(first):
                return False
        else:
            lines = b"".join(item.body for item in items) if first.kind == "lines" else b""
            rows = (
                self._rows_of(first, lines)
                if lines
                else [r for i in items for r in json.loads(i.body)]
            )
            if refused := self._send_rows(rows):
                self._keep(reason := refused[0][1])
                self._aside.keep_rows(first.id, [row for row, _ in refused], reason)
        self._queue.remove(items)
        if first.kind == "file":
            (self._queue.copies / first.body.decode()).unlink()
        return True

    def _keep(self, reason: str) -> None:
        self._news += 1
        logger.warning("Kept aside in %s: %s", self._aside.folder, reason)

    def _post(self, call: str, **options: Any) -> Any:
        try:
            answer = self._server.call("POST", self._tunnel + call, **options)
        except CutterheadError as error:
            self._faults = self._faults + 1 if error.code == "fault" else 0
            if self._faults >= _MOST_FAULTS:
                self._faults = 0
                raise Refused(str(error)) from error
            raise
        self._faults = 0
        return answer

    def _send_rows(self, rows: list[Row]) -> list[tuple[Row, str]]:
        """Returns the rows that are refused, each with the reason."""
        if not rows:
            return []
        self._calls += 1
        said = {"mapping": self._config.mapping, "confirmed": self._config.confirmed}
        try:
            self._post("rows/", json={"rows": rows, **said})
        except Refused as refusal:
            # A doubt about a column must stand for the whole batch, as one row alone may pass.
            divisible = (
                refusal.status == 413
                or _ABOUT_ONE_ROW.search(str(refusal))
                or len(rows) > _MOST_ROWS
            )
            if len(rows) == 1 or not divisible or self._calls > _MOST_CALLS:
                return [(row, str(refusal)) for row in rows]
            return self._send_rows(rows[: len(rows) // 2]) + self._send_rows(rows[len(rows) // 2 :])
        return []

    def _send_file(self, item: Item) -> bool:
        """False if the feed is stopped before the import ends."""
        copy, layout = self._queue.copies / item.body.decode(), None
        fields = {"mapping": json.dumps(self._config.mapping)} if self._config.mapping else {}
        try:
            with copy.open("rb") as content:
                files = {"file": (PurePosixPath(item.name).name[-255:], content)}
                queued = self._post("logs/", files=files, data=fields)
            while (job := self._server.finished(queued["job"])) is None:
                self._report()
                if self._status.stopping.wait(0.3):
                    return False
        except Refused as refusal:
            self._keep(f"{item.name}: {refusal}")
            self._aside.keep_file(item.name, copy, str(refusal))
        else:
            logger.info("%s: %s", item.name, job["message"])
            self._aside.forget_file(item.name)
            self._news += 1
            log = self._server.call("GET", f"logs/{job['log']}/")
            if layout := log["decisions"].get("lines"):
                layout["sure"] = log["report"]["rows_read"] >= _TELLING_ROWS
        self._queue.remember(f"layout:{item.name}", layout)
        return True

    def _rows_of(self, item: Item, lines: bytes) -> list[Row]:
        """A file's new lines, cut as the server cut its first ones."""
        if layout := self._queue.recall(f"layout:{item.name}"):
            with suppress(UnicodeError, csv.Error):
                text = io.StringIO(lines.decode(layout["encoding"]), newline="")
                table = [
                    cells
                    for cells in csv.reader(
                        text, delimiter=layout["separator"], skipinitialspace=True
                    )
                    if any(cells)
                ]
                width = len(layout["headers"])
                regular = all(len(cells) >= width and not any(cells[width:]) for cells in table)
                if regular and (layout["sure"] or all(all(cells[:width]) for cells in table)):
                    return [dict(zip(layout["headers"], cells, strict=False)) for cells in table]
        self._have_sent_whole(item, lines)
        return []

    def _have_sent_whole(self, item: Item, lines: bytes) -> None:
        source = self._setup.source
        with self._queue.transaction():
            position = folder.position_of(self._queue, item.name)
            position.version, position.goes_whole = "", True
            folder.save_position(self._queue, item.name, position)
        if not (
            isinstance(source, FolderConfig)
            and folder.still_holds(self._setup.base / source.path / item.name, lines)
        ):
            self._keep(reason := f"These lines of {item.name} need the rest of it, which is gone.")
            self._aside.keep_lines(item.id, lines, reason)

    def _report(self) -> bool:
        """Twice a minute, and whenever there is news. Says whether it was time."""
        news, now = (self._status.fault, self._news), time.monotonic()
        if now - self._reported[0] < (_REPORT_SECONDS if news == self._reported[1] else 1):
            return False
        refused, reason = self._aside.summary()
        health = {
            "name": self._config.name[:100],
            "source": self._setup.kind,
            "version": __version__,
            "waiting": self._queue.waiting(),
            "refused": refused,
            "refusal": reason[:500],
            "fault": self._status.fault[:500],
        }
        self._reported = now, news
        with suppress(Refused):
            self._server.call("POST", f"{self._tunnel}feeds/", json=health)
        return True
