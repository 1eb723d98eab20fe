"""Tables as downloads. CSV and Parquet stream, so a whole drive takes little memory."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from projects.columns import Columns, length
from projects.drive import cycles, summaries, usable
from projects.formulas.columns import Formulas
from projects.ground import Ground, Source
from projects.logs import store
from projects.logs.store import POSITION, Span
from projects.models import Tunnel
from projects.reading.channels import LABELLED_BY
from projects.reports.limits import Listing
from projects.stops.causes import Tree
from projects.stops.ledger import Piece

TYPES = {
    "csv": "text/csv; charset=utf-8",
    "pdf": "application/pdf",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.f%:z"
# A spreadsheet runs text that begins like this as a formula.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def frame(
    columns: Mapping[str, Any],
    tunnel: Tunnel,
    times: Iterable[str] = ("time",),
    counts: Iterable[str] = ("ring",),
) -> pl.DataFrame:
    """`times` are put in the tunnel's zone, `counts` lose their ".0", and NaN becomes null."""
    table = pl.DataFrame(columns).fill_nan(None)
    microseconds = (pl.col([name for name in times if name in columns]) * 1e6).round()
    moments = microseconds.cast(pl.Int64).cast(pl.Datetime("us", "UTC"))
    whole = [name for name in counts if name in columns and _is_whole(table[name])]
    return table.with_columns(
        moments.dt.convert_time_zone(tunnel.time_zone), pl.col(whole).cast(pl.Int64)
    )


def totals(columns: Mapping[str, Any], tunnel: Tunnel) -> pl.DataFrame:
    """Of rings or cycles."""
    counts = ("ring", "cycle", "cycles", "rows", "boring_rows", "steady_rows", "series")
    return frame(columns, tunnel, ("start_time", "end_time"), counts)


def titled(table: pl.DataFrame, titles: Mapping[str, str]) -> pl.DataFrame:
    """With headers for people. Excel's tables tell no two apart by their letter case."""
    names: dict[str, str] = {}
    for name in table.columns:
        title = titles.get(name) or name.replace("_", " ").capitalize()
        taken = title.lower() in map(str.lower, names.values())
        names[name] = f"{title} [{len(names) + 1}]" if taken else title
    return table.rename(names)


def classes(ground: Ground, places: Columns) -> list[pl.Series]:
    """`ground_class` as it was mapped and `design_class`, for a tunnel that has such labels."""
    sides = {
        "ground_class": (Source.MAPPED, ground.mapped),
        "design_class": (Source.DESIGN, ground.design),
    }
    names = pl.Series([*ground.classes, None], dtype=pl.String)
    return [
        names.gather(label(places) % len(names)).alias(title)
        for title, (source, label) in sides.items()
        if ground.has(source)
    ]


def stops(pieces: list[Piece], tree: Tree, tunnel: Tunnel) -> pl.DataFrame:
    """A row for each stop, or for each part of one that has several causes."""
    causes = [piece.cause for piece in pieces if piece.cause]
    numbers = {
        name: np.array([getattr(piece, name) for piece in pieces], dtype=float)
        for name in ("start", "end", "minutes", "ring", "stop")
    }
    words = {
        "cause": [cause.name for cause in causes],
        "main_cause": [tree.top(cause).name for cause in causes],
        "counts_as": [cause.counts_as for cause in causes],
        "remark": [piece.entry.remark if piece.entry else "" for piece in pieces],
    }
    table = frame(numbers, tunnel, ("start", "end"), ("ring", "stop"))
    table = table.with_columns(pl.Series(name, each, pl.String) for name, each in words.items())
    return table.select(pl.exclude("stop"), "stop")


def episodes(found: Listing, tunnel: Tunnel) -> pl.DataFrame:
    counts = ("ring", "last_ring", "rows")
    table, words = frame(found.table, tunnel, ("start", "end"), counts), found.words()
    threshold = pl.Series("threshold", words.pop("threshold"), pl.Int64)
    table = table.with_columns(pl.Series(name, each, pl.String) for name, each in words.items())
    return table.select(
        *("kind", "column", "start", "end", "ring", "worst", "level"),
        (pl.col("seconds") / 60).alias("minutes"),
        *("rows", "last_ring", "chainage", threshold),
    )


