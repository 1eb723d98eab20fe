"""A project of simulated tunnels, which enters through the same uploads and jobs as a real one."""

import time
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import polars as pl
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from projects.accounts import hand_over_demo
from projects.logs import uploads
from projects.models import Log, Machine, Project, Task, Tunnel
from workers.drive.simulator import Drive, simulate
from workers.runs.start import start_run


class Sketch(NamedTuple):
    name: str
    diameter: float
    rings: int
    length: float
    planned_days: int


TUNNELS = [
    Sketch("Metro north", 6.7, 220, 1200, 48),
    Sketch("River crossing", 11.4, 130, 900, 44),
    Sketch("Water main", 4.2, 4, 2400, 80),
]
# Enough to show a study, and done in seconds.
_GROUND_MODELS = ["logistic", "random_forest", "lightgbm"]


@transaction.atomic
def add_demo() -> None:
    if Project.objects.filter(simulated=True).exists():
        return
    project = Project.objects.create(
        name="Demo (simulated)", simulated=True, tariff=0.2, currency="EUR"
    )
    hand_over_demo()
    *under_way, newest = [_add_tunnel(project, sketch, seed) for seed, sketch in enumerate(TUNNELS)]
    for tunnel in under_way:
        start_run(tunnel, Task.TORQUE, None, sources=[])
    start_run(newest, Task.TORQUE, None, sources=[tunnel.pk for tunnel in under_way])
    start_run(
        under_way[0], Task.GROUND, None, sources=[], models=_GROUND_MODELS, trials=4, label_delay=5
    )


def _add_tunnel(project: Project, sketch: Sketch, seed: int) -> Tunnel:
    drive = simulate(sketch.diameter, sketch.rings, step=15, seed=seed)
    moments = drive.columns["time"]
    moments += time.time() // 60 * 60 - moments[-1]
    launch = datetime.fromtimestamp(moments[0], UTC).date()
    machine = Machine.objects.create(
        project=project,
        name=f"Simulated {sketch.diameter} m shield",
        type=Machine.Type.MULTI_MODE,
        **asdict(drive.machine),
    )
    tunnel = project.tunnels.create(
        name=f"{sketch.name} (simulated)",
        machine=machine,
        length=sketch.length,
        planned_start=launch,
        planned_finish=launch + timedelta(days=sketch.planned_days),
    )
    for kind, file, content in (
        (Log.Kind.FILE, "simulated-log.csv", log_csv(drive)),
        (Log.Kind.MAPPED, "simulated-ground.csv", ground_csv(drive)),
    ):
        uploads.receive(tunnel, SimpleUploadedFile(file, content), kind, None)
    return tunnel


def log_csv(drive: Drive) -> bytes:
    moment = pl.from_epoch(pl.col("time").cast(pl.Int64)).dt.strftime("%Y-%m-%d %H:%M:%S")
    table = pl.DataFrame(drive.columns).with_columns(moment, pl.col("ring").cast(pl.Int64))
    return table.write_csv().encode()


def ground_csv(drive: Drive) -> bytes:
    headers = ["From chainage", "To chainage", "Ground class"]
    return pl.DataFrame(drive.ground, schema=headers, orient="row").write_csv().encode()
