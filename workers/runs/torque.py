"""The job that fits a torque model."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from projects.columns import Columns, concatenate, length, take
from projects.errors import Refusal
from projects.logs import store
from projects.logs.store import POSITION
from projects.models import Job, Tunnel
from projects.progress import Progress
from workers.drive.boring import boring
from workers.runs import results
from workers.torque.run import rows_wanted, run
from workers.torque.settings import Settings

_ROWS_KEPT_OF_A_STOP = 30
_MODE_BUCKETS = 120


def fit(job: Job, progress: Progress) -> str:
    tunnel = job.tunnel
    if not tunnel.row_count:
        raise Refusal("This tunnel has no rows yet. Upload a log first.")
    progress(0, "Reading the drive")
    rows, span = latest_rows(tunnel)
    places = {name: rows[name] for name in results.PLACES if name in rows}
    del rows[POSITION]
    outcome = run(rows, tunnel.kinds, Settings(**job.run.settings), progress)
    series = {
        "torque": outcome.series | take(places, outcome.series["row"].astype(int)),
        "modes": _mode_shares(outcome.modes, places),
    }
    libraries = ["scipy", "scikit-learn", "lightgbm"]
    results.save(job.run, span, outcome.report, series, outcome.model, libraries)
    own, *others = outcome.report["scores"]
    naive = next(score for score in others if score["method"] == "last-value")
    return (
        f"Mean error {own['mae']:,.0f} kN·m, against {naive['mae']:,.0f} for repeating the last "
        "value."
    )


def latest_rows(tunnel: Tunnel) -> tuple[Columns, results.Span]:
    """As many of the latest rows as a run can use. Long stops count only by their ends."""
    wanted, blocks = rows_wanted(len(tunnel.columns)), list[Columns]()
    ending = None
    for block in store.scan(tunnel, tunnel.columns, backwards=True):
        ending = block[POSITION] if ending is None else ending
        near_boring = maximum_filter1d(boring(block), 2 * _ROWS_KEPT_OF_A_STOP + 1)
        # A dead gauge makes every row look stopped; the run is the better judge of that.
        turning = np.abs(block.get("torque", 0)) > 0
        blocks.append(
            take(block, near_boring | turning) if near_boring.any() else take(block, turning)
        )
        if sum(map(length, blocks)) >= wanted:
            break
    rows = take(concatenate(blocks[::-1]), slice(-wanted, None))
    assert ending is not None
    first = rows[POSITION][0] if length(rows) else ending[0]
    return rows, results.span_of(tunnel, length(rows), first, ending)


def _mode_shares(modes: Columns, places: Columns) -> Columns:
    """The share of each working mode in equal numbers of rows along the history."""
    rows = modes["row"].astype(int)
    starts = np.unique(
        np.linspace(0, len(rows), min(_MODE_BUCKETS, len(rows) // 5 + 1), endpoint=False).astype(
            int
        )
    )
    sizes = np.diff(starts, append=len(rows))
    return take(places, rows[starts]) | {
        f"mode_{mode:.0f}": np.add.reduceat((modes["mode"] == mode) * 1.0, starts) / sizes
        for mode in np.unique(modes["mode"])
    }
