"""A ground prediction through the API, with few intervals of mapped ground and with very many."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

import numpy as np
import polars as pl

from benchmarks.client import QUICK_STUDY, Client, drive
from benchmarks.figures import Figure, show
from benchmarks.serving import milliseconds
from tests.installation import Installation

FEW, MANY = 200, 20_000


def cut_up(ground: pl.DataFrame, count: int) -> pl.DataFrame:
    """The same ground in this many intervals."""
    start, end, label = ground.columns
    borders = np.linspace(ground[start][0], ground[end][-1], count + 1)
    within = np.searchsorted(ground[end].to_numpy(), borders[:-1], "right")
    return pl.DataFrame(
        {start: borders[:-1], end: borders[1:], label: ground[label].gather(within)}
    )


def measure() -> Iterator[Figure]:
    log, ground = drive(200)
    with (
        Installation(CUTTERHEAD_API_RATE="100000/minute") as cutterhead,
        closing(Client(cutterhead, "geologist@example.org")) as api,
    ):
        tunnels = [api.add_tunnel(str(n), log[:-10], cut_up(ground, n)) for n in (FEW, MANY)]
        for tunnel in tunnels:
            api.succeed(api.start(tunnel, **QUICK_STUDY))
        rows = {"rows": log[-10:].to_dicts()}
        calls = [partial(api.post, f"{tunnel}ground/predict/", json=rows) for tunnel in tunnels]
        few, many = np.median(milliseconds(*calls, times=100), axis=1)
    yield Figure(
        f"A ground prediction with {MANY:,} intervals",
        f"{many:.1f} ms ({many / few:.2f}x)",
        f"{few:.1f} ms with {FEW}",
        "1.5x",
        many <= 1.5 * few,
    )


if __name__ == "__main__":
    show(measure())
