"""A torque run: learn from a tunnel's history, replay its latest rows, and report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns
from projects.drive.indices import Specification
from projects.errors import Refusal
from projects.progress import Progress
from workers.ml.knowledge_file import Source
from workers.torque import assembly, export, whatif
from workers.torque.data.dataset import Dataset, boring_places
from workers.torque.data.rows import readings
from workers.torque.ensemble.model import Ensemble
from workers.torque.estimator import Estimator, Tick, quiet, stage
from workers.torque.forecast.model import Forecaster
from workers.torque.live import SERIES, LiveModel, Replayed
from workers.torque.replay import replay
from workers.torque.report import Departure, Mode, Report, Score, Transfer
from workers.torque.scores import coverage, score
from workers.torque.settings import METHODS, Settings
from workers.torque.transfer import choice, gain, knowledge
from workers.torque.trls_svr.model import OnlineLsSvr, TrlsSvr

FEWEST_ROWS = 30
FEWEST_ROWS_WITH_SOURCES = 15


@dataclass(frozen=True)
class Outcome:
    report: Report
    series: Columns  # per scored row: row, measured, predicted, low, high, last_value
    modes: Columns  # along the history: row, mode
    model: LiveModel
    knowledge: bytes | None  # what other tunnels can start from; None without a portable channel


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
    places, offered = boring_places(columns), knowledge.read(sources)
    if offered and (borrowed := _without_history(columns, kinds, settings, places, offered)):
        return borrowed
    split = _history_rows(len(places), settings, bool(offered))
    if np.ptp(readings(columns, "torque")[places[:split]]) == 0:
        raise Refusal("Torque never changes in this log. Check which column is mapped to torque.")
    dataset = Dataset.of(columns, kinds, places, split, settings.inputs)
    (history, test), batch_rows = dataset.split(), settings.batch_rows

    paper = TrlsSvr(batch_rows=batch_rows, seed=settings.seed)
    paper.fit(history.X, history.y, tick=stage(progress, 0, 0.3, "Finding the working modes"))
    rivals: dict[str, Estimator] = {}
    own: Ensemble | TrlsSvr = paper
    if settings.method == "default":
        own = Ensemble(kinds=dataset.kinds, batch_rows=batch_rows, seed=settings.seed)
        own.fit(history.X, history.y, history.time, stage(progress, 0.3, 0.5, "Learning the drive"))
        rivals["trls-svr"] = paper
    errors = own.errors_ if isinstance(own, Ensemble) else own.holdout_errors(history)
    chosen, transfer = choice.choose(own, dataset, offered), None
    if offered:
        tick = stage(progress, 0.5, 0.6, "Trying other tunnels' knowledge")
        transfer = gain.assess(columns, kinds, settings, offered, chosen.sources, tick)
    tuned = own.boosted_.state_space.feature_map.sampling if isinstance(own, Ensemble) else None
    tick = stage(progress, 0.6, 0.8, "Learning to forecast")
    forecast = Forecaster.fit(history, dataset.kinds, settings.seed, tick, tuned)
    model = assembly.with_history(chosen, errors, forecast, batch_rows)
    response = kept = whatif.learn(columns, machine)
    if model.fitted.response:
        kept = whatif.learn(columns, machine, model.fitted.response)
    model.fitted = replace(model.fitted, what_if=kept)
    replayed = _replay(model, chosen.dataset, stage(progress, 0.8, 1, "Replaying the latest rows"))

    rivals["online-lssvr"] = OnlineLsSvr(batch_rows=batch_rows).fit(history.X, history.y)
    scores = [score(name, test.y, replay(each, test, batch_rows)) for name, each in rivals.items()]
    report = _report(settings, chosen, model, replayed, scores, transfer)
    report["modes"] = _describe_modes(columns, places[:split], paper.labels_)
    return Outcome(
        report,
        {"row": places[split:].astype(float), **replayed.series},
        {"row": places[:split].astype(float), "mode": paper.labels_ + 1.0},
        model,
        export.knowledge(dataset, own, paper, forecast, response, machine),
    )


def _without_history(
    columns: Columns,
    kinds: dict[str, str],
    settings: Settings,
    places: NDArray[np.intp],
    offered: choice.Sources,
) -> Outcome | None:
    """With too few rows to learn from, a source's model is scored on all that there are."""
    scored = settings.test_rows or 0
    if len(places) >= max(FEWEST_ROWS_WITH_SOURCES, scored + gain.FEWEST_KNOWN_ROWS):
        return None
    dataset = Dataset.of(columns, kinds, places, 0, settings.inputs)
    chosen = choice.without_history(dataset, offered, settings.method, settings.batch_rows)
    if chosen is None:
        return None
    model = assembly.without_history(chosen, settings.batch_rows)
    replayed = _replay(model, chosen.dataset)
    report = _report(settings, chosen, model, replayed, [], gain.transfer(chosen.sources, []))
    return Outcome(report, {"row": places.astype(float), **replayed.series}, {}, model, None)


def _replay(model: LiveModel, dataset: Dataset, tick: Tick = quiet) -> Replayed:
    if len(test := dataset.rows[dataset.known :]):
        return model.replay(test, tick)
    return Replayed({name: np.empty(0) for name in SERIES}, {}, [])


def _report(
    settings: Settings,
    chosen: choice.Choice,
    model: LiveModel,
    replayed: Replayed,
    rivals: list[Score],
    transfer: Transfer | None,
) -> Report:
    dataset, series = chosen.dataset, replayed.series
    measured, places = series["measured"], dataset.places[dataset.known :]
    scores, covered = [], None
    if len(places):
        own = score(settings.method, measured, series["predicted"])
        scores = [own, *rivals, score("last-value", measured, series["last_value"])]
        covered = coverage(measured, series["low"], series["high"])
    return Report(
        method=settings.method,
        history_rows=dataset.known,
        test_rows=len(places),
        inputs=dataset.inputs,
        left_out=dataset.left_out,
        parameters=chosen.estimator.describe(),
        scores=scores,
        coverage=covered,
        modes=[],
        forecast=model.fitted.forecaster.scores(replayed.forecasts),
        departures=[_placed(departure, places) for departure in replayed.departures],
        transfer=transfer,
    )


def _history_rows(boring: int, settings: Settings, with_sources: bool) -> int:
    if boring < (fewest := FEWEST_ROWS_WITH_SOURCES if with_sources else FEWEST_ROWS):
        raise Refusal(
            f"Only {boring} rows show the machine boring, and a run needs {fewest}. "
            "Upload more of the drive."
        )
    history = boring - (settings.test_rows or min(boring // 5, 3000))
    if history < gain.FEWEST_KNOWN_ROWS:
        raise Refusal(
            f"Scoring {settings.test_rows:,} of {boring:,} boring rows leaves too few to learn "
            "from. Score fewer rows."
        )
    return history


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
