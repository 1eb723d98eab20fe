"""Schemes of ground classes, and the spellings that mean the same class."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Scheme:
    """``classes`` runs from the best ground to the worst, and is empty for a site's own."""

    label: str
    classes: tuple[str, ...]


GRADES = ("I", "II", "III", "IV", "V", "VI")
SCHEMES = {
    "rock-class": Scheme("Rock classes I to VI", GRADES),
    "weathering": Scheme("Rock, gravel, mixed and soil", ("rock", "gravel", "mixed", "soil")),
    "own": Scheme("The site's own classes", ()),
}

_NUMERALS = {
    spelling: index
    for spellings in ([grade.lower() for grade in GRADES], "123456", "一二三四五六")
    for index, spelling in enumerate(spellings)
}
_NUMERAL = "vi|iv|v|iii|ii|i|[1-6一二三四五六]"
# A sub-class or a leaning (Ⅲb, Ⅳ1, Ⅳ偏好) stays in its class. A span (Ⅲ-Ⅳ) is in neither.
_ROCK_CLASS = re.compile(
    rf"(?:rock|mass|class|grade|type|klasse|围岩|第)*({_NUMERAL})(?:[.,]0+)?"
    r"(?:级|類|类|級|围岩|[-_]?[a-d]|(?<=[iv])[-_]?[1-3]|[+-]|\(?(?:偏|加强)[好差弱强]?\)?)*"
    r"(?:[-–:(]?(?:very)?(?:good|fair|poor)(?:rock)?\)?)?"
)
_WEATHERING_GRADE = re.compile(rf"(?:g|w|grade)[-_(]?({_NUMERAL})\)?")
_GROUP_OF_GRADE = ("rock", "rock", "gravel", "gravel", "soil", "soil")
_GROUP_WORDS = {
    "rock": "(hard)?rock|fresh(rock)?|slightlyweathered(rock)?|fels|岩石?|硬岩|[未微]风化",
    "gravel": "gravel|(moderately|highly)weathered(rock)?|kies|砾石|礫|中风化|强风化",
    "mixed": "mix(ed)?(ground|face|rock|rockmass)?|mischboden|gemischt|复合地层|混合|上软下硬",
    "soil": "soil|residualsoil|completelyweathered(rock)?|boden|土|土层|土砂|全风化|残积土",
}


def classify(spelling: str, scheme: str) -> str | None:
    """The class that a spelling stands for, or None if the scheme has no such class."""
    tidy = " ".join(unicodedata.normalize("NFKC", spelling).casefold().split()).rstrip(".。")
    if scheme == "own":
        return tidy or None
    compact = tidy.replace(" ", "")
    if scheme == "rock-class":
        match = _ROCK_CLASS.fullmatch(compact)
        return GRADES[_NUMERALS[match[1]]] if match else None
    groups = {_group(part) for part in re.split(r"[/+&~,]|(?<=[iv\d])-|and", compact)}
    if None in groups:
        return None
    if len(groups) == 1:
        return groups.pop()
    # A mixed face shows soil and rock at once.
    return "mixed" if groups & {"soil", "mixed"} else None


def _group(spelling: str) -> str | None:
    if match := _WEATHERING_GRADE.fullmatch(spelling):
        return _GROUP_OF_GRADE[_NUMERALS[match[1]]]
    if spelling in _NUMERALS and not spelling.isdigit():
        return _GROUP_OF_GRADE[_NUMERALS[spelling]]
    plain = re.sub("[-_]", "", spelling)
    return next((name for name, words in _GROUP_WORDS.items() if re.fullmatch(words, plain)), None)


def guess_scheme(spellings: Iterable[str]) -> str:
    """The standard scheme that covers these spellings, bar the odd remark, or else "own"."""
    distinct = {own for spelling in spellings if (own := classify(spelling, "own"))}
    # Codes that count from 0, or run past 6, are not rock classes even where they look like them.
    if any(code.isdecimal() and code not in _NUMERALS for code in distinct):
        return "own"
    covered = {
        scheme: sum(classify(spelling, scheme) is not None for spelling in distinct)
        for scheme in ("rock-class", "weathering")
    }
    best = max(covered, key=covered.__getitem__)
    return best if distinct and covered[best] >= 0.8 * len(distinct) else "own"
