"""Cuts a drive as the paper does: five sections of 5,000 rows, the last fifth of each for tests."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, take
from projects.errors import Refusal
from workers.torque.data.dataset import boring_places
from workers.torque.data.inputs import choose_inputs
from workers.torque.data.rows import Rows, prepare, readings
from workers.torque.settings import Settings

FEWEST_ROWS = 200
MOST_SECTIONS, SHORTEST_SECTION, LONGEST_SECTION = 5, 1000, 5000
# Time goes by the batch, so very small batches are given fewer test rows.
MOST_BATCHES = 100


@dataclass(frozen=True)
class Split:
    """A section's boring rows, and their places in the drive."""

    places: NDArray[np.intp]
    history: Rows
    test: Rows


def cut(
    columns: Columns, kinds: dict[str, str], settings: Settings
) -> tuple[list[Split], list[str]]:
    """The sections, spread evenly up to the latest row, and the inputs that they all use.

    Inputs are judged on the first section's history, which comes before every test row.
    """
    places = boring_places(columns)
    if len(places) < FEWEST_ROWS:
        raise Refusal(
            f"Only {len(places)} rows show the machine boring, and a study needs {FEWEST_ROWS}. "
            "Upload more of the drive."
        )
    count = int(np.clip(len(places) // SHORTEST_SECTION, 1, MOST_SECTIONS))
    size = min(len(places) // count, LONGEST_SECTION)
    known = size - min(size // 5, MOST_BATCHES * settings.batch_rows)
    starts = np.linspace(0, len(places) - size, count).astype(int)

    first = take(columns, places[:known])
    past = {name: readings(first, name) for name in first}
    if np.ptp(past["torque"]) == 0:
        raise Refusal(
            "Torque never changes at the start of this log. Check which column is mapped to torque."
        )
    inputs, _ = choose_inputs(past, kinds, settings.inputs)
    if not inputs:
        raise Refusal(
            "No column here can be used to estimate torque. "
            "A study needs at least one, such as thrust or advance speed."
        )
    usual = np.array([np.nanmedian(past[name]) for name in inputs])

    def split(at: NDArray[np.intp]) -> Split:
        rows = prepare(take(columns, at), np.ones(size, dtype=bool), inputs, usual)
        return Split(at, rows[:known].without_false_readings(), rows[known:])

    return [split(places[start : start + size]) for start in starts], inputs
