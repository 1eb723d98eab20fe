"""A project of simulated tunnels, which enters through the same uploads and jobs as a real one."""

import time
from dataclasses import asdict

import polars as pl
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from projects.accounts import hand_over_demo
from projects.logs import uploads
from projects.models import Log, Machine, Project, Task, Tunnel
from workers.drive.simulator import Drive, simulate
from workers.runs.start import start_run

# Name, diameter in metres, rings bored.
TUNNELS = [("Metro north", 6.7, 150), ("River crossing", 11.4, 110), ("Water main", 4.2, 3)]


@transaction.atomic
def add_demo() -> None:
    if Project.objects.filter(simulated=True).exists():
        return
    project = Project.objects.create(name="Demo (simulated)", simulated=True)
    hand_over_demo()
    for seed, (name, diameter, rings) in enumerate(TUNNELS):
        drive = simulate(diameter, rings, step=15, seed=seed)
        drive.columns["time"] += time.time() // 60 * 60 - drive.columns["time"][-1]
        machine = Machine.objects.create(
            project=project,
            name=f"Simulated {diameter} m shield",
            type=Machine.Type.MULTI_MODE,
            **asdict(drive.machine),
        )
        tunnel = Tunnel.objects.create(project=project, name=f"{name} (simulated)", machine=machine)
        for kind, file, content in (
            (Log.Kind.FILE, "simulated-log.csv", log_csv(drive)),
            (Log.Kind.MAPPED, "simulated-ground.csv", ground_csv(drive)),
        ):
            uploads.receive(tunnel, SimpleUploadedFile(file, content), kind, None)
        start_run(tunnel, Task.TORQUE, None)


def log_csv(drive: Drive) -> bytes:
    moment = pl.from_epoch(pl.col("time").cast(pl.Int64)).dt.strftime("%Y-%m-%d %H:%M:%S")
    table = pl.DataFrame(drive.columns).with_columns(moment, pl.col("ring").cast(pl.Int64))
    return table.write_csv().encode()


def ground_csv(drive: Drive) -> bytes:
    headers = ["From chainage", "To chainage", "Ground class"]
    return pl.DataFrame(drive.ground, schema=headers, orient="row").write_csv().encode()
