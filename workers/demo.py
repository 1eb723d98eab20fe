"""A project of simulated tunnels, which enters through the same uploads and jobs as a real one."""

import time
from dataclasses import asdict, replace
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from projects import jobs, like
from projects.accounts import hand_over_demo
from projects.columns import length, take
from projects.logs import uploads
from projects.models import GroundInterval, Job, Log, Machine, Project, Task, Tunnel
from projects.simulation import rough_site, site_records
from projects.simulation.drive import RING_METRES, Drive, Interval, simulate
from projects.stops import causes
from workers.runs.start import start_run


class Sketch(NamedTuple):
    name: str
    diameter: float
    rings: int
    length: float
    planned_days: int


class Site(NamedTuple):
    """What has been logged and mapped so far, and the ground of the whole line."""

    drive: Drive
    stops: list[site_records.Stop]
    line: Drive

    @property
    def launch(self) -> date:
        return datetime.fromtimestamp(self.drive.columns["time"][0], UTC).date()


# The first shows every feature, and the last has only just begun.
TUNNELS = [
    Sketch("Metro north", 6.7, 400, 1500, 99),
    Sketch("River crossing", 11.4, 130, 900, 80),
    Sketch("Water main", 4.2, 4, 2400, 130),
]
STEP_SECONDS = 15
_MAPPING_LAG = 5
# With this much, the machine tells the class about as often as on the public drives.
_OVERLAP = 0.8
_FAULT = range(231, 234)  # rings
_CONTRACT_RATES = {"rock": 13, "gravel": 17, "mixed": 15, "soil": 20}  # m a day
# Enough to show a study, and done in seconds.
STUDY: dict[str, Any] = {
    "models": ["ordinal", "logistic", "random_forest", "lightgbm"],
    "trials": 4,
    "label_delay": _MAPPING_LAG,
}


@transaction.atomic
def add_demo() -> None:
    if Project.objects.filter(simulated=True).exists():
        return
    project = Project.objects.create(
        name="Demo (simulated)", simulated=True, tariff=0.2, currency="EUR"
    )
    causes.add_standard(project)
    hand_over_demo()
    sites = [_simulate(sketch, seed) for seed, sketch in enumerate(TUNNELS)]
    sites[0] = _roughen(sites[0])
    *under_way, newest = [_add_tunnel(project, *each) for each in zip(TUNNELS, sites, strict=True)]
    first = under_way[0]
    _add_records(first, sites[0])
    second = _add_second_bore(first, TUNNELS[0])
    _add_plan(newest, sites[-1], under_way)

    learning = [start_run(tunnel, Task.TORQUE, None, sources=[]).job for tunnel in under_way]
    for tunnel in (*under_way, second, newest):
        jobs.enqueue(tunnel, Job.Kind.GAINS, None).waits_for.set(learning)
    start_run(second, Task.TORQUE, None, sources=[first.pk])
    start_run(newest, Task.TORQUE, None, sources=[tunnel.pk for tunnel in under_way])
    start_run(first, Task.GROUND, None, sources=[], **STUDY)
    start_run(
        second,
        Task.GROUND,
        None,
        sources=[first.pk],
        models=["ordinal"],
        trials=1,
        label_delay=_MAPPING_LAG,
    )


