"""The torque paper's study on one drive: its rivals, its four scores and its sweeps."""

import copy
import dataclasses
from collections.abc import Sequence
from statistics import fmean

from projects.columns import Columns, take
from projects.errors import Refusal
from projects.progress import Progress
from workers.ml.knowledge_file import Source
from workers.torque.data.dataset import Dataset
from workers.torque.estimator import LastValue, Tick, portion, stage
from workers.torque.replay import replay
from workers.torque.report import Score
from workers.torque.run import run
from workers.torque.scores import score
from workers.torque.settings import Settings
from workers.torque.study.report import Section, Study
from workers.torque.study.sections import Split, cut
from workers.torque.study.sweeps import SWEPT, sweep
from workers.torque.study.tuning import Parameters, estimates, tunable, tune
from workers.torque.transfer import choice, knowledge
from workers.torque.trls_svr.model import TrlsSvr


def study(
    columns: Columns,
    kinds: dict[str, str],
    settings: Settings,
    progress: Progress,
    sources: Sequence[Source] = (),
) -> Study:
    """Of `settings`, the inputs, batch and seed count. `progress` may raise to cancel."""
    progress(0, "Choosing the sections")
    splits, inputs = cut(columns, kinds, settings)
    # The first history is the only one that comes before every test row.
    tuned = tune(splits[0].history, settings, stage(progress, 0, 0.25, "Tuning on the history"))

    sections, papers = [], []
    lender = _lender(columns, kinds, settings, splits[0], knowledge.read(sources))
    for done, split in enumerate(splits):
        scoring = stage(progress, 0.25, 0.7, f"Scoring section {done + 1} of {len(splits)}")
        tick = portion(scoring, done / len(splits), (done + 1) / len(splits))
        paper = TrlsSvr(batch_rows=settings.batch_rows, seed=settings.seed)
        papers.append(paper.fit(split.history.X, split.history.y, tick=portion(tick, 0, 0.2)))
        scores = _compare(split, paper, tuned, portion(tick, 0.2, 0.6))
        scores += _default(columns, kinds, settings, inputs, split, portion(tick, 0.6, 1))
        scores += _from_source(columns, kinds, settings, split, lender)
        sections.append(
            Section(
                first_row=int(split.places[0]),
                last_row=int(split.places[-1]),
                history_rows=len(split.history),
                test_rows=len(split.test),
                scores=scores,
            )
        )

    means = _means(sections)
    naive, sweeps = means["last-value"]["mae"], []
    varying = stage(progress, 0.7, 1, "Varying TRLS-SVR's settings")
    for done, parameter in enumerate(SWEPT):
        tick = portion(varying, done / len(SWEPT), (done + 1) / len(SWEPT))
        sweeps.append(sweep(parameter, splits, papers, naive, tick))

    ranked = sorted(means, key=lambda method: means[method]["mae"])
    for section in sections:
        by_method = {each["method"]: each for each in section["scores"]}
        section["scores"] = [by_method[method] for method in ranked]
    return Study(
        sections=sections,
        scores=[means[method] for method in ranked],
        tuned=tuned,
        sweeps=sweeps,
        inputs=inputs,
        source=lender[0][0] if lender else None,
    )


def _compare(split: Split, paper: TrlsSvr, tuned: dict[str, Parameters], tick: Tick) -> list[Score]:
    history, test, batch_rows = split.history, split.test, paper.batch_rows
    naive = LastValue().fit(history.X, history.y)
    scores = [
        score("trls-svr", test.y, replay(copy.copy(paper), test, batch_rows)),
        score("last-value", test.y, replay(naive, test, batch_rows)),
    ]
    for done, (name, method) in enumerate(tunable().items()):
        model = method.maker(paper)(**tuned[name])
        step = portion(tick, done / len(tuned), (done + 1) / len(tuned))
        predicted = estimates(model, history, test, batch_rows, step)
        scores.append(score(name, test.y, predicted))
    return scores


def _default(
    columns: Columns,
    kinds: dict[str, str],
    settings: Settings,
    inputs: list[str],
    split: Split,
    tick: Tick,
) -> list[Score]:
    """The default, given this section alone. Nothing, if it refuses the section."""
    settings = dataclasses.replace(
        settings, method="default", inputs=inputs, test_rows=len(split.test)
    )
    try:
        outcome = run(take(columns, split.places), kinds, settings, lambda done, _: tick(done))
    except Refusal:
        return []
    return [score("default", split.test.y, outcome.series["predicted"])]


def _lender(
    columns: Columns,
    kinds: dict[str, str],
    settings: Settings,
    first: Split,
    sources: choice.Sources,
) -> choice.Sources:
    """The source whose w0 does best on the first history, or none if no source has one to suit."""
    best = _trials(columns, kinds, settings, first, sources)[1][:1] if sources else []
    return [sources[trial.index] for trial in best]


def _from_source(
    columns: Columns,
    kinds: dict[str, str],
    settings: Settings,
    split: Split,
    lender: choice.Sources,
) -> list[Score]:
    """The paper's transfer step from another tunnel's w0. Of this one it has only fresh rows."""
    if not lender:
        return []
    dataset, found = _trials(columns, kinds, settings, split, lender)
    for trial in found:
        dataset = dataset.including(trial.model.alignment.shared)
        predicted = replay(
            trial.model.among(dataset.inputs), dataset.split()[1], settings.batch_rows
        )
        return [score("trls-svr-source", split.test.y, predicted)]
    return []


def _trials(
    columns: Columns,
    kinds: dict[str, str],
    settings: Settings,
    split: Split,
    sources: choice.Sources,
) -> tuple[Dataset, list[choice.Trial]]:
    dataset = Dataset.of(columns, kinds, split.places, len(split.history), settings.inputs)
    return dataset, choice.trials(
        dataset, sources, lambda whole: whole.trls_svr(settings.batch_rows)
    )


def _means(sections: list[Section]) -> dict[str, Score]:
    """For each method that was scored in every section."""
    by_method: dict[str, list[Score]] = {}
    for section in sections:
        for each in section["scores"]:
            by_method.setdefault(each["method"], []).append(each)
    return {
        method: Score(
            method=method,
            r2=fmean(r2s) if (r2s := [s["r2"] for s in scores if s["r2"] is not None]) else None,
            mae=fmean(each["mae"] for each in scores),
            rmse=fmean(each["rmse"] for each in scores),
            mape=fmean(each["mape"] for each in scores),
            worst=max(each["worst"] for each in scores),
        )
        for method, scores in by_method.items()
        if len(scores) == len(sections)
    }
