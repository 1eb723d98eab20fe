"""Hands the reader's batches to the writer."""

import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from projects.columns import Columns, Floats
from projects.errors import Refusal
from projects.logs.report import LINE, Tally
from projects.logs.writer import Writer
from projects.models import Tunnel
from projects.progress import Progress, silent
from projects.reading.batches import Batch

MAX_SPELLINGS = 500


def add(
    writer: Writer,
    batches: Iterable[Batch],
    tally: Tally,
    progress: Progress = silent,
    live: bool = False,
) -> None:
    def blocks() -> Iterator[Columns]:
        for batch in batches:
            progress(0.95 * batch.done, f"Reading {tally.table}".strip())
            tally.reject(batch.rejected)
            tally.unreadable.update(batch.unreadable)
            tally.wall_clock |= batch.wall_clock
            if batch.daylight_saving is not None:
                tally.daylight_saving = batch.daylight_saving
            block = batch.columns | {LINE: np.asarray(batch.lines, dtype=np.float64)}
            if batch.ground is not None:
                block["ground_class"] = _coded(writer.tunnel, batch.ground)
            yield block
            if batch.open_end:
                tally.open_ends.append(batch.open_end)

    known = len(tally.open_ends)
    writer.add(blocks(), tally, live)
    if not live:
        writer.open_ends.extend(tally.open_ends[known:])


def _coded(tunnel: Tunnel, spellings: list[str | None]) -> Floats:
    known = tunnel.ground_spellings
    known[:] = filter(None, dict.fromkeys([*known, *spellings]))
    if len(known) > MAX_SPELLINGS:
        raise Refusal(
            f"The ground class column has over {MAX_SPELLINGS} different values. Check its mapping."
        )
    codes = {spelling: code for code, spelling in enumerate(known)}
    return np.array([codes.get(spelling, math.nan) for spelling in spellings], dtype=np.float64)


def ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The same, with the next one read on another thread while this one is stored."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while batch := coming.result():
            coming = reader.submit(next, batches, None)
            yield batch
