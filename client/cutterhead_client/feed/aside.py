"""What the server has refused, as files that a person can read, upload or have sent again."""

import json
import shutil
import uuid
from pathlib import Path

from cutterhead_client.feed.queue import Queue, Row

_REASON = "reason.txt"
_ROWS = "refused-rows.jsonl"
_LINES = "refused-lines.txt"


class Aside:
    """Each refusal is a folder, with what was sent and the reason."""

    def __init__(self, queue_folder: Path) -> None:
        self.folder, self._again = queue_folder / "refused", queue_folder / "retry"

    def keep_rows(self, key: object, rows: list[Row], reason: str) -> None:
        self._place(key, reason).joinpath(_ROWS).write_text(json.dumps(rows) + "\n", "utf-8")

    def keep_lines(self, key: object, lines: bytes, reason: str) -> None:
        self._place(key, reason).joinpath(_LINES).write_bytes(lines)

    def keep_file(self, name: str, copy: Path, reason: str) -> None:
        """In place of an earlier state of the same file."""
        shutil.copyfile(copy, self._place(name, f"{name}: {reason}") / f"sent-{Path(name).name}")

    def forget_file(self, name: str) -> None:
        shutil.rmtree(self._path(name), ignore_errors=True)

    def _path(self, key: object) -> Path:
        return self.folder / uuid.uuid5(uuid.NAMESPACE_OID, repr(key)).hex[:16]

    def _place(self, key: object, reason: str) -> Path:
        (place := self._path(key)).mkdir(parents=True, exist_ok=True)
        (place / _REASON).write_text(reason, "utf-8")
        return place

    def summary(self) -> tuple[int, str]:
        """How many refusals there are, and the latest one's reason."""
        reasons = list(self.folder.glob(f"*/{_REASON}"))
        latest = max(reasons, key=lambda path: path.stat().st_mtime, default=None)
        return len(reasons), latest.read_text("utf-8") if latest else ""

    def ask_again(self) -> int:
        """Hands the refusals to the feed, whether it is running or starts later."""
        self._again.mkdir(parents=True, exist_ok=True)
        places = [p for p in self.folder.glob("*/") if not (p / _LINES).exists()]
        for place in places:
            place.rename(self._again / uuid.uuid4().hex)
        return len(places)

    def requeue(self, queue: Queue) -> int:
        places = sorted(self._again.glob("*/"), key=lambda path: path.stat().st_mtime)
        for place in places:
            if (rows := place / _ROWS).exists():
                queue.put_rows(json.loads(rows.read_text("utf-8")))
            for file in place.glob("sent-*"):
                copy = shutil.copyfile(file, queue.copies / uuid.uuid4().hex)
                queue.put("file", copy.name.encode(), file.name.removeprefix("sent-"))
            shutil.rmtree(place)
        return len(places)
