"""What a run takes from its sources, judged on the end of the tunnel's own history."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from projects.columns import Floats
from workers.ml.messages import Message, message
from workers.torque.data.dataset import Dataset
from workers.torque.data.rows import MAIN_KINDS, Rows
from workers.torque.data.sampling import Sampling
from workers.torque.ensemble.losses import Losses
from workers.torque.ensemble.model import BACKTEST_ROWS, Ensemble
from workers.torque.ensemble.power_law import CHANNELS, SOURCED_VARIANCE, PowerLaw
from workers.torque.estimator import Estimator
from workers.torque.replay import replay
from workers.torque.report import RankedSource
from workers.torque.transfer.alignment import Alignment
from workers.torque.transfer.blend import BlendState, SourceBlend
from workers.torque.transfer.carried import Carried
from workers.torque.transfer.knowledge import Knowledge
from workers.torque.transfer.whole import WholeModel
from workers.torque.trls_svr.model import TrlsSvr

type Sources = Sequence[tuple[str, Knowledge]]

_MOST_BATCHES = 30
_FIRST_ROWS = 10  # a carried model starts on these, and is scored on the rest
# Against the tunnel's own model: the odds, the first credit and the allowance. See `blend`.
_LAW, _UNPROVEN, _PROVEN = (0.3, 1.0, 0.3), (3.0, 1.5, 0.5), (3.0, 100.0, 100.0)
# With this much history, the own model's errors may seem half of what they are.
_FLATTERED_ROWS = 50
# A machine is the same if no more than this share of the source's sensors are missing or rescaled.
_FEW = 1 / 3
# The paper's method takes a source's w0 unless that from its own history is this much better.
_PAPER_MARGIN = 1.1


@dataclass(frozen=True)
class Trial:
    """A source's model after the history, and its errors on the end of that."""

    index: int
    whole: WholeModel
    knowledge: Knowledge
    model: Carried
    errors: Floats

    @property
    def same_machine(self) -> bool:
        alignment = self.model.alignment
        changed = len(alignment.missing) + len(alignment.rescaled)
        few = changed <= max(_FEW * (len(self.whole.inputs) + 1), 2)
        return few and bool(set(alignment.shared) & set(MAIN_KINDS))

    def is_proven(self, sampling: Sampling) -> bool:
        """Whether it may move an estimate far before it has saved anything here.

        Most of what it saves is at restarts, which a short history has yet to show. So it goes by
        its record in its own tunnel, which is only as good as its word if it came in a file.
        """
        alike = self.whole.has_rate_of(sampling) and self.model.alignment.torque_factor == 1
        return alike and self.whole.has_a_good_record and not self.knowledge.imported

    @property
    def error(self) -> float:
        return float(np.abs(self.errors).mean()) if len(self.errors) else 0.0


class Choice(NamedTuple):
    estimator: Estimator
    dataset: Dataset  # with every column that the estimator reads
    sources: list[RankedSource]
    taken: Trial | None = None

    @property
    def weight(self) -> float:
        """That of the sources together, at the end of the history."""
        return sum(each["weight"] for each in self.sources)


def choose(own: Ensemble | TrlsSvr, dataset: Dataset, sources: Sources) -> Choice:
    """`own` has just been fitted to the dataset's history."""
    if not sources:
        return Choice(own, dataset, [])
    if isinstance(own, Ensemble):
        return _for_default(own, dataset, sources)
    return _for_paper(own, dataset, sources)


def _for_default(own: Ensemble, dataset: Dataset, sources: Sources) -> Choice:
    """It is blended with the best model of the same machine, or else the median of the laws."""
    sampling = own.boosted_.state_space.feature_map.sampling
    found = trials(dataset, sources, lambda whole: whole.ensemble(sampling, own.batch_rows))
    suited = [each for each in found if each.same_machine and each.whole.has_learnt]
    taken = min(suited, key=lambda each: not each.is_proven(sampling), default=None)
    shared = np.isin(CHANNELS, own.law_.feature_map.channels)
    laws = {
        index: law
        for index, (_, knowledge) in enumerate(sources)
        if (law := knowledge.law.weights * shared).any()
    }
    ours = own.state_.losses.usual.min()
    if taken:
        dataset, used = dataset.including(taken.model.alignment.shared), [taken.index]
        borrowed: Estimator = taken.model.among(dataset.inputs)
        theirs = Losses.of(np.abs(taken.errors)[None]).usual[0]
        # The own errors are of the rows that it was fitted to, which flatter a short history.
        at_most = ours * (1 + _FLATTERED_ROWS / dataset.known)
        terms = _PROVEN if taken.is_proven(sampling) and theirs <= at_most else _UNPROVEN
        ours = np.clip(theirs, ours, at_most)
    elif laws:
        (borrowed, errors), used, terms = _median_law(own, dataset, [*laws.values()]), [*laws], _LAW
        theirs = Losses.of(np.abs(errors)[None]).usual[0]
    else:
        return Choice(own, dataset, _ranked(sources, {}, None, own))
    (prior, credit, allowance), rows = terms, own.state_.losses.rows
    state = BlendState(
        own.state_, borrowed.state_, Losses(rows * np.r_[ours, theirs], rows), credit
    )
    blend = SourceBlend(own=own, borrowed=borrowed, prior=prior, allowance=allowance, state_=state)
    weights = dict.fromkeys(used, blend.weight / len(used))
    return Choice(blend, dataset, _ranked(sources, weights, taken, own), taken)


