"""A corrected or longer export adds only its new rows, also where no position names a row."""

import numpy as np
import pytest

from projects.columns import length, take
from projects.errors import Refusal
from tests.logs.rows import DRIVES, ROWS, drive, stored, write
from tests.reading.files import assert_same

CROWDED = ["whole minutes", "samples rising", "samples falling", "many rows a ring", "row"]
SENSORS = ("torque", "thrust", "oil")


def changed(rows, names, change, at=slice(None)):
    rows = {name: values.copy() for name, values in rows.items()}
    for name in names:
        rows[name][at] = change(rows[name][at])
    return rows


CHANGES = {
    "a cell": lambda rows: changed(rows, ["torque"], lambda v: v + 7, [50]),
    "whole rows": lambda rows: changed(rows, SENSORS, lambda v: v[::-1] + 7, np.r_[0, 45:60, -1]),
    "a column": lambda rows: changed(rows, ["oil"], lambda v: v[::-1]),
    "rescaled": lambda rows: changed(rows, SENSORS, lambda v: v * 1.02),
    "rounded": lambda rows: changed(rows, SENSORS, np.round),
}


@pytest.mark.parametrize("kind", CROWDED)
@pytest.mark.parametrize("change", CHANGES)
def test_a_corrected_export_is_in_conflict_and_adds_only_its_new_rows(project, kind, change):
    whole = DRIVES[kind][1]
    for start, end in (0, 180), (0, ROWS), (25, ROWS):
        tunnel = project.tunnels.create(name=f"Drive from {start} to {end}")
        write(tunnel, take(whole, slice(180)))
        again = CHANGES[change](take(whole, slice(start, end)))
        report = write(tunnel, again)
        assert (report["rows_kept"], report["rows_in_conflict"] > 0) == (end - 180, True)
        assert_same(take(stored(tunnel), slice(180)), take(whole, slice(180)))


@pytest.mark.parametrize("kind", ["many rows a ring", "row"])
def test_a_copy_may_lack_rows_and_bring_missing_ones(tunnel, kind):
    whole = DRIVES[kind][1]
    write(tunnel, take(whole, np.r_[0:100, 103:ROWS]))
    report = write(tunnel, CHANGES["a column"](take(whole, np.r_[0:10, 12:ROWS])))
    assert report["rows_kept"] == 3
    assert stored(tunnel)["torque"].tolist() == whole["torque"].tolist()


def test_other_rows_for_the_same_rings_are_refused(tunnel):
    whole = DRIVES["many rows a ring"][1]
    write(tunnel, whole)
    other = drive(ROWS, seed=1)
    with pytest.raises(Refusal, match="Rings 1 to 6 are stored already"):
        write(tunnel, {name: other[name][::4] for name in whole})


@pytest.mark.parametrize("also", [{}, {"ring": np.ones(30)}])
def test_cycles_of_one_length_that_count_their_rows_are_no_copies(tunnel, also):
    for seed in range(4):
        counters = {"number": np.arange(30.0), "stroke": np.arange(30.0) // 2}
        write(tunnel, {"torque": drive(30, seed=seed)["torque"]} | counters | also)
    assert length(stored(tunnel)) == 120


def test_a_long_file_whose_rings_are_out_of_order_is_no_copy_of_itself(tunnel):
    whole = DRIVES["many rows a ring"][1]
    assert write(tunnel, take(whole, np.r_[0:ROWS:2, 1:ROWS:2]), 60)["rows_kept"] == ROWS
