"""What a ground study records. All of it is JSON, with None where a figure does not exist.

A *sample* is the steady part of one ring, cycle or piece of a cycle: see `Report.unit`. Lists over
classes follow `Report.classes`. A confusion matrix has a row for each mapped class and a column
for each predicted one. "Validation" is the macro-F1 of the forward folds, on which models are
chosen. All other scores are of the last stretch, which took part in no choice.

`Outcome.series` is `Columns` with an entry per sample, NaN where there is none:

    time, ring, chainage, _position   those that the log has
    torque, thrust                    steady means, where logged
    mapped, design, predicted         class indices; `predicted` is out of sample, from the
                                      machine alone, so the start of the drive has none
    fused                             the same, with the mapping and the design
    probability:K, confidence         of class index K, and of the predicted class
    unsure, unfamiliar, last_stretch  0 or 1
    value:C                           the reading of channel C, for each of `Report.importance`
    shap:K:C                          for some hundreds of samples: C's share of the live
                                      classifier's probability of class index K
"""

from typing import Any, Literal, NotRequired, TypedDict

from workers.ml.messages import Message

# Only reports of version 0.1.0 have "last_mapped". They lack the keys that are not required.
Rule = Literal["fused", "last_mapped", "source"]


class ClassScores(TypedDict):
    precision: float
    recall: float
    f1: float
    support: int


class Scores(TypedDict):
    accuracy: float
    precision: float
    recall: float
    f1: float
    kappa: NotRequired[float]  # quadratic; it means something only where `Report.ordered`
    per_class: list[ClassScores]
    confusion: list[list[int]]


class Trial(TypedDict):
    """After a model's trials comes one record in the state "final", with the next number and no
    score. It holds the out-of-sample probabilities of the trial kept, for `finish` alone."""

    model: str
    number: int  # from 0, for each model
    params: dict[str, Any]
    score: float | None  # macro-F1 over all folds; only a complete trial has one
    state: Literal["complete", "pruned", "failed", "final"]
    seconds: float
    steps: list[float]  # macro-F1 so far, after each fold, from the latest back
    forward: NotRequired[str]
    random_split: NotRequired[Scores]


class Dropped(TypedDict):
    name: str
    reason: Message


class Channels(TypedDict):
    kept: list[str]
    dropped: list[Dropped]
    correlated: list[str]  # the rows and columns of `correlation`
    correlation: list[list[float]]


class Smote(TypedDict):
    model: str
    counts_before: list[int]
    counts_after: list[int]
    before: Scores
    after: Scores


class ModelResult(TypedDict):
    model: str
    label: str
    validation: float
    params: dict[str, Any]  # the first guess, unless a trial beat it by more than chance
    trials: int
    seconds: float
    scores: Scores
    # With the paper's preset only. Optimistic: a test row's neighbours are among the training rows.
    random_split: Scores | None


class Horizon(TypedDict):
    ahead: int
    metres: float | None
    machine: Scores
    fused: Scores  # with the mapped class and the design profile
    commonest: Scores
    last_mapped: Scores
    design: Scores | None


class Changes(TypedDict):
    """A change is caught if the prediction turns to the new class within `window` samples."""

    total: int
    caught: int
    missed: int
    false: int
    window: int
    late: list[float]  # for each one caught; negative is early
    median_late: float | None
    unit: str  # "m", or the report's unit


class Bin(TypedDict):
    confidence: float
    accuracy: float
    count: int


class Calibration(TypedDict):
    bins: list[Bin]
    error: float  # mean gap between confidence and accuracy
    unsure_share: float
    accuracy_sure: float | None
    accuracy_unsure: float | None
    coverage: NotRequired[float]  # how often the 90 % set of classes held the mapped one
    set_size: NotRequired[float]


class SourceResult(TypedDict):
    """In the order in which the sources were given."""

    name: str
    helped: bool | None  # None where there are too few labels to tell
    weight: float
    sentence: Message


class Importance(TypedDict):
    name: str
    label: str
    unit: str
    overall: float  # mean size of its SHAP values, in probability
    per_class: list[float]
    usual: float | None  # its median reading


class Report(TypedDict):
    summary: Message  # the answer, with its baseline
    classes: list[str]  # the tunnel's, the usual rock classes, and a source's if labels were few
    ordered: NotRequired[bool]
    unit: str  # what a sample is: "ring", "cycle" or "piece"
    samples: int
    labelled: int
    class_counts: list[int]
    label_delay: int  # as used, in samples
    last_stretch: int  # labelled samples in it
    channels: Channels
    smote: Smote | None  # for the best of the models that use it, on the last stretch
    models: list[ModelResult]  # best validation first
    failed: dict[str, str]
    winner: str | None
    blend: dict[str, float]  # by model, or by "source:" and a source's name; the weights add to 1
    validation: dict[str, float]  # machine, fused, last_mapped, commonest; empty like `horizons`
    validation_accuracy: dict[str, float]  # the same keys
    horizons: list[Horizon]  # 0, 1, 3, 5; empty, as is `models`, where `rule` is "source"
    changes: dict[str, Changes]  # machine, fused, last_mapped; empty like `horizons`
    calibration: dict[str, Calibration]  # machine, fused; empty like `horizons`
    rule: Rule
    rule_sentence: Message
    notes: list[Message]
    sources: list[SourceResult]
    importance: list[Importance]  # largest first
    shap_base: list[float]  # the probabilities from which SHAP values are counted
