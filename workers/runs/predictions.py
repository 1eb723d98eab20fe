"""What the live models say of rows that are sent in, and of what comes next."""

from typing import Any

from projects.columns import Columns
from projects.errors import Refusal
from projects.logs import feed
from projects.logs.feed import Records
from projects.logs.report import Report
from projects.models import Task, Tunnel, User
from workers.runs import live

MAX_ROWS = 5_000


def post_rows(tunnel: Tunnel, records: Records, by: User) -> Report:
    report = feed.store_rows(tunnel, records, by)
    live.follow(tunnel)
    return report


def torque(tunnel: Tunnel, records: Records) -> dict[str, Any]:
    run, model = live.model_of(tunnel, Task.TORQUE)
    return {"run": run, "predictions": as_records(model.predict(_rows(tunnel, records, model)))}


def forecast(tunnel: Tunnel) -> dict[str, Any]:
    run, model = live.model_of(tunnel, Task.TORQUE)
    limit = tunnel.machine.max_torque if tunnel.machine else None
    return {
        "run": run,
        "limit": limit,
        "forecast": as_records(model.forecast(limit)),
        "running_error": model.running_error(),
    }


def _rows(tunnel: Tunnel, records: Records, model: live.Model) -> Columns:
    if len(records) > MAX_ROWS:
        raise Refusal(f"Ask for at most {MAX_ROWS:,} rows at a time.")
    columns = feed.parse(tunnel, records)[1].columns
    inputs = [name for name in model.columns if name not in ("time", "torque")]
    if inputs and not any(name in columns for name in inputs):
        raise Refusal(
            "These rows have none of the columns that the model uses, such as "
            f"{', '.join(inputs[:3])}. Name them as the log does."
        )
    return columns


def as_records(columns: Columns) -> list[dict[str, float | None]]:
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [
        {name: value if value == value else None for name, value in zip(columns, row, strict=True)}
        for row in rows
    ]
