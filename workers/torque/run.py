"""A torque run: learn from a tunnel's history, replay its latest rows, and report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats
from projects.drive.indices import Specification
from projects.errors import Refusal
from projects.progress import Progress
from workers.ml.intervals import Calibration, error_growth
from workers.ml.knowledge_file import Source
from workers.torque.data.dataset import Dataset, boring_places
from workers.torque.data.rows import Rows, advancing, readings, working_gauges
from workers.torque.departures import DepartureDetector
from workers.torque.ensemble.model import Ensemble
from workers.torque.estimator import Estimator, stage
from workers.torque.forecast.model import Forecaster
from workers.torque.live import Fitted, LiveModel, State
from workers.torque.replay import holdout_errors, replay
from workers.torque.report import Departure, Mode, Report
from workers.torque.scores import coverage, score
from workers.torque.settings import METHODS, Settings
from workers.torque.transfer import knowledge
from workers.torque.transfer.ranking import with_sources
from workers.torque.trls_svr.model import OnlineLsSvr, TrlsSvr

FEWEST_ROWS = 30
FEWEST_ROWS_WITH_SOURCES = 15


@dataclass(frozen=True)
class Outcome:
    report: Report
    series: Columns  # per scored row: row, measured, predicted, low, high, last_value
    modes: Columns  # along the history: row, mode
    model: LiveModel
    w0: bytes | None  # what other tunnels can start from; None without a portable channel


def rows_wanted(n_columns: int) -> int:
    """How many of a tunnel's latest rows a run should be given."""
    return int(np.clip(20_000_000 // max(n_columns, 1), 20_000, 150_000))


def run(
    columns: Columns,
    kinds: dict[str, str],
    settings: Settings,
    progress: Progress,
    machine: Specification = Specification(),  # noqa: B008  (it is frozen)
    sources: Sequence[Source] = (),
) -> Outcome:
    if settings.method not in METHODS:
        raise Refusal(f"There is no method {settings.method!r}. Choose {' or '.join(METHODS)}.")
    gauges, places = working_gauges(columns), boring_places(columns)
    offered = knowledge.read(sources) if settings.method == "default" else []
    split = _history_rows(len(places), settings, bool(offered))
    if np.ptp(readings(columns, "torque")[places[:split]]) == 0:
        raise Refusal("Torque never changes in this log. Check which column is mapped to torque.")
    dataset = Dataset.of(columns, kinds, places, split, settings.inputs)
    (history, test), batch_rows = dataset.split(), settings.batch_rows

    paper = TrlsSvr(batch_rows=batch_rows, seed=settings.seed)
    paper.fit(history.X, history.y, tick=stage(progress, 0, 0.3, "Finding the working modes"))
    rivals: dict[str, Estimator] = {}
    estimator: Estimator
    transfer = None
    if settings.method == "default":
        estimator = Ensemble(kinds=dataset.kinds, batch_rows=batch_rows, seed=settings.seed)
        estimator.fit(
            history.X, history.y, history.time, stage(progress, 0.3, 0.5, "Learning the drive")
        )
        errors, rivals["trls-svr"] = estimator.errors_, paper
        if offered:
            estimator, ranked = with_sources(estimator, history, machine, offered)
            tick = stage(progress, 0.5, 0.6, "Trying other tunnels' knowledge")
            transfer = knowledge.assess(columns, kinds, settings, machine, offered, ranked, tick)
    else:
        estimator, errors = paper, _holdout_errors(paper, history)
    forecaster, forecast_state = Forecaster.fit(
        history, dataset.kinds, settings.seed, stage(progress, 0.6, 0.8, "Learning to forecast")
    )
    detector, detector_state = DepartureDetector.fit(history, dataset.kinds)
    growth = error_growth(errors, batch_rows)
    calibration = Calibration.of(errors, growth[np.arange(len(errors)) % batch_rows], batch_rows)
    stopped = _stopped_torque(columns, gauges)
    model = LiveModel(
        Fitted(
            dataset.inputs, gauges, batch_rows, estimator, forecaster, detector, growth, stopped
        ),
        State(
            estimator.state_,
            calibration,
            forecast_state,
            detector_state,
            history.X[-1],
            history.y[-1],
            {},
        ),
    )

    replayed = model.replay(test, stage(progress, 0.8, 1, "Replaying the latest rows"))
    series = replayed.series
    scores = [score(settings.method, test.y, series["predicted"])]
    rivals["online-lssvr"] = OnlineLsSvr(batch_rows=batch_rows).fit(history.X, history.y)
    for name, rival in rivals.items():
        scores.append(score(name, test.y, replay(rival, test, batch_rows)))
    scores.append(score("last-value", test.y, series["last_value"]))
    report = Report(
        method=settings.method,
        history_rows=len(history),
        test_rows=len(test),
        inputs=dataset.inputs,
        left_out=dataset.left_out,
        parameters=estimator.describe(),
        scores=scores,
        coverage=coverage(test.y, series["low"], series["high"]),
        modes=_describe_modes(columns, places[:split], paper.labels_),
        forecast=forecaster.scores(replayed.forecasts),
        departures=[_placed(departure, places[split:]) for departure in replayed.departures],
        transfer=transfer,
    )
    modes = {"row": places[:split].astype(float), "mode": paper.labels_ + 1.0}
    w0 = knowledge.export(dataset, forecaster.state_space.feature_map.sampling, machine)
    return Outcome(report, {"row": places[split:].astype(float), **series}, modes, model, w0)


def _history_rows(boring: int, settings: Settings, with_sources: bool) -> int:
    if boring < (fewest := FEWEST_ROWS_WITH_SOURCES if with_sources else FEWEST_ROWS):
        raise Refusal(
            f"Only {boring} rows show the machine boring, and a run needs {fewest}. "
            "Upload more of the drive."
        )
    history = boring - (settings.test_rows or min(boring // 5, 3000))
    if history < knowledge.FEWEST_KNOWN_ROWS:
        raise Refusal(
            f"Scoring {settings.test_rows:,} of {boring:,} boring rows leaves too few to learn "
            "from. Score fewer rows."
        )
    return history


def _holdout_errors(paper: TrlsSvr, history: Rows) -> Floats:
    """The errors of a like model on the end of the history, which it has not learnt from."""
    held = min(len(history) // 3, 1000)
    single_mode = replace(paper, kernel_gamma=paper.kernel_gamma_, modes=1)
    return holdout_errors(single_mode, history, held, paper.batch_rows)


def _stopped_torque(columns: Columns, gauges: list[str]) -> Floats:
    idle = readings(columns, "torque")[~advancing(columns, gauges)]
    idle = idle[~np.isnan(idle)]
    return np.quantile(idle, [0.5, 0.05, 0.95]) if len(idle) else np.zeros(3)


def _placed(departure: Departure, places: NDArray[np.intp]) -> Departure:
    """With its rows counted as in the columns that the run was given."""
    first, last = places[[departure["first_row"], departure["last_row"]]].tolist()
    return departure | {"first_row": first, "last_row": last}


def _describe_modes(
    columns: Columns, places: NDArray[np.intp], labels: NDArray[np.int8]
) -> list[Mode]:
    def mean(name: str, mode: int) -> float | None:
        values = readings(columns, name)[places[labels == mode]]
        return None if np.isnan(values).all() else float(np.nanmean(values))

    return [
        Mode(
            mode=mode + 1,
            share=float(np.mean(labels == mode)),
            torque=mean("torque", mode),
            thrust=mean("thrust", mode),
            rpm=mean("rpm", mode),
            advance_speed=mean("advance_speed", mode),
        )
        for mode in range(labels.max() + 1)
    ]
