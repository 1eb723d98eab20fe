"""A ground class, or a kind of stop, keeps one colour on every page."""

from collections.abc import Iterable

from frontend.charts.template import BLUE, GREEN, GREY, ORANGE, PINK, RED, SKY, YELLOW
from projects.models import Cause
from projects.reading.labels.classes import GRADES

# The style sheet has these as `ground-0` to `ground-7`.
PALETTE = (BLUE, SKY, GREEN, YELLOW, ORANGE, RED, PINK, GREY)
_STANDARD = {grade: n for n, grade in enumerate(GRADES)} | {
    "rock": 0,
    "gravel": 2,
    "mixed": 4,
    "soil": 6,
}
# And these as `time-routine` and so on.
OF_STOPS = {"routine": SKY, "machine": RED, "delay": ORANGE, "planned": GREEN, "unexplained": PINK}


def look_of(cause: Cause) -> str:
    return "unexplained" if cause.code == "unexplained" else cause.counts_as


def shade(name: str, classes: Iterable[str]) -> int:
    """A site's own classes are coloured in the order of their names."""
    names = sorted({name, *classes})
    return _STANDARD[name] if _STANDARD.keys() >= set(names) else names.index(name) % len(PALETTE)


def colour(name: str, classes: Iterable[str]) -> str:
    return PALETTE[shade(name, classes)]
