"""The rows that torque models are given. Long stops count only by their ends."""

from collections.abc import Iterable

import numpy as np

from projects.columns import Columns, column, concatenate, length, take
from projects.drive import usable
from projects.drive.boring import boring
from projects.errors import Refusal
from projects.logs.store import POSITION
from projects.models import Tunnel
from workers.runs.results import Span, span_of

_ROWS_KEPT_OF_A_STOP = 30


def latest_rows(tunnel: Tunnel, names: Iterable[str], wanted: int) -> tuple[Columns, Span]:
    blocks = _working(tunnel, names, wanted, backwards=True)
    rows = take(concatenate(blocks[::-1]), slice(-wanted, None))
    return rows, span_of(tunnel, length(rows), rows[POSITION][0], blocks[0][POSITION])


def first_rows(tunnel: Tunnel, names: Iterable[str], wanted: int) -> Columns:
    return take(concatenate(_working(tunnel, names, wanted, backwards=False)), slice(wanted))


def _working(tunnel: Tunnel, names: Iterable[str], wanted: int, backwards: bool) -> list[Columns]:
    blocks: list[Columns] = []
    stored = [name for name in names if name in tunnel.columns]
    for block in usable.scan(tunnel, stored, backwards=backwards, rows=wanted):
        # A dead gauge makes every row look stopped, so a turning cutterhead counts as well.
        working = boring(block) | (np.abs(column(block, "torque")) > 0)
        near = np.convolve(working, np.ones(2 * _ROWS_KEPT_OF_A_STOP + 1))
        keep = near[_ROWS_KEPT_OF_A_STOP:-_ROWS_KEPT_OF_A_STOP] > 0
        if not blocks:
            keep |= block[POSITION] == block[POSITION][-1]
        blocks.append(take(block, keep))
        if sum(map(length, blocks)) >= wanted:
            break
    if not blocks:
        raise Refusal(f"All the rows of {tunnel} are set aside.")
    return blocks
