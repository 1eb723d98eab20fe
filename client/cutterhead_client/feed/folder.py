"""Files from a watched folder.

A new file goes whole, for the server to read. Of one that grows, only the new lines go.
"""

import hashlib
import mmap
import os
import time
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

import watchfiles

from cutterhead_client.feed.config import FolderConfig, Setup
from cutterhead_client.feed.queue import Queue
from cutterhead_client.feed.status import Status

PACKED = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".zip", ".gz"}
TEXT = {".csv", ".tsv", ".txt", ".dat", ".log", ".asc", ".tab", ".jsonl"}
_PIECE, _MARK = 1024**2, 512
# A network share tells of no change, so the folder is also gone through this often.
_SWEEP_SECONDS = 3
_FEWEST_LINES = 3


@dataclass
class Position:
    """How far a file has been queued. `mark` is a digest of that part's two ends."""

    end: int = 0
    mark: str = ""
    # The size and time of the file, once all of it is queued.
    version: str = ""
    whole_at: float = 0
    # Whether its new lines cannot go by themselves.
    goes_whole: bool = False


def position_of(queue: Queue, name: str) -> Position:
    return Position(**queue.recall(f"file:{name}", {}))


def save_position(queue: Queue, name: str, position: Position) -> None:
    queue.remember(f"file:{name}", asdict(position))


def still_holds(path: Path, lines: bytes) -> bool:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            return text.rfind(lines) >= 0
    except OSError, ValueError:
        return False


def follow(source: FolderConfig, setup: Setup, queue: Queue, status: Status) -> None:
    folder = Folder(source, setup.base / source.path, queue)
    status.ails(folder.sweep())
    swept = time.monotonic()
    for changes in watchfiles.watch(
        folder.root,
        debounce=500,
        stop_event=status.stopping,
        rust_timeout=_SWEEP_SECONDS * 1000,
        yield_on_timeout=True,
        raise_interrupt=False,
    ):
        if time.monotonic() - swept < _SWEEP_SECONDS:
            folder.take([Path(path) for _, path in changes])
        else:
            status.ails(folder.sweep())
            swept = time.monotonic()


class Folder:
    def __init__(self, source: FolderConfig, root: Path, queue: Queue) -> None:
        self.root, self._source, self._queue = root.resolve(), source, queue
        # Each file's version, and since when. A file's own time may be by another clock.
        self._since: dict[str, tuple[str, float]] = {}

    def sweep(self) -> str:
        if not self.root.is_dir():
            raise FileNotFoundError(f"There is no folder {self.root}.")
        return self.take(list(self.root.rglob("*")))

    def take(self, paths: list[Path]) -> str:
        """Queues what is new in these files. Returns why one could not be read, if any."""
        fault = ""
        for path in sorted(filter(self._is_wanted, paths)):
            try:
                if path.is_file():
                    self._take(path, path.relative_to(self.root).as_posix())
            except FileNotFoundError:
                continue
            except PermissionError as error:
                fault = f"{path.name} cannot be read yet: {error.strerror}."
        return fault

    def _is_wanted(self, path: Path) -> bool:
        hidden = path.name.startswith((".", "~$")) or path.is_relative_to(self._queue.folder)
        known = self._source.pattern != "*" or path.suffix.lower() in PACKED | TEXT
        return known and not hidden and path.match(self._source.pattern, case_sensitive=False)

    def _take(self, path: Path, name: str) -> None:
        facts, now = path.stat(), time.time()
        size, version = facts.st_size, f"{facts.st_size} {facts.st_mtime_ns}"
        if (before := self._since.get(name)) is None or before[0] != version:
            self._since[name] = version, now if before else min(now, facts.st_mtime)
        position = position_of(self._queue, name)
        if position.version == version or not size:
            return
        finished = now - self._since[name][1] >= self._source.quiet_seconds
        with path.open("rb") as file:
            if path.suffix.lower() in PACKED:
                if finished:
                    self._put_whole(name, file, size, Position(version=version))
                return
            end = _end_of_lines(file, size)
            grown = 0 < position.end <= end and _mark(file, position.end) == position.mark
            reached = Position(end, _mark(file, end), version * (end == size or finished), now)
            due = finished or now - position.whole_at >= 60 * self._source.resend_minutes
            if finished and end < size:
                # The server lets a later file put right a last line that was cut short.
                reached.goes_whole = True
                self._put_whole(name, file, size, reached)
            elif grown and not position.goes_whole:
                self._put_lines(name, file, position, reached)
            elif due if grown else finished or _has_rows(file):
                self._put_whole(name, file, end, reached)

    def _put_whole(self, name: str, file: IO[bytes], size: int, reached: Position) -> None:
        file.seek(0)
        with (copy := self._queue.copies / uuid.uuid4().hex).open("wb") as out:
            while piece := file.read(min(_PIECE, size - out.tell())):
                out.write(piece)
            out.flush()
            os.fsync(out.fileno())
        with self._queue.transaction():
            self._queue.put("file", copy.name.encode(), name)
            save_position(self._queue, name, reached)

    def _put_lines(self, name: str, file: IO[bytes], position: Position, reached: Position) -> None:
        with self._queue.transaction():
            # The sender may have found meanwhile that the file must go whole.
            if position_of(self._queue, name) != position:
                return
            start = position.end
            while start < reached.end:
                end = _end_of_lines(file, min(start + _PIECE, reached.end))
                end = end if end > start else reached.end
                file.seek(start)
                lines, start = file.read(end - start), end
                self._queue.put("lines", lines, name, lines.count(b"\n"))
            reached.whole_at = position.whole_at
            save_position(self._queue, name, reached)


def _end_of_lines(file: IO[bytes], size: int) -> int:
    """The offset after the last line that ends within `size` bytes."""
    file.seek(0)
    ending = b"\n\0" if file.read(2) == b"\xff\xfe" else b"\n"
    start = file.seek(max(0, size - _PIECE))
    found = file.read(size - start).rfind(ending)
    return start + found + len(ending) if found >= 0 else 0


def _has_rows(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(_PIECE).count(b"\n") >= _FEWEST_LINES


def _mark(file: IO[bytes], end: int) -> str:
    digest = hashlib.sha256()
    for start in (0, max(0, end - _MARK)):
        file.seek(start)
        digest.update(file.read(min(_MARK, end)))
    return digest.hexdigest()