def _simulate(sketch: Sketch, seed: int, crew: int = 0) -> Site:
    """`seed` settles the ground, and `crew` all else."""
    rings = round(sketch.length / RING_METRES)
    line = simulate(
        sketch.diameter,
        rings,
        STEP_SECONDS,
        seed,
        overlap=_OVERLAP,
        faults=_FAULT,
        bored=sketch.rings,
        crew=crew,
    )
    # The logs end partway through a ring, and the mapping lags behind the face.
    rows = take(
        line.columns, (line.columns["ring"] < sketch.rings) | (line.columns["stroke"] < 1200)
    )
    mapped_to = rows["chainage"][-1] - RING_METRES * min(_MAPPING_LAG, sketch.rings // 2)
    mapped = [i._replace(end=min(i.end, mapped_to)) for i in line.ground if i.start < mapped_to]
    random = np.random.default_rng([seed, crew, 2])
    rows |= site_records.other_channels(rows, sketch.diameter, random)
    rows, stops = site_records.with_stops(rows, time.time() // 60 * 60, random)
    return Site(Drive(line.machine, rows, mapped), stops, line)


def _roughen(site: Site) -> Site:
    """The logger fails, the chainage sticks and is once wrong, and the last day has no sheet."""
    rows = rough_site.roughen(site.drive.columns, 0, ["outage", "frozen_chainage"])
    rows["chainage"][length(rows) // 3] = 99_999
    written = [stop for stop in site.stops if stop.end < rows["time"][-1] - 6 * 3600]
    return site._replace(drive=replace(site.drive, columns=rows), stops=written)


def _add_tunnel(project: Project, sketch: Sketch, site: Site) -> Tunnel:
    machine = Machine.objects.create(
        project=project,
        name=f"Simulated {sketch.diameter} m shield",
        type=Machine.Type.MULTI_MODE,
        **asdict(site.drive.machine),
    )
    tunnel = project.tunnels.create(
        machine=machine,
        ring_length=RING_METRES,
        lining_diameter=sketch.diameter - site_records.LINING_GAP,
        tags={site_records.BEARING_TAG: {"label": "Main bearing temperature", "unit": "°C"}},
        **_programme(sketch, site),
    )
    _send(tunnel, site)
    _upload(tunnel, Log.Kind.DESIGN, "design", ground_csv(_borders_moved(site.line)))
    return tunnel


def _add_second_bore(first: Tunnel, beside: Sketch) -> Tunnel:
    sketch = beside._replace(name="Metro south", rings=beside.rings // 5)
    site = _simulate(sketch, 0, crew=1)
    site = site._replace(drive=_borders_moved(site.drive))
    tunnel = like.add(
        None, first, project=first.project, chainage_offset=0, **_programme(sketch, site)
    )
    _send(tunnel, site)
    return tunnel


def _programme(sketch: Sketch, site: Site) -> dict[str, Any]:
    return {
        "name": f"{sketch.name} (simulated)",
        "length": sketch.length,
        "planned_start": site.launch,
        "planned_finish": site.launch + timedelta(days=sketch.planned_days),
    }


def _send(tunnel: Tunnel, site: Site) -> None:
    """The mapping is typed, so that a second bore can take it before any import has run."""
    _upload(tunnel, Log.Kind.FILE, "log", log_csv(site.drive))
    if site.stops:
        sheet = site_records.shift_sheet(site.stops).write_csv().encode()
        _upload(tunnel, Log.Kind.SHIFTS, "shift-sheet", sheet)
    GroundInterval.objects.bulk_create(
        GroundInterval(tunnel=tunnel, start=start, end=round(end, 1), spelling=name)
        for start, end, name in site.drive.ground
    )


def _upload(tunnel: Tunnel, kind: Log.Kind, name: str, content: bytes) -> None:
    uploads.receive(tunnel, SimpleUploadedFile(f"simulated-{name}.csv", content), kind, None)


def _add_records(tunnel: Tunnel, site: Site) -> None:
    """What the site's engineers would have typed."""
    rows, sketch = site.drive.columns, TUNNELS[0]
    for share_of_days, share, name in ((0.2, 0.17, "End of the launch"), (0.6, 0.6, "Shaft")):
        day = site.launch + timedelta(days=round(share_of_days * sketch.planned_days))
        tunnel.milestones.create(day=day, metres=round(share * sketch.length), name=name)
    for name, rate in _CONTRACT_RATES.items():
        tunnel.contract_rates.create(ground_class=name, metres_a_day=rate)
    if len(faulted := rows["chainage"][np.isin(rows["ring"], _FAULT[1:])]):
        start, end = faulted[[0, -1]].round(1).tolist()
        tunnel.ground_events.create(start=start, end=end, remark="Simulated")
    tunnel.formulas.create(name="Excavated flow", expression="[flow_out] - [flow_in]", unit="m³/h")
    grout = round(site_records.annulus(sketch.diameter), 1)
    limits = tunnel.thresholds
    limits.create(column="chamber_pressure", below=1.25, above=2.2, level="amber", seconds=60)
    limits.create(column="chamber_pressure", below=1.15, above=2.3, seconds=60)
    limits.create(column="grout_volume", figure="max", below=grout, level="amber")
    for column in ("deviation_horizontal", "deviation_vertical"):
        limits.create(column=column, below=-40, above=40, while_boring=False)
    tunnel.ring_columns = [["grout_volume", "max"]]
    tunnel.regular_ratio_from, tunnel.regular_ratio_to = 1.15, 1.75
    tunnel.save(update_fields=["ring_columns", "regular_ratio_from", "regular_ratio_to"])


def _add_plan(tunnel: Tunnel, site: Site, sources: list[Tunnel]) -> None:
    designed = _borders_moved(site.line).ground
    profile = [{"ground_class": name, "metres": round(b - a, 1)} for a, b, name in designed]
    tunnel.plans.create(
        name="As designed",
        length=round(designed[-1].end - designed[0].start, 1),
        profile=profile,
        start=site.launch,
        sources=[source.pk for source in sources],
    )


def _borders_moved(drive: Drive) -> Drive:
    """A design profile, or the bore beside, has its borders some metres out."""
    borders = np.array([drive.ground[0].start, *(interval.end for interval in drive.ground)])
    borders[1:-1] += np.random.default_rng(0).normal(0, 4, len(drive.ground) - 1)
    spans = pairwise(np.sort(borders.clip(*borders[[0, -1]])).round(1).tolist())
    ground = [Interval(*span, i.ground) for span, i in zip(spans, drive.ground, strict=True)]
    return replace(drive, ground=[each for each in ground if each.end > each.start])


def log_csv(drive: Drive) -> bytes:
    return drive.log_table().write_csv().encode()


def ground_csv(drive: Drive) -> bytes:
    return drive.ground_table().write_csv().encode()
