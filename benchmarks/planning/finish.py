"""The finish date, told on each past day of the slurry drive from the logs up to that day."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, date, datetime

import numpy as np
import polars as pl

from benchmarks.client import Client
from benchmarks.data import DATA
from benchmarks.figures import Figure, show
from projects.drive.calendar import DAY
from projects.drive.finish import FEWEST_DAYS
from tests.installation import Installation


def slurry(api: Client) -> tuple[pl.DataFrame, float]:
    """Its rows as they are stored, and its metres."""
    tunnel = api.add_tunnel("Whole")
    files = {
        "file": ("slurry.zip", (DATA / "slurry/rings-635-855.zip").read_bytes()),
        "mapping": ("mapping.json", (DATA / "slurry/mapping.json").read_bytes()),
    }
    api.succeed(api.call("POST", f"{tunnel}logs/", files=files)["job"])
    names = {"column": ["time", "ring", "torque", "thrust", "advance_speed"]}
    rows = pl.read_parquet(api.get(f"{tunnel}rows.parquet", params=names).content)
    return rows, api.call("GET", f"{tunnel}progress/")["whole_drive"]["metres"]


def measure() -> Iterator[Figure]:
    with Installation() as cutterhead, closing(Client(cutterhead, "finish@example.org")) as api:
        rows, length = slurry(api)
        tunnel = api.add_tunnel("Growing")
        api.call("PATCH", tunnel, json={"length": length, "first_ring": rows["ring"][0]})
        seconds = rows["time"].dt.epoch("s").to_numpy()
        days = (seconds - seconds[0]) // DAY
        truth, told = _working_day(seconds[-1]), []
        for day in np.unique(days)[:-1]:
            api.succeed(api.upload(f"{tunnel}logs/", rows.filter(days == day).write_csv().encode()))
            found = api.call("GET", f"{tunnel}progress/")
            now, bored = found["standing"]["time"], found["standing"]["metres"]
            if now - seconds[0] >= FEWEST_DAYS * DAY and found["finish"]:
                at_mean_rate = _working_day(now + (length - bored) / bored * (now - seconds[0]))
                dates = [
                    date.fromisoformat(found["finish"][k]) for k in ("soonest", "likely", "latest")
                ]
                told.append([(each - truth).days for each in (*dates, at_mean_rate)])
    soonest, likely, latest, naive = np.array(told).T
    error, naive_error = np.abs(likely).mean(), np.abs(naive).mean()
    yield Figure(
        f"Mean error of the finish date, from {len(told)} past days of the slurry drive",
        f"{error:.1f} days",
        f"at the mean rate so far: {naive_error:.1f} days",
        "no larger",
        bool(error <= naive_error),
    )
    covered = ((soonest <= 0) & (latest >= 0)).mean()
    yield Figure(
        "Days on which the 80 % range held the real finish",
        f"{covered:.0%}; its median width was {np.median(latest - soonest):.0f} days",
    )


def _working_day(moment: float) -> date:
    return datetime.fromtimestamp(moment - 6 * 3600, UTC).date()


if __name__ == "__main__":
    show(measure() if DATA.is_dir() else [])
