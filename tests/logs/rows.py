"""Logs to put in a tunnel, and what the tunnel then holds."""

import numpy as np
from django.db import transaction

from projects.columns import column, length, take
from projects.logs import intake, store, uploads
from projects.logs.report import Tally
from projects.logs.store import POSITION
from projects.logs.writer import Writer
from projects.reading.batches import Batch
from projects.reports import rings
from tests.reading.files import as_csv, utc

START = utc("2024-03-15 08:00")


def drive(rows, step=10.0, seed=0):
    """Rings of 40 rows, the last 10 of which stand still."""
    random, number = np.random.default_rng(seed), np.arange(rows)
    bores = number % 40 < 30
    return {
        "time": START + step * number,
        "ring": number // 40 + 1.0,
        "chainage": 500 + bores.cumsum() / 20,
        "torque": random.uniform(1000, 2000, rows).round(2) * bores,
        "thrust": random.uniform(9000, 12000, rows).round(1) * bores,
        "oil": random.uniform(40, 60, rows).round(4),
    }


ROWS = 240
WHOLE = drive(ROWS)
LOADS = {name: WHOLE[name] for name in ("torque", "thrust", "oil")}
CYCLES = 500 + 1.5 * np.arange(ROWS)
PLATEAUS = 500 + np.cumsum(np.arange(ROWS) % 50 < 47) / 8
DRIVES = {
    "time": ("time", WHOLE),
    "whole minutes": ("time", WHOLE | {"time": WHOLE["time"] // 60 * 60}),
    "cycles rising": ("rising_chainage", LOADS | {"chainage": CYCLES}),
    "cycles falling": ("falling_chainage", LOADS | {"chainage": 9000 - CYCLES}),
    "samples rising": ("rising_chainage", LOADS | {"chainage": WHOLE["chainage"]}),
    "samples falling": ("falling_chainage", LOADS | {"chainage": 9000 - WHOLE["chainage"]}),
    "short stops": ("rising_chainage", LOADS | {"chainage": PLATEAUS}),
    "a row a ring": ("ring", LOADS | {"ring": np.arange(ROWS) + 1.0}),
    "many rows a ring": ("ring", LOADS | {"ring": WHOLE["ring"]}),
    "row": ("row", LOADS),
}


@transaction.atomic
def write(tunnel, rows, block=1000):
    writer, tally = Writer(tunnel), Tally()
    parts = (take(rows, slice(n, n + block)) for n in range(0, length(rows), block))
    intake.add(writer, (Batch(part, np.arange(length(part))) for part in parts), tally)
    writer.close()
    return tally.report()


def text_of(columns):
    cells = np.column_stack(list(columns.values())).tolist()
    return as_csv([list(columns), *([v if v == v else "" for v in row] for row in cells)])


def records_of(columns):
    cells = np.column_stack(list(columns.values())).tolist()
    return [dict(zip(columns, row, strict=True)) for row in cells]


def stored(tunnel):
    tunnel.refresh_from_db()
    rows = store.read(tunnel, tunnel.columns)
    assert len(rows[POSITION]) == tunnel.row_count
    return {name: column(rows, name) for name in tunnel.columns}


def finished(job, work):
    work()
    job.refresh_from_db()
    assert job.status == "succeeded", job.message


def correct(log, work, mapping=None, **answers):
    finished(uploads.start_import(log, None, mapping, answers), work)


def remove(log, work):
    finished(uploads.start_removal(log, None), work)


def of_rings(tunnel, figure):
    tunnel.refresh_from_db()
    return rings.rings(tunnel)[figure].tolist()
