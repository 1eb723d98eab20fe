"""Puts right a stored value that was cut short, as its file was copied while it still grew."""

import numpy as np

from projects.columns import Columns, Mask, column, length
from projects.logs.pieces import Pieces
from projects.logs.store import ARRIVAL
from projects.models import Order
from projects.reading.batches import OpenEnd


def finish(pieces: Pieces, end: OpenEnd, new: Columns) -> bool:
    """Takes the value from the new rows if they have it with more digits, and says whether."""
    name, timed = end["column"], pieces.tunnel.order == Order.TIME and "time" in end["row"]
    cut = end["row"][name]
    others = {
        key: v for key, v in end["row"].items() if key != name and (key == "time" or not timed)
    }
    if not others or name not in new:
        return False
    longer = [
        v for v in new[name][_having(new, others)].tolist() if _goes_on(cut, v, end["factor"])
    ]
    if not longer or (_having(new, others) & (new[name] == cut)).any():
        return False
    for piece in pieces.between(others["time"], others["time"]) if timed else pieces.all[::-1]:
        stored = piece.load()
        if len(rows := np.flatnonzero(_having(stored, others | {name: cut}))):
            values = stored[name].copy()
            values[rows[-1]] = longer[-1]
            arrivals = column(stored, ARRIVAL).copy()
            arrivals[rows[-1]] = pieces.tunnel.revision + 1
            pieces.put(stored | {name: values, ARRIVAL: arrivals}, instead_of=piece)
            return True
    return False


def _having(rows: Columns, values: dict[str, float]) -> Mask:
    found = np.ones(length(rows), bool)
    for name, value in values.items():
        found &= column(rows, name) == value
        if not found.any():
            break
    return found


def _goes_on(cut: float, whole: float, factor: float) -> bool:
    short, long = (
        f"{abs(value) / factor:.11e}".partition("e")[0].replace(".", "") for value in (cut, whole)
    )
    return whole != cut and not np.isnan(whole) and long.startswith(short.rstrip("0"))