def uses(rows: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """Of `projects.reports.time_use.Use`, with a column of hours for each cause."""
    causes = dict.fromkeys(name for row in rows for name in row["hours_by_cause"])
    flat = [
        {name: value for name, value in row.items() if name != "hours_by_cause"}
        | {f"hours: {name}": row["hours_by_cause"].get(name, 0.0) for name in causes}
        for row in rows
    ]
    return pl.DataFrame(flat, infer_schema_length=None)


def predictions(series: Columns, tunnel: Tunnel, classes: list[str]) -> pl.DataFrame:
    """A run's series, with its ground classes by name where it holds them by number."""
    shown = {name: values for name, values in series.items() if name not in (POSITION, "row")}
    table = frame(shown, tunnel, counts=("ring", "unsure", "unfamiliar", "last_stretch"))
    if not classes:
        return table
    named = table.with_columns(_spelt(("mapped", "design", "predicted", "fused"), classes))
    numbered = re.compile(r"^(probability|shap):(\d+)")
    return named.rename(
        lambda name: numbered.sub(lambda found: f"{found[1]}:{classes[int(found[2])]}", name)
    )


def _spelt(columns: Iterable[str], words: list[str]) -> pl.Expr:
    codes = pl.col(columns).cast(pl.Int64)
    return codes.replace_strict(dict(enumerate(words)), default=None, return_dtype=pl.String)


def _is_whole(values: pl.Series) -> bool:
    return bool(((values % 1 == 0) & (values.abs() < 2**53)).all())


def stored_rows(
    tunnel: Tunnel,
    names: list[str],
    span: Span,
    states: bool = False,
    one_schema: bool = False,
    labelled: bool = False,
) -> Iterator[pl.DataFrame]:
    """At least one table, so that even no rows have a header."""
    empty, ground = True, Ground(tunnel) if labelled and tunnel.ground.exists() else None

    def table(block: Columns, one_schema: bool) -> pl.DataFrame:
        rows = rows_of(tunnel, block, names, states, one_schema)
        added = classes(ground, block) if ground else []
        # A log's own column of classes stays as it was sent.
        titles = {"ground_class": "mapped_class"} if "ground_class" in names else {}
        added = [each.alias(titles.get(each.name, each.name)) for each in added]
        return rows.with_columns(each for each in added if each.name not in names)

    read, most = columns_to_read(tunnel, names, states), Formulas(tunnel).rows_at_most(names)
    read += [name for name in LABELLED_BY if ground and name in tunnel.columns and name not in read]
    for block in store.scan(tunnel, read, *span, rows=most):
        empty = False
        yield table(block, one_schema)
    if empty:
        yield table({name: np.empty(0) for name in [POSITION, *names]}, False)


def columns_to_read(tunnel: Tunnel, names: list[str], states: bool) -> list[str]:
    needed = [name for name in cycles.NEEDED if states and name in tunnel.columns]
    return Formulas(tunnel).stored([*names, *needed])


def rows_of(
    tunnel: Tunnel, block: Columns, names: list[str], states: bool, one_schema: bool
) -> pl.DataFrame:
    values = block
    if formulas := [name for name in names if name in tunnel.formula_units]:
        found = Formulas(tunnel).computed(usable.Screen(tunnel).blanked(block), formulas)
        values = block | {name: found[name] for name in formulas}
    table = frame(
        {name: values[name] for name in names}, tunnel, counts=[] if one_schema else ["ring"]
    )
    if "ground_class" in names:
        table = table.with_columns(_spelt(["ground_class"], tunnel.ground_spellings))
    if states:
        judged = {name: block[name] for name in (POSITION, *cycles.NEEDED) if name in block}
        words = summaries.states(tunnel, judged) if length(block) else []
        table = table.with_columns(pl.Series("boring_state", words, pl.String))
    return table


def download(tables: Iterable[pl.DataFrame], name: str, kind: str) -> StreamingHttpResponse:
    writer = {"csv": _csv, "parquet": _parquet, "xlsx": _xlsx}[kind]
    return attachment(writer(tables), f"{name}.{kind}", TYPES[kind])


def attachment(
    parts: Iterable[bytes], name: str, content_type: str = "application/octet-stream"
) -> StreamingHttpResponse:
    plain = "".join(c if c.isprintable() and c not in "/\\" else " " for c in name)
    headers = {"Content-Disposition": content_disposition_header(True, plain)}
    return StreamingHttpResponse(parts, content_type=content_type, headers=headers)


def _csv(tables: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for done, table in enumerate(tables):
        if not done:
            header = io.StringIO()
            names = (re.sub(_FORMULA, r"'\1", name) for name in table.columns)
            csv.writer(header, lineterminator="\n").writerow(names)
            yield header.getvalue().encode()
        safe = table.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))
        yield safe.write_csv(include_header=False, datetime_format=TIME_FORMAT).encode()


def _parquet(tables: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    from pyarrow.parquet import ParquetWriter

    sink, writer = io.BytesIO(), None

    def written() -> bytes:
        data = sink.getvalue()
        sink.seek(0)
        sink.truncate()
        return data

    for table in tables:
        arrow = table.to_arrow()
        writer = writer or ParquetWriter(sink, arrow.schema, compression="zstd")
        writer.write_table(arrow)
        yield written()
    assert writer is not None
    writer.close()
    yield written()


def _xlsx(tables: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    yield workbook({"Sheet1": pl.concat(tables)})


def workbook(sheets: Mapping[str, pl.DataFrame]) -> bytes:
    from xlsxwriter import Workbook

    # Excel has no time zones, so it gets the site's wall clock.
    local = pl.selectors.datetime().dt.replace_time_zone(None)
    file = io.BytesIO()
    with Workbook(file, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
        for name, table in sheets.items():
            if table.width:
                table.with_columns(local).write_excel(book, name, autofit=True, float_precision=2)
    return file.getvalue()
