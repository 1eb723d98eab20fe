"""A study's samples and folds: all that a worker needs to tune one model."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from projects.columns import Columns, take
from projects.drive.cycles import NEEDED
from projects.drive.indices import Specification
from projects.errors import Refusal
from projects.progress import Progress
from projects.reading.channels import LABELLED_BY
from workers.ground import scale, transfer
from workers.ground.arrays import Array, Ints, Labeller
from workers.ground.classifiers.catalogue import CATALOGUE, ORDINAL
from workers.ground.features import folds
from workers.ground.features.feature_map import COMMON, FeatureMap
from workers.ground.features.folds import Fold
from workers.ground.features.samples import Samples, reduce
from workers.ground.features.selection import select
from workers.ground.report import Channels
from workers.ground.settings import Settings
from workers.ground.transfer import MOST_CLASSES, PortableClassifier
from workers.ground.wording import sentence
from workers.ml.knowledge_file import Source
from workers.ml.packing import storable

FEWEST_LABELLED = 20


@storable("Plan")
@dataclass(frozen=True)
class Plan:
    """With too few labels to learn from there are no folds and no models: only sources predict."""

    samples: Samples
    classes: list[str]
    options: dict[str, Any]
    delay: int
    forward: list[Fold]  # the validation folds, and then the last stretch
    shuffled: list[Fold]  # the same under the paper's protocol, if that was asked for
    whole: Fold  # for the model that goes live
    channels: Channels
    sources: list[tuple[str, PortableClassifier]]

    @property
    def settings(self) -> Settings:
        return Settings(**self.options)

    @property
    def ordered(self) -> bool:
        return scale.is_ordered(self.classes)

    @property
    def models(self) -> list[str]:
        """Slowest first, so that workers finish together."""
        usual = [name for name in CATALOGUE if name != ORDINAL or not self.settings.as_paper]
        names = dict.fromkeys(self.settings.models or usual) if self.forward else {}
        return sorted(names, key=lambda name: -CATALOGUE[name].cost)

    def features(self, fold: Fold) -> Array:
        return fold.feature_map.features(self.samples.columns)


def plan(
    blocks: Iterable[Columns],
    kinds: dict[str, str],
    classes: list[str],
    mapped: Labeller,
    design: Labeller | None,
    machine: Specification,
    settings: Settings,
    sources: Sequence[Source],
    progress: Progress,
) -> Plan:
    if len(classes) > MOST_CLASSES:
        raise Refusal(
            f"The labels have {len(classes)} classes, and at most {MOST_CLASSES} can be learnt. "
            "Check which column holds the class, or merge similar ones."
        )
    read = [(source.name, transfer.read(source.data)) for source in sources]
    samples = reduce(blocks, len(classes), mapped, design, machine, progress)
    labelled = np.flatnonzero(samples.mapped >= 0)
    shortage = _shortage(samples, classes)
    if shortage and not sources:
        raise Refusal(f"{shortage} Upload more labels, or start from another tunnel's classifier.")
    progress(0.9, "Choosing channels")

    def fold(train: Ints, test: Ints) -> Fold:
        return _fold(samples, train, test, kinds, settings)[0]

    learnt = np.arange(len(samples)) if shortage else labelled
    whole, channels = _fold(samples, learnt, labelled[:0], kinds, settings)
    delay, count = min(settings.label_delay, max(1, len(labelled) // 10)), settings.effort.folds
    theirs = [name for _, source in read for name in source.classes] if shortage else []
    own, classes = classes, scale.completed(list(dict.fromkeys([*classes, *theirs])))
    index = np.array([*(classes.index(name) for name in own), -1])
    samples = replace(samples, mapped=index[samples.mapped], design=index[samples.design])
    forward, shuffled = [], []
    if shortage:
        reasons = [source.incompatibility(whole.feature_map, classes) for _, source in read]
        if all(reasons):
            raise Refusal(
                f"The classifier of {read[0][0]} cannot be used: {sentence(reasons[0])}. Check "
                "how the log's columns are mapped."
            )
    elif not whole.kept:
        raise Refusal(
            "No channel of this log can tell ground apart: each is constant, mostly empty or a "
            "counter, or falls under the variance cut. Map the thrust, torque and penetration."
        )
    else:
        forward = [fold(*split) for split in folds.forward(samples.mapped, count, delay)]
        if settings.as_paper:
            splits = folds.shuffled(forward[-1].train, samples.mapped, count, settings.seed)
            shuffled = [fold(*split) for split in splits]
    used = {name for each in (*forward, *shuffled, whole) for name in each.feature_map.names}
    samples = _narrowed(samples, {*used, "_position", *LABELLED_BY, *NEEDED, *COMMON})
    return Plan(samples, classes, asdict(settings), delay, forward, shuffled, whole, channels, read)


def _shortage(samples: Samples, classes: list[str]) -> str | None:
    labels, unit = samples.mapped[samples.mapped >= 0], samples.unit
    if not len(labels):
        return f"No {unit} of this drive has a mapped ground class."
    if len(np.unique(labels)) == 1:
        return (
            f"Every mapped {unit} is of class {classes[labels[0]]}, so there is nothing to tell "
            "it from."
        )
    if len(labels) < FEWEST_LABELLED:
        return f"Only {len(labels)} {unit}s are mapped, and a study needs {FEWEST_LABELLED}."
    return None


def _fold(
    samples: Samples, train: Ints, test: Ints, kinds: dict[str, str], settings: Settings
) -> tuple[Fold, Channels]:
    past = take(samples.columns, train)
    channels = select(past, samples.mapped[train], kinds, settings.min_variance)
    for_sources = (name for name in COMMON if name in past and (past[name] > 0).any())
    names = list(dict.fromkeys([*channels["kept"], *for_sources]))
    return Fold(train, test, FeatureMap.fit(past, names), len(channels["kept"])), channels


def _narrowed(samples: Samples, names: set[str]) -> Samples:
    columns, last_rows = (
        {name: values for name, values in table.items() if name in names}
        for table in (samples.columns, samples.last_rows)
    )
    return replace(samples, columns=columns, last_rows=last_rows)
