"""The jobs that fit a torque model, and that run the torque paper's study."""

import numpy as np

from projects.columns import Columns, column, take
from projects.drive import site
from projects.logs import store
from projects.logs.store import POSITION
from projects.models import Run
from projects.progress import Progress
from projects.reading.channels import PLACES, kind_of
from workers.runs import results, sources
from workers.runs.reading import latest_rows
from workers.torque import run as science
from workers.torque.report import Score
from workers.torque.settings import Settings
from workers.torque.wording import METHOD_LABELS

_MODE_BUCKETS = 120
_LIBRARIES = ["scipy", "scikit-learn", "lightgbm"]


def fit(run: Run, progress: Progress) -> str:
    tunnel, settings = run.tunnel, Settings(**run.settings)
    rows, places, span = _read(run, progress)
    files, given = sources.given(tunnel, sources.of(run))
    outcome = science.run(rows, _kinds(rows), settings, progress, site.specification(tunnel), files)
    scored = outcome.series | take(places, outcome.series["row"].astype(int))
    question = np.r_[settings.batch_rows, scored[POSITION], scored["measured"]].tobytes()
    verdict = results.Verdict(METHOD_LABELS[settings.method], None, None, None, question)
    if scores := outcome.report["scores"]:
        verdict = _verdict(scores, question)
    results.save(
        run,
        span,
        verdict,
        outcome.report,
        _LIBRARIES,
        {"torque": scored, "modes": _mode_shares(outcome.modes, places)},
        outcome.model,
        given,
        outcome.knowledge,
    )
    if verdict.score is None:
        return "Started from another tunnel's model, which is scored as rows arrive."
    return _message("Mean error", verdict)


def study(run: Run, progress: Progress) -> str:
    from workers.torque.study.run import study

    rows, _, span = _read(run, progress)
    settings = Settings(**run.settings)
    files, given = sources.given(run.tunnel, sources.of(run))
    report = study(rows, run.tunnel.kinds, settings, progress, files)
    verdict = _verdict(report["scores"], repr((span, settings.batch_rows)).encode())
    results.save(run, span, verdict, report, [*_LIBRARIES, "optuna", "jax"], given=given)
    return _message(f"{verdict.method} did best, with a mean error of", verdict)


def _read(run: Run, progress: Progress) -> tuple[Columns, Columns, results.Span | None]:
    if not run.tunnel.row_count:  # its mapping tells which columns are to come
        return {name: np.empty(0) for name in run.tunnel.headers}, {POSITION: np.empty(0)}, None
    progress(0, "Reading the drive")
    names = run.tunnel.columns
    rows, span = latest_rows(run.tunnel, names, science.rows_wanted(len(names)))
    store.check_edition(run.tunnel)
    places = {name: rows[name] for name in (POSITION, *PLACES) if name in rows}
    del rows[POSITION]
    return rows, places, span


def _kinds(rows: Columns) -> dict[str, str]:
    return {name: kind for name in rows if (kind := kind_of(name))}


def _verdict(scores: list[Score], question: bytes) -> results.Verdict:
    own, naive = scores[0], next(each["mae"] for each in scores if each["method"] == "last-value")
    return results.Verdict(
        METHOD_LABELS[own["method"]], own["mae"], naive, results.skill(own["mae"], naive), question
    )


def _message(opening: str, verdict: results.Verdict) -> str:
    return (
        f"{opening} {verdict.score:,.1f} kN·m, against {verdict.baseline:,.1f} for repeating the "
        "last value."
    )


def _mode_shares(modes: Columns, places: Columns) -> Columns:
    """The share of each working mode in equal numbers of rows along the history."""
    rows = column(modes, "row").astype(int)
    if not len(rows):
        return {}
    buckets = min(_MODE_BUCKETS, len(rows) // 5 + 1)
    starts = np.linspace(0, len(rows), buckets, endpoint=False).astype(int)
    sizes = np.diff(starts, append=len(rows))
    return take(places, rows[starts]) | {
        f"mode_{mode:.0f}": np.add.reduceat((modes["mode"] == mode) * 1.0, starts) / sizes
        for mode in np.unique(modes["mode"])
    }
