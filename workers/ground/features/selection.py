"""Which channels a classifier may use, and why the others are dropped (the paper, section 2.3)."""

import numpy as np

from projects.columns import Columns, Floats
from projects.reading.channels import LABELLED_BY
from workers.ground.arrays import Array, Ints, one_hot
from workers.ground.report import Channels, Dropped
from workers.ml.counters import is_counter
from workers.ml.messages import Message, message

# Of two channels that move together, the one earlier here stays.
CORE = ("thrust", "torque", "rpm", "penetration", "fpi", "tpi", "advance_speed")
MOST_CHANNELS = 24
_MOST_SHOWN = 60
_MOST_CORRELATION = 0.8


def select(
    past: Columns, labels: Ints, kinds: dict[str, str], min_variance: float = 0.0
) -> Channels:
    """`past` are the training samples, in drive order."""
    reasons = {
        name: _reason_to_drop(values, kinds.get(name, name), min_variance)
        for name, values in past.items()
        if name not in ("_position", "ground_class")
    }
    names = [name for name, reason in reasons.items() if not reason]
    kept: list[int] = []
    if not names:
        return Channels(kept=[], dropped=_dropped(reasons), correlated=[], correlation=[])
    table = _standardised(np.stack([past[name] for name in names], axis=1))
    correlation = table.T @ table / len(table)
    separation = _between_classes(table, labels)
    order = sorted(range(len(names)), key=lambda i: (_rank(names[i]), -separation[i]))
    for i in order:
        closest = max(kept, key=lambda j: abs(correlation[i, j]), default=i)
        if kept and abs(r := correlation[i, closest]) > _MOST_CORRELATION:
            reasons[names[i]] = message("correlated", channel=names[closest], r=float(r))
        elif len(kept) == MOST_CHANNELS:
            reasons[names[i]] = message("outranked", kept=MOST_CHANNELS)
        else:
            kept.append(i)
    shown = (kept + [i for i in order if i not in kept])[:_MOST_SHOWN]
    return Channels(
        kept=[names[i] for i in kept],
        dropped=_dropped(reasons),
        correlated=[names[i] for i in shown],
        correlation=correlation[np.ix_(shown, shown)].round(3).tolist(),
    )


def _rank(name: str) -> int:
    return CORE.index(name) if name in CORE else len(CORE)


def _dropped(reasons: dict[str, Message | None]) -> list[Dropped]:
    return [Dropped(name=name, reason=reason) for name, reason in reasons.items() if reason]


def _reason_to_drop(values: Floats, kind: str, min_variance: float) -> Message | None:
    if kind in (*LABELLED_BY, "counter", "stroke", "cutterhead_angle"):
        return message("position")
    known = values[~np.isnan(values)]
    if len(known) < max(1, len(values) / 2):
        return message("mostly_empty")
    low, high = np.percentile(known, [1, 99])
    if high - low <= 1e-9 * abs(high):
        return message("constant")
    if kind not in CORE and is_counter(known, fewest_steps=5):
        return message("counter")
    if (variance := np.var(known / np.ptp(known))) < min_variance:
        return message("low_variance", variance=float(variance), least=min_variance)
    return None


def _standardised(table: Array) -> Array:
    """Clipped first, since one wild reading can make or hide a correlation."""
    low, high = np.nanpercentile(table, [1, 99], axis=0)
    table = table.clip(low, high)
    return np.nan_to_num((table - np.nanmean(table, axis=0)) / np.nanstd(table, axis=0))


def _between_classes(table: Array, labels: Ints) -> Array:
    """The share of each channel's variance that lies between the classes."""
    members = one_hot(labels, max(int(labels.max()), 0) + 1)
    return ((members.T @ table) ** 2 / np.maximum(members.sum(0), 1)[:, None]).sum(0) / len(table)
