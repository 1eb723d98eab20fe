"""Puts the messages of a report into sentences."""

from collections.abc import Mapping
from string import Formatter
from typing import Any

_RULE_SCORES = (
    "{fused_accuracy:.1%} right against {last_mapped_accuracy:.1%}; macro-F1 {fused_f1:.2f} "
    "against {last_mapped_f1:.2f}"
)
_SOURCE_SCORES = "macro-F1 in validation is {with_source:.2f} with it and {without:.2f} without"
# Stored reports hold these codes and the names of their values, so neither may change.
_SENTENCES = {
    # The summary, and the rule that went live.
    "scores": (
        "On the last stretch, macro-F1 is {machine:.2f} from the machine alone and {fused:.2f} "
        "with the mapping, against {last_mapped:.2f} for repeating the class mapped {delay} "
        "{unit}s back and {commonest:.2f} for the commonest class."
    ),
    "scores_one_class": (
        "On the last stretch, macro-F1 is {machine:.2f} from the machine alone and {fused:.2f} "
        "with the mapping. That stretch is all of one class, so this says little."
    ),
    "rule_source": (
        "This tunnel has too few labels for a model of its own, so the classes come from another "
        "tunnel's classifier, untested here. Every prediction is marked unsure."
    ),
    "borrowed": (
        "The classes come from the model of {tunnel}, untested here, until this tunnel has enough "
        "mapped ground for its own. Every prediction is marked unsure."
    ),
    "rule_weighed": (
        "Machine data is weighed with the last mapped class and any design profile. In validation, "
        f"beside repeating that class, it was {_RULE_SCORES}."
    ),
    "rule_last_mapped": (
        "Adding machine data did not beat repeating the last mapped class in validation "
        f"({_RULE_SCORES}). So that class is repeated while it is at most {{repeat_until}} "
        "{unit}s old, and marked unsure where the machine disagrees. After that, machine data "
        "takes over."
    ),
    "rule_fused": (
        "Machine data is weighed with the last mapped class and any design profile, since that "
        f"was right more often in validation than repeating the last mapped class ({_RULE_SCORES})."
    ),
    # Notes.
    "short_drive": (
        "The drive is short, so labels are taken to be known {delay} {unit}s behind the face, not "
        "{asked}."
    ),
    "class_unmapped": "No {unit} is mapped as {name}, so the machine cannot recognise it.",
    "class_beyond": (
        "No {unit} is mapped as {name}. It is predicted from the order of the classes alone."
    ),
    "class_new": (
        "Class {name} is first met in the last stretch, so the scored models had not learnt it. "
        "The live model has."
    ),
    "class_rare": "Class {name} is mapped at only {count} of the {unit}s: too few to trust.",
    "one_class": "The last stretch is all of one class, so its scores say little.",
    "no_skill": "In validation, machine data did no better than naming the commonest class.",
    "random_split": (
        "Scores on the random split are optimistic: each test row's neighbours, in the same "
        "ground, are among the training rows. Go by the forward scores."
    ),
    # Why a channel is dropped.
    "position": "It tells where or when a row was logged, not how the ground bores.",
    "mostly_empty": "It has no reading in most cycles.",
    "constant": "It hardly ever changes.",
    "counter": "It only runs one way, like a counter, so it tells position and not ground.",
    "low_variance": "Its variance on a scale of 0 to 1 is {variance:.3f}, below {least:g}.",
    "correlated": "It moves with {channel} (r = {r:.2f}).",
    "outranked": "{kept} other channels tell the classes apart better.",
    # What became of a source.
    "source_helped": f"It helped: {_SOURCE_SCORES}.",
    "source_untested": (
        "Used untested, since a test takes {fewest} mapped {unit}s of two classes or more."
    ),
    "source_left_out": "Left out, since {reason}.",
    "no_gain": f"it did not help: {_SOURCE_SCORES}",
    "lacks_channels": "this log lacks {channels: and }",
    "other_classes": "fewer than two of its classes ({classes:, }) are this tunnel's",
}


class _Formatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        """A list is joined by its format, and a message may stand within another."""
        if isinstance(value, list):
            return format_spec.join(value)
        return sentence(value) if isinstance(value, dict) else format(value, format_spec)


def sentence(message: Any) -> str:
    """Of a `Message`. Reports stored by version 0.1.0 hold the sentence itself."""
    if isinstance(message, str):
        return message
    return _Formatter().vformat(_SENTENCES[message["code"]], (), message["values"])


def worded(report: Mapping[str, Any]) -> dict[str, Any]:
    """The report as pages and the API show it, with a sentence for each message."""
    channels = report["channels"]
    dropped = [each | {"reason": sentence(each["reason"])} for each in channels["dropped"]]
    return {
        **report,
        "summary": sentence(report["summary"]),
        "rule_sentence": sentence(report["rule_sentence"]),
        "notes": [sentence(note) for note in report["notes"]],
        "channels": channels | {"dropped": dropped},
        "sources": [each | {"sentence": sentence(each["sentence"])} for each in report["sources"]],
    }
