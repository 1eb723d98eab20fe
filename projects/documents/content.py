"""A report as plain data. The page, the PDF and the workbook each only lay this out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

SHARE, PLAIN = -1, -2


class Table(TypedDict):
    """`values` are unrounded, and `rows` are the same as they are shown."""

    titles: list[str]
    decimals: list[int | None]  # or SHARE or PLAIN; None for text
    values: list[list[Any]]
    rows: list[list[str]]


class Bars(TypedDict):
    """Stacked bars with an entry for each name. `chart` names the page's own."""

    chart: str
    unit: str
    names: list[str]
    series: dict[str, list[float]]
    plan: list[float]


class Section(TypedDict):
    key: str
    title: str
    sentences: list[str]
    tables: list[Table]
    bars: NotRequired[Bars]


class Document(TypedDict):
    title: str
    project: str
    tunnel: str
    lead: str
    summary: Table
    comments: list[list[str]]  # author and text
    sections: list[Section]
    note: str
    # False while the limits are being checked against the rows.
    complete: bool


def shown(value: Any, decimals: int | None) -> str:
    if value is None:
        return "–"
    if decimals is None:
        return str(value)
    if decimals == SHARE:
        return f"{100 * value:z.0f}\N{NO-BREAK SPACE}%"
    return f"{value:.12g}" if decimals == PLAIN else f"{value:z,.{decimals}f}"


def table(
    records: Sequence[Mapping[str, Any]], columns: Mapping[str, tuple[str, int | None]]
) -> Table:
    """`columns` has each key's title and decimals. One that no record has is left out."""
    kept = {k: of for k, of in columns.items() if any(r.get(k) is not None for r in records)}
    decimals = [each for _, each in kept.values()]
    values = [[record.get(key) for key in kept] for record in records]
    return Table(
        titles=[title for title, _ in kept.values()],
        decimals=decimals,
        values=values,
        rows=[list(map(shown, row, decimals, strict=True)) for row in values],
    )


def differences(issued: Document, now: Document) -> list[dict[str, str]]:
    """Each figure that is no longer shown as it was."""
    old, new = dict(_figures(issued)), dict(_figures(now))
    return [
        {"figure": name, "issued": old.get(name, "–"), "now": new.get(name, "–")}
        for name in old | new
        if old.get(name, "–") != new.get(name, "–")
    ]


def _figures(document: Document) -> Iterator[tuple[str, str]]:
    summary = document["summary"]
    for row in summary["rows"]:
        yield from zip(summary["titles"], row, strict=True)
    for section in document["sections"]:
        for each in section["tables"]:
            for name, *cells in each["rows"]:
                for title, cell in zip(each["titles"][1:], cells, strict=True):
                    yield f"{section['title']}, {name}: {title}", cell
