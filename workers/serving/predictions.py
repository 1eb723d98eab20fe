"""What the live models say of rows that are sent in, and of what comes next."""

from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache
from typing import TypedDict

from projects.columns import Columns, as_records
from projects.drive import cycles, site
from projects.drive.ground_ahead import Ahead, Prediction
from projects.errors import Refusal
from projects.ground import Ground
from projects.logs import feed, store
from projects.models import Task, Tunnel
from projects.reading.channels import LABELLED_BY
from projects.reading.records import Records
from workers.ml.packing import Unloadable
from workers.runs.reading import latest_rows
from workers.serving import live
from workers.torque import whatif
from workers.torque.live import fitted_of
from workers.torque.report import RunningError

MAX_ROWS = 5_000
NO_WHAT_IF = "This needs torque, rpm and advance speed or penetration, over a longer run of boring."


class Estimate(TypedDict):
    torque: float
    low: float
    high: float


class Torque(TypedDict):
    run: int
    predictions: list[Estimate]


class Step(Estimate):
    rows: float
    seconds: float | None
    over_limit: float | None


class Followed(TypedDict):
    time: float | None
    measured: float
    predicted: float
    low: float
    high: float


class Forecast(TypedDict):
    run: int
    limit: float | None
    forecast: list[Step]
    recent: list[Followed]
    running_error: RunningError


class Classes(TypedDict):
    run: int
    predictions: list[Prediction]


class GroundAhead(TypedDict):
    run: int
    ahead: list[Ahead]


def torque(tunnel: Tunnel, records: Records) -> Torque:
    run, model = live.model_of(tunnel, Task.TORQUE)
    rows = _rows(tunnel, records, set(model.columns) - {"torque"})
    return Torque(run=run, predictions=as_records(model.predict(rows)))


def forecast(tunnel: Tunnel) -> Forecast:
    run, model = live.model_of(tunnel, Task.TORQUE)
    limit = tunnel.machine.max_torque if tunnel.machine else None
    return Forecast(
        run=run,
        limit=limit,
        forecast=as_records(model.forecast(limit)),
        recent=as_records(model.recent()),
        running_error=model.running_error(),
    )


def forecast_if_any(tunnel: Tunnel) -> Forecast | None:
    with suppress(Refusal):
        return forecast(tunnel)
    return None


def what_if(tunnel: Tunnel) -> whatif.WhatIf | None:
    run = live.run_of(tunnel, Task.TORQUE)
    with store.snapshot(tunnel):
        if not tunnel.row_count:
            return None
        version = tunnel.edition, tunnel.revision, repr(site.specification(tunnel))
        return _what_if(tunnel, version, run, tunnel.machine.power if tunnel.machine else None)


@lru_cache(maxsize=32)
def _what_if(
    tunnel: Tunnel, version: Hashable, run: int | None, max_power: float | None
) -> whatif.WhatIf | None:
    """Made once for each `version` of the tunnel's rows and machine.

    The response is the one that the live run kept. Only for want of one is it learnt here.
    """
    fitted = None
    with suppress(Refusal, Unloadable):
        fitted = fitted_of(live.fitted(run)) if run else None
    machine, names = site.specification(tunnel), [*cycles.NEEDED, "rpm"]
    if fitted and fitted.what_if and fitted.what_if.suits(machine):
        rows, _ = latest_rows(tunnel, names, whatif.ROWS_AT_THE_FACE)
        if found := whatif.at_the_face(fitted.what_if, rows, machine, max_power):
            return found
    rows, _ = latest_rows(tunnel, names, whatif.ROWS_WANTED)
    return whatif.what_if(rows, machine, fitted.response if fitted else None, max_power)


def ground(tunnel: Tunnel, records: Records) -> Classes:
    run, model = live.model_of(tunnel, Task.GROUND)
    rows = _rows(tunnel, records, set(model.columns))
    return Classes(run=run, predictions=model.predict(rows, *Ground(tunnel).labellers))


def ground_ahead(labels: Ground) -> GroundAhead:
    run, model = live.model_of(labels.tunnel, Task.GROUND)
    return GroundAhead(run=run, ahead=model.ahead(*labels.labellers))


def ground_ahead_if_any(labels: Ground) -> list[Ahead]:
    with suppress(Refusal):
        return ground_ahead(labels)["ahead"]
    return []


def _rows(tunnel: Tunnel, records: Records, used: set[str]) -> Columns:
    if len(records) > MAX_ROWS:
        raise Refusal(f"Ask for at most {MAX_ROWS:,} rows at a time.")
    columns = feed.parse(tunnel, records, like=feed.latest_log(tunnel))[1].columns
    inputs = [name for name in tunnel.columns if name in used and name not in LABELLED_BY]
    if inputs and not any(name in columns for name in inputs):
        raise Refusal(
            "These rows have none of the columns that the model uses, such as "
            f"{', '.join(inputs[:3])}. Name them as the log does."
        )
    return columns
