"""A project of simulated tunnels, which enters through the same uploads and jobs as a real one."""

import time
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from projects import jobs
from projects.accounts import hand_over_demo
from projects.columns import take
from projects.logs import uploads
from projects.models import Job, Log, Machine, Project, Task, Tunnel
from projects.simulation.drive import RING_METRES, Drive, Interval, simulate
from projects.stops import causes
from workers.runs.start import start_run


class Sketch(NamedTuple):
    name: str
    diameter: float
    rings: int
    length: float
    planned_days: int


TUNNELS = [
    Sketch("Metro north", 6.7, 400, 1500, 58),
    Sketch("River crossing", 11.4, 130, 900, 40),
    Sketch("Water main", 4.2, 4, 2400, 80),
]
STEP_SECONDS = 15
_RINGS_AHEAD, _MAPPING_LAG = 30, 5
# With this much, the machine tells the class about as often as on the public drives.
_OVERLAP = 0.8
_FAULT = range(231, 234)  # rings
# Enough to show a study, and done in seconds.
_GROUND_MODELS = ["ordinal", "logistic", "random_forest", "lightgbm"]


@transaction.atomic
def add_demo() -> None:
    if Project.objects.filter(simulated=True).exists():
        return
    project = Project.objects.create(
        name="Demo (simulated)", simulated=True, tariff=0.2, currency="EUR"
    )
    causes.add_standard(project)
    hand_over_demo()
    *under_way, newest = [_add_tunnel(project, sketch, seed) for seed, sketch in enumerate(TUNNELS)]
    learning = [start_run(tunnel, Task.TORQUE, None, sources=[]).job for tunnel in under_way]
    for tunnel in (*under_way, newest):
        jobs.enqueue(tunnel, Job.Kind.GAINS, None).waits_for.set(learning)
    start_run(newest, Task.TORQUE, None, sources=[tunnel.pk for tunnel in under_way])
    start_run(
        under_way[0],
        Task.GROUND,
        None,
        sources=[],
        models=_GROUND_MODELS,
        trials=4,
        label_delay=_MAPPING_LAG,
    )


def _add_tunnel(project: Project, sketch: Sketch, seed: int) -> Tunnel:
    whole = simulate(
        sketch.diameter,
        sketch.rings + _RINGS_AHEAD,
        STEP_SECONDS,
        seed,
        overlap=_OVERLAP,
        faults=_FAULT,
    )
    ring, stroke = whole.columns["ring"], whole.columns["stroke"]
    # The logs end partway through a ring, and the mapping lags behind the face.
    bored = take(whole.columns, (ring < sketch.rings) | (ring == sketch.rings) & (stroke < 1200))
    mapped_to = bored["chainage"][-1] - RING_METRES * min(_MAPPING_LAG, sketch.rings // 2)
    mapped = [i._replace(end=min(i.end, mapped_to)) for i in whole.ground if i.start < mapped_to]
    drive = Drive(whole.machine, bored, mapped)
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
    if len(faulted := bored["chainage"][np.isin(bored["ring"], _FAULT[1:])]):
        start, end = faulted[[0, -1]].round(1).tolist()
        tunnel.ground_events.create(start=start, end=end, remark="Simulated")
    for kind, file, content in (
        (Log.Kind.FILE, "simulated-log.csv", log_csv(drive)),
        (Log.Kind.MAPPED, "simulated-ground.csv", ground_csv(drive)),
        (Log.Kind.DESIGN, "simulated-design.csv", ground_csv(_as_designed(whole))),
    ):
        uploads.receive(tunnel, SimpleUploadedFile(file, content), kind, None)
    return tunnel


def _as_designed(drive: Drive) -> Drive:
    """A design profile has its borders some metres out."""
    borders = np.array([drive.ground[0].start, *(interval.end for interval in drive.ground)])
    borders[1:] += np.random.default_rng(0).normal(0, 4, len(drive.ground))
    spans = pairwise(np.sort(borders).round(1).tolist())
    ground = [Interval(*span, i.ground) for span, i in zip(spans, drive.ground, strict=True)]
    return replace(drive, ground=ground)


def log_csv(drive: Drive) -> bytes:
    return drive.log_table().write_csv().encode()


def ground_csv(drive: Drive) -> bytes:
    return drive.ground_table().write_csv().encode()
