"""The what-if map through the API just after new rows, from what a run kept and with no run."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np
import polars as pl

from benchmarks.client import Client, drive
from benchmarks.figures import Figure, seconds, show
from tests.installation import Installation

POSTS = 30


def measure() -> Iterator[Figure]:
    log, _ = drive(150, step=5)
    with (
        Installation(CUTTERHEAD_API_RATE="100000/minute") as cutterhead,
        closing(Client(cutterhead, "engineer@example.org")) as api,
    ):
        tunnels = [api.add_tunnel(name, log[: -10 * POSTS]) for name in ("Run", "No run")]
        api.succeed(api.start(tunnels[0], task="torque"))

        def after(batch: pl.DataFrame, tunnel: str) -> float:
            api.call("POST", f"{tunnel}rows/", json={"rows": batch.to_dicts()})
            return 1000 * seconds(lambda: api.call("GET", f"{tunnel}torque/what-if/"))

        batches = log[-10 * POSTS :].iter_slices(10)
        kept, learnt = np.median([[after(b, each) for each in tunnels] for b in batches], axis=0)
    yield Figure(
        f"The what-if map after a post to {len(log):,} rows, from what the run kept",
        f"{kept:.0f} ms ({kept / learnt:.2f}x)",
        f"{learnt:.0f} ms with no run, when it is learnt from the rows",
        "under 1x",
        bool(kept < learnt),
    )


if __name__ == "__main__":
    show(measure())
