"""Paging through rows as they arrived, so that a copy gets the late ones too.

Each pass goes along the drive, and takes the rows of the revisions that the pass before had not
reached. What arrives during a pass is left to the next.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from projects.columns import Columns, Mask
from projects.errors import NotReady, Refusal
from projects.logs import store
from projects.logs.store import ARRIVAL, POSITION, Span
from projects.models import Tunnel


class Cursor(NamedTuple):
    """A pass over the revisions after `seen` and up to `until`, that has come to `position`."""

    edition: int
    seen: int
    until: int
    position: float = -math.inf

    def __str__(self) -> str:
        return "_".join(map(str, self)).replace("+", "")


def page(
    tunnel: Tunnel, names: list[str], span: Span, limit: int, text: str
) -> tuple[list[tuple[Columns, Mask]], str]:
    """Blocks of rows with the mask of the new ones, and the next cursor. Call in a snapshot."""
    cursor = _parse(tunnel, text)
    while not (blocks := list(_next_rows(tunnel, names, span, limit, cursor))):
        if cursor.until >= tunnel.revision:
            return [], str(Cursor(cursor.edition, cursor.until, cursor.until))
        cursor = Cursor(cursor.edition, cursor.until, tunnel.revision)
    block, new = blocks[-1]
    return blocks, str(cursor._replace(position=float(block[POSITION][new][-1])))


def _parse(tunnel: Tunnel, text: str) -> Cursor:
    if text == "0":
        return Cursor(tunnel.edition, -1, tunnel.revision)
    try:
        edition, seen, until, position = text.split("_")
        cursor = Cursor(int(edition), int(seen), int(until), float(position))
        if not -1 <= cursor.seen <= cursor.until < 2**53:
            raise ValueError
    except ValueError:
        raise Refusal("Send arrival=0 at first, and then the `arrival` of each answer.") from None
    if cursor.edition != tunnel.edition or cursor.until > tunnel.revision:
        raise NotReady(
            "Logs have been removed, restored or read again, so rows that you have may have "
            "changed. Empty your copy, and start again with arrival=0."
        )
    return cursor


def _next_rows(
    tunnel: Tunnel, names: list[str], span: Span, limit: int, cursor: Cursor
) -> Iterator[tuple[Columns, Mask]]:
    first = max(span[0], math.nextafter(cursor.position, math.inf))
    # A chunk at a time, since those that are read need not be neighbours.
    chunks = store.scan(
        tunnel, [*names, ARRIVAL], first, span[1], rows=1, arrived_after=cursor.seen
    )
    for block in chunks:
        arrival, position = np.nan_to_num(block[ARRIVAL]), block[POSITION]
        new = (arrival > cursor.seen) & (arrival <= cursor.until)
        if len(at := np.flatnonzero(new)[:limit]):
            # Rows at one position stay together.
            wanted = slice(at[0], position.searchsorted(position[at[-1]], "right"))
            yield {name: values[wanted] for name, values in block.items()}, new[wanted]
            if (limit := limit - len(at)) <= 0:
                return
