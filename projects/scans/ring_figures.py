"""Any column's mean, least and greatest reading in each ring, and its increase over the ring."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from projects.columns import Columns, Floats, length, take
from projects.drive.account import Account
from projects.formulas.columns import Formulas
from projects.logs.store import POSITION
from projects.scans.block import Block
from projects.scans.kept import Scan, key_of

# These have a size, and a sign that says only which way the cutterhead turns.
BY_SIZE = ("torque", "rpm")
_STEPS = ("rises", "falls", "resets")
_FIGURES = ("first", "ring", "count", "sum", "min", "max", "opening", "closing", *_STEPS)
_NOISE = 0.2


def scan(formulas: Formulas, name: str, while_boring: bool = True) -> Scan:
    key = key_of("ring", formulas.basis(name), while_boring)
    return Scan(key, (name,), _FIGURES, partial(_cut, name, while_boring))


def _cut(name: str, while_boring: bool, block: Block) -> Columns:
    values = block.readings(name)
    at = np.flatnonzero(block.inside & (block.reasons == 0) & ~np.isnan(values + block.ring))
    if not len(at):
        return dict.fromkeys(_FIGURES, np.empty(0))
    values = np.abs(values[at]) if name in BY_SIZE else values[at]
    opens = np.diff(block.breaks.cumsum()[at], prepend=-1) != 0
    starts = np.flatnonzero(opens)
    counted = block.moving[at] if while_boring else np.ones(len(at), bool)
    kept = np.where(counted, values, np.nan)
    added = _steps(np.where(opens, values, np.roll(values, 1)), values)
    added |= {"count": counted * 1.0, "sum": np.where(counted, values, 0)}
    return {name: np.add.reduceat(each, starts) for name, each in added.items()} | {
        "first": block.rows[POSITION][at[starts]],
        "ring": block.ring[at[starts]],
        "min": np.fmin.reduceat(kept, starts),
        "max": np.fmax.reduceat(kept, starts),
        "opening": values[starts],
        "closing": values[np.r_[starts[1:], len(at)] - 1],
    }


def _steps(before: Floats, after: Floats) -> Columns:
    """A counter that is reset falls by more than half, and has counted from zero since."""
    step, reset = after - before, (after < before / 2) & (before > 0) & (after > -before / 20)
    return {
        "rises": np.where(reset, after, step.clip(0)),
        "falls": np.where(reset, 0, (-step).clip(0)),
        "resets": np.where(reset, before, 0),
    }


def rings_of(account: Account, pieces: Columns) -> NDArray[np.intp]:
    """The row of `account.rings` that each piece lies in, or -1."""
    at = np.flatnonzero(account.numbering.group >= 0)
    if not len(at):
        return np.full(length(pieces), -1)
    parts = account.stretches
    later = at.take(
        parts["first_position"][at].searchsorted(pieces["first"], "right") - 1, mode="clip"
    )
    earlier = at.take(parts["last_position"][at].searchsorted(pieces["first"]), mode="clip")
    # Two rings can meet at one chainage.
    chosen = np.where(parts["ring"][earlier] == pieces["ring"], earlier, later)
    return np.where(np.isnan(pieces["ring"]), -1, account.numbering.group[chosen])


def figures(account: Account, pieces: Columns) -> Columns:
    """Each `Figure`, with an entry for each of `account.rings`."""
    ring, count = rings_of(account, pieces), length(account.rings)
    pieces, ring = take(pieces, ring >= 0), ring[ring >= 0]
    # What was added across rings that the logs lack is in none of them.
    joins = np.abs(np.diff(account.rings["ring"][ring], prepend=np.nan)) <= 1
    opening = pieces["opening"]
    links = _steps(np.where(joins, np.roll(pieces["closing"], 1), opening), opening)

    def total(values: Floats) -> Floats:
        return np.bincount(ring, values, count).astype(float)

    def extreme(name: str, of: np.ufunc) -> Floats:
        of.at(found := np.full(count, np.nan), ring, pieces[name])
        return found

    rises, falls, resets = (total(pieces[name] + links[name]) for name in _STEPS)
    readings = total(pieces["count"])
    counts_up = falls <= _NOISE * np.abs(rises)
    increase = rises - falls - np.where(counts_up, 0, resets)
    return {
        "mean": total(pieces["sum"]) / np.where(readings > 0, readings, np.nan),
        "min": extreme("min", np.fmin),
        "max": extreme("max", np.fmax),
        "increase": np.where(np.bincount(ring, minlength=count) > 0, increase, np.nan),
    }
