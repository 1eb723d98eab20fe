"""One measured figure, and a table of them."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple


class Figure(NamedTuple):
    what: str
    value: str
    beside: str = ""  # the baseline or peer, measured in the same run
    target: str = ""
    met: bool | None = None


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def table(figures: Iterable[Figure]) -> Iterator[str]:
    """Lines of Markdown, each as soon as its figure is measured."""
    yield "| What | Measured | Beside | Target |\n|---|---|---|---|"
    for what, value, beside, target, met in figures:
        verdict = "" if met is None else " (met)" if met else " (**missed**)"
        yield f"| {what} | {value} | {beside} | {target}{verdict} |"


def show(figures: Iterable[Figure]) -> None:
    for line in table(figures):
        print(line, flush=True)