def _for_paper(own: TrlsSvr, dataset: Dataset, sources: Sources) -> Choice:
    """The best source's w0 in place of the history's own, unless that is clearly better."""
    found = trials(dataset, sources, lambda whole: whole.trls_svr(own.batch_rows))
    for best in found[:1]:
        own_errors = own.holdout_errors(dataset.split()[0])
        rows = min(len(own_errors), len(best.errors))
        theirs, ours = (np.abs(errors[-rows:]).mean() for errors in (best.errors, own_errors))
        if theirs <= _PAPER_MARGIN * ours * (1 + _FIRST_ROWS / rows):
            return _wholly(best, dataset, sources)
    return Choice(own, dataset, _ranked(sources, {}, None))


def without_history(
    dataset: Dataset, sources: Sources, method: str, batch_rows: int
) -> Choice | None:
    """The model of the source that has most of this tunnel's columns, if it is of this machine."""

    def model(whole: WholeModel) -> Ensemble | TrlsSvr:
        paper = method == "trls-svr"
        return whole.trls_svr(batch_rows) if paper else whole.ensemble(Sampling(), batch_rows)

    found = [each for each in trials(dataset, sources, model) if each.same_machine]
    best = max(found, key=lambda each: len(each.model.places), default=None)
    if best is None:
        return None
    medians = dict(zip(best.whole.inputs, best.whole.summary.median.tolist(), strict=False))
    # The forecast has no stand-ins, so a main channel that is missing stays at its median.
    main = [best.whole.inputs[place] for place in best.whole.forecaster.inputs]
    return _wholly(best, replace(dataset, defaults=medians).including(main), sources)


def trials(
    dataset: Dataset, sources: Sources, model_of: Callable[[WholeModel], Ensemble | TrlsSvr]
) -> list[Trial]:
    """Each whole model that shares an input with the tunnel, the best first."""
    found = []
    for index, (_, knowledge) in enumerate(sources):
        if (whole := knowledge.whole) and (shared := dataset.allowed(whole.inputs)):
            model = model_of(whole)
            known = dataset.latest(shared, min(BACKTEST_ROWS, _MOST_BATCHES * model.batch_rows))
            carried = Carried(
                model=model,
                alignment=Alignment.of(whole.inputs, whole.summary, shared, known),
                places=np.arange(len(shared)),
                whole=whole,
            )
            with np.errstate(all="ignore"):
                errors = _backtest(carried, known)
            if np.isfinite(errors).all():
                found.append(Trial(index, whole, knowledge, carried, errors))
    return sorted(found, key=lambda each: each.error)


def _backtest(carried: Carried, known: Rows) -> Floats:
    if not len(known):
        return np.empty(0)
    first = known[: min(_FIRST_ROWS, len(known) // 2)]
    carried.partial_fit(first.X, first.y, first.time)
    rest = known[len(first) :]
    return rest.y - replay(carried, rest, carried.model.batch_rows)


def _median_law(own: Ensemble, dataset: Dataset, laws: list[Floats]) -> tuple[PowerLaw, Floats]:
    law = replace(own.law_, weights=np.median(laws, axis=0), variance=SOURCED_VARIANCE)
    ahead = (np.arange(len(own.errors_)) % own.batch_rows + 1)[-BACKTEST_ROWS:]
    law.state_, errors = law.backtest(dataset.latest(dataset.inputs, 2 * BACKTEST_ROWS), ahead)
    return law, errors


def _wholly(taken: Trial, dataset: Dataset, sources: Sources) -> Choice:
    dataset = dataset.including(taken.model.alignment.shared)
    ranked = _ranked(sources, {taken.index: 1.0}, taken)
    return Choice(taken.model.among(dataset.inputs), dataset, ranked, taken)


def _ranked(
    sources: Sources, weights: dict[int, float], taken: Trial | None, own: Ensemble | None = None
) -> list[RankedSource]:
    """`weights` are of the sources that were used. `own` is given if it could have taken laws."""

    def reason(index: int, knowledge: Knowledge) -> Message:
        if taken and index == taken.index:
            alignment = taken.model.alignment
            changed = {"missing": alignment.missing, "rescaled": alignment.rescaled}
            return message("whole_model", inputs=len(taken.whole.inputs), **changed)
        if index in weights:
            return message("other_machine" if knowledge.whole else "law_alone")
        if taken or own is None:
            return message("bettered" if taken or knowledge.whole else "no_w0")
        shares = set(own.law_.feature_map.channels) & set(knowledge.law.channels)
        return message("no_effect" if shares else "no_shared_channel")

    ranked = [
        RankedSource(
            index=index,
            name=name,
            weight=round(weights.get(index, 0.0), 4),
            reason=reason(index, k),
        )
        for index, (name, k) in enumerate(sources)
    ]
    return sorted(ranked, key=lambda each: each["index"] not in weights)
