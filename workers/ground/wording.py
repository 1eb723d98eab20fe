"""A study's findings in sentences."""

import numpy as np

from projects.drive.indices import DEFINITIONS
from projects.reading.channels import CHANNELS
from workers.ground.judging import Verdict
from workers.ground.plan import Plan

_FEW = 10
UNTESTED = (
    "This tunnel has too few labels for a model of its own, so the classes come from another "
    "tunnel's classifier, untested here. Every prediction is marked unsure."
)


def label_and_unit(name: str) -> tuple[str, str]:
    if name in CHANNELS:
        return CHANNELS[name].label, CHANNELS[name].unit
    return DEFINITIONS[name][:2] if name in DEFINITIONS else (name.replace("_", " "), "")


def summary(plan: Plan, verdict: Verdict) -> str:
    face = verdict.horizons[0]
    return (
        f"On the last stretch, macro-F1 is {face['machine']['f1']:.2f} from the machine alone and "
        f"{face['fused']['f1']:.2f} with the mapping, against {face['last_mapped']['f1']:.2f} for "
        f"repeating the class mapped {plan.delay} {plan.samples.unit}s back and "
        f"{face['commonest']['f1']:.2f} for the commonest class."
    )


def rule_sentence(plan: Plan, verdict: Verdict) -> str:
    fused, last = verdict.validation["fused"], verdict.validation["last_mapped"]
    figures = (
        f"{fused['accuracy']:.1%} right against {last['accuracy']:.1%}; macro-F1 "
        f"{fused['f1']:.2f} against {last['f1']:.2f}"
    )
    if verdict.rule == "last_mapped":
        return (
            "Adding machine data did not beat repeating the last mapped class in validation "
            f"({figures}). So that class is repeated while it is at most {verdict.repeat_until} "
            f"{plan.samples.unit}s old, and marked unsure where the machine disagrees. After that, "
            "machine data takes over."
        )
    return (
        "Machine data is weighed with the last mapped class and any design profile, since that "
        f"was right more often in validation than repeating the last mapped class ({figures})."
    )


def notes(plan: Plan, verdict: Verdict) -> list[str]:
    labels, unit, last = plan.samples.mapped, plan.samples.unit, plan.forward[-1]
    found = []
    if plan.delay < plan.settings.label_delay:
        found.append(
            f"The drive is short, so labels are taken to be known {plan.delay} {unit}s behind the "
            f"face, not {plan.settings.label_delay}."
        )
    for index, name in enumerate(plan.classes):
        count = np.count_nonzero(labels == index)
        if not count:
            found.append(f"No {unit} is mapped as {name}, so the machine cannot recognise it.")
        elif index in labels[last.test] and index not in labels[last.train]:
            found.append(
                f"Class {name} is first met in the last stretch, so the scored models had not "
                "seen it. The live model has."
            )
        elif count < _FEW:
            found.append(
                f"Class {name} is mapped at only {count} of the {unit}s: too few to trust."
            )
    if len(np.setdiff1d(labels[last.test], -1)) == 1:
        found.append("The last stretch is all of one class, so its scores say little.")
    if verdict.validation["machine"]["f1"] <= verdict.validation["commonest"]["f1"]:
        found.append("In validation, machine data did no better than naming the commonest class.")
    if plan.settings.as_paper:
        found.append(
            "Scores on the random split are optimistic: each test row's neighbours, in the same "
            "ground, are among the training rows. Go by the forward scores."
        )
    return found
