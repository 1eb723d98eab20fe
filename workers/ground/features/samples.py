"""Reduces a streamed log to samples: the steady means of each boring cycle.

A log with too few cycles to learn from is cut into shorter pieces. Which it will be is known only
at the end, so rows are summed into pieces whose size doubles whenever there are too many.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from projects.columns import Columns, Mask, column, concatenate, length, take
from projects.drive.boring import boring
from projects.drive.cycles import CONTEXT, State, mark
from projects.drive.indices import DEFINITIONS, Specification
from projects.errors import Refusal
from projects.progress import Progress
from projects.reading.channels import PLACES
from workers.ground.arrays import Array, Ints, Labeller, one_hot
from workers.ground.features.readings import (
    HIGHEST,
    LOADS,
    Sampling,
    finite,
    for_marking,
    readings,
    with_indices,
)
from workers.ml.packing import storable

MOST_SAMPLES = 20_000
_FEWEST_CYCLES, _PIECES_WANTED, _PIECES_KEPT = 24, 120, 2_000
_WHOLE_CYCLE = 2**14  # rows: over four hours at one a second
_ROWS_AT_ONCE = 50_000


@storable("Samples", sampling="grain")
@dataclass(frozen=True)
class Samples:
    columns: Columns
    mapped: Ints
    design: Ints
    sampling: Sampling
    unit: str
    last_rows: Columns  # raw rows up to the last boring one, from which a live model goes on

    def __len__(self) -> int:
        return len(self.mapped)


@dataclass
class _Pieces:
    cycle: Ints
    rank: Ints  # of a piece's first row among the steady rows of its cycle
    sums: Columns
    counts: Columns

    def merged(self, size: int) -> _Pieces:
        new = (np.diff(self.cycle, prepend=-2) != 0) | (np.diff(self.rank // size, prepend=-1) != 0)
        starts = np.flatnonzero(new)
        sums = {
            name: (np.fmax if name in HIGHEST else np.add).reduceat(values, starts)
            for name, values in self.sums.items()
        }
        counts = {name: np.add.reduceat(values, starts) for name, values in self.counts.items()}
        return _Pieces(self.cycle[starts], self.rank[starts], sums, counts)

    def __add__(self, other: _Pieces) -> _Pieces:
        return _Pieces(
            np.r_[self.cycle, other.cycle],
            np.r_[self.rank, other.rank],
            _summable(concatenate([self.sums, other.sums])),
            _summable(concatenate([self.counts, other.counts])),
        )

    def latest(self, count: int) -> _Pieces:
        at = slice(-count, None)
        return _Pieces(self.cycle[at], self.rank[at], take(self.sums, at), take(self.counts, at))

    def means(self) -> Columns:
        counts = {name: np.where(n > 0, n, np.nan) for name, n in self.counts.items()}
        return {
            name: values if name in HIGHEST else values / counts[name]
            for name, values in self.sums.items()
        }


def _summable(columns: Columns) -> Columns:
    return {
        name: values if name in HIGHEST else np.where(np.isnan(values), 0, values)
        for name, values in columns.items()
    }


def reduce(
    blocks: Iterable[Columns],
    classes: int,
    mapped: Labeller,
    design: Labeller | None,
    machine: Specification,
    progress: Progress,
) -> Samples:
    chunks = _chunks(blocks)
    head = next(chunks, None)
    if head is None:
        raise Refusal("This tunnel has no rows yet. Upload a log first.")
    sampling = _sampling(head, machine)
    labellers = {"mapped": mapped} | ({"design": design} if design else {})
    pieces, size, seen, starting, last_rows = None, 1, 0, 0, head
    cycle, rank = 0, -1
    for tail, own in _with_context(chain([head], chunks)):
        seen += own.stop - own.start
        progress(0.9 * seen / (seen + 1e6), f"Read {seen:,} rows")
        state, opens = _marks(tail, sampling)
        starting += int((state[own] == State.STARTING).sum())
        cycles = cycle + np.cumsum(opens[own])
        steady = np.flatnonzero(state[own] == State.STEADY)
        ranks = _ranks(cycles[steady], cycle, rank)
        rank = (
            int(ranks[-1])
            if len(steady) and cycles[steady[-1]] == cycles[-1]
            else (rank if cycles[-1] == cycle else -1)
        )
        cycle = int(cycles[-1])
        if len(bored := np.flatnonzero(state != State.STOPPED)):
            last_rows = take(tail, slice(max(0, bored[-1] - CONTEXT), bored[-1] + 1))
        if not len(steady):
            continue
        rows = take(readings(tail, sampling), own.start + steady)
        for name, labeller in labellers.items():
            votes = one_hot(labeller(rows), classes)
            rows |= {f"\0{name}{index}": votes[:, index] for index in range(classes)}
        counts = {name: (~np.isnan(values)).astype(float) for name, values in rows.items()}
        new = _Pieces(cycles[steady], ranks, _summable(rows), counts).merged(size)
        pieces = (pieces + new).merged(size) if pieces else new
        most = _PIECES_KEPT if sampling.by_cycle else MOST_SAMPLES
        while len(pieces.cycle) > most and size < _WHOLE_CYCLE:
            size *= 2
            pieces = pieces.merged(size)
        pieces = pieces.latest(MOST_SAMPLES)
    if pieces is None:
        raise Refusal(
            "The machine is never boring in this log: no row has thrust, torque and advance all "
            "above zero. Check how those columns are mapped."
        )
    size = _final_size(pieces, size) if sampling.by_cycle else size
    means = pieces.merged(size).means()
    labels = [_majority(means, name, classes) for name in ("mapped", "design")]
    sampling = replace(sampling, rows=size, start_up=round(starting / max(cycle, 1)))
    columns = {
        name: values
        for name, values in with_indices(means, sampling).items()
        if not np.isnan(values).all()
    }
    return Samples(columns, labels[0], labels[1], sampling, _unit(columns, sampling), last_rows)


def _chunks(blocks: Iterable[Columns]) -> Iterator[Columns]:
    """Blocks of about one size, the first of them with some boring in it if the log has any."""
    held: list[Columns] = []
    started = False
    for block in blocks:
        for start in range(0, length(block), _ROWS_AT_ONCE):
            held.append(finite(take(block, slice(start, start + _ROWS_AT_ONCE))))
            if sum(map(length, held)) >= _ROWS_AT_ONCE:
                chunk, held = concatenate(held), []
                started = started or not _has_loads(chunk) or bool(boring(chunk).any())
                if started:
                    yield chunk
    if held:
        yield concatenate(held)


def _with_context(chunks: Iterator[Columns]) -> Iterator[tuple[Columns, slice]]:
    """Rows with the context that marking them needs, and which of them are new."""
    rows, done = next(chunks), 0
    for chunk in chunks:
        yield rows, slice(done, length(rows) - CONTEXT)
        rows, done = concatenate([take(rows, slice(-2 * CONTEXT, None)), chunk]), CONTEXT
    yield rows, slice(done, length(rows))


def _has_loads(rows: Columns) -> bool:
    return any(not np.isnan(column(rows, name)).all() for name in LOADS)


def _sampling(rows: Columns, machine: Specification) -> Sampling:
    has_loads = _has_loads(rows)
    state, opens = mark(for_marking(rows, has_loads))
    placed = any(not np.isnan(column(rows, name)).all() for name in PLACES)
    by_cycle = placed and (state != State.STOPPED).sum() > 2 * opens.sum()
    logged = [name for name in DEFINITIONS if name in rows]
    return Sampling(bool(by_cycle), 1, has_loads, machine, logged)


def _marks(rows: Columns, sampling: Sampling) -> tuple[Array, Mask]:
    rows = for_marking(rows, sampling.has_loads)
    if sampling.by_cycle:
        return mark(rows)
    return np.where(boring(rows), State.STEADY, State.STOPPED), np.zeros(length(rows), bool)


def _ranks(cycles: Ints, open_cycle: int, last_rank: int) -> Ints:
    ranks = np.arange(len(cycles)) - np.searchsorted(cycles, cycles)
    return ranks + (cycles == open_cycle) * (last_rank + 1)


def _final_size(pieces: _Pieces, size: int) -> int:
    if len(np.unique(pieces.cycle)) >= _FEWEST_CYCLES:
        return _WHOLE_CYCLE
    while size < _WHOLE_CYCLE and len(pieces.merged(2 * size).cycle) >= _PIECES_WANTED:
        size *= 2
    return size


def _majority(means: Columns, name: str, classes: int) -> Ints:
    """Takes the votes out of `means`. Most of a sample's rows must have a label."""
    nothing = np.zeros(length(means))
    votes = np.array([nothing, *(means.pop(f"\0{name}{k}", nothing) for k in range(classes))])
    return np.where(votes.sum(axis=0) >= 0.5, votes.argmax(axis=0) - 1, -1)


def _unit(columns: Columns, sampling: Sampling) -> str:
    if sampling.rows != (_WHOLE_CYCLE if sampling.by_cycle else 1):
        return "piece"
    return (
        "ring"
        if (np.abs(np.diff(column(columns, "ring"))) > 0).sum() > 0.9 * length(columns) - 1
        else "cycle"
    )
