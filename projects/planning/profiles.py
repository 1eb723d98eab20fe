"""A ground profile: classes and their metres, from the launch on."""

import re
from collections import defaultdict
from itertools import groupby
from typing import TypedDict

import numpy as np

from projects.columns import Floats
from projects.errors import Refusal
from projects.reading.labels.classes import classify, guess_scheme

MOST_SECTIONS = 2_000
_LINE = re.compile(r"(?:(.*?)[\s,;]+)??(\d[\d,]*(?:\.\d+)?)\s*m?")
_METRES = re.compile(r"(\d{1,3}(,\d{3})+|\d+)(\.\d+)?")


class Section(TypedDict):
    ground_class: str  # empty where the ground is unclassed
    metres: float


def parse(text: str) -> list[Section]:
    """From lines such as “III 1,250”."""
    sections = []
    for line in filter(None, map(str.strip, text.splitlines())):
        if len(line) > 130 or not ((said := _LINE.fullmatch(line)) and _METRES.fullmatch(said[2])):
            raise Refusal(f"“{line[:50]}” is not a class and its metres, such as “III 250.5”.")
        sections.append(Section(ground_class=said[1] or "", metres=float(said[2].replace(",", ""))))
    return sections


def text_of(profile: list[Section]) -> str:
    return "\n".join(f"{each['ground_class']} {each['metres']:.10g}".strip() for each in profile)


def check(profile: list[Section], length: float) -> None:
    if len(profile) > MOST_SECTIONS:
        raise Refusal(f"A profile may have {MOST_SECTIONS:,} sections.")
    if not all(s["metres"] >= 0.01 and s["ground_class"].isprintable() for s in profile):
        raise Refusal("Each section of the profile needs a class on one line, and some metres.")
    if (total := sum(each["metres"] for each in profile)) > length + 0.5:
        raise Refusal(f"The profile has {total:,.10g} m, which is more than the length.")


def whole(profile: list[Section], length: float, scheme: str = "") -> list[Section]:
    """Up to the length, with each class under one spelling."""
    scheme = scheme or guess_scheme(each["ground_class"] for each in profile)
    spelt: dict[str | None, str] = {}

    def name(spelling: str) -> str:
        standard = scheme != "own" and classify(spelling, scheme)
        return standard or spelt.setdefault(classify(spelling, "own"), spelling.strip())

    named = [(name(each["ground_class"]), each["metres"]) for each in profile]
    if (rest := length - sum(metres for _, metres in named)) > 0.5:
        named.append(("", rest))
    return joined(named)


def joined(sections: list[tuple[str, float]]) -> list[Section]:
    return [
        Section(ground_class=name, metres=round(sum(metres for _, metres in run), 3))
        for name, run in groupby(sections, lambda section: section[0])
    ]


def by_class(profile: list[Section]) -> dict[str, float]:
    metres = defaultdict[str, float](float)
    for each in profile:
        metres[each["ground_class"]] += each["metres"]
    return dict(metres)


def edges(profile: list[Section]) -> Floats:
    return np.cumsum([0.0, *(each["metres"] for each in profile)])
