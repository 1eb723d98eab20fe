"""A ground study as jobs: one that plans and finishes it, and between those a part per model."""

import time
from collections.abc import Iterator

import numpy as np
from django.db import transaction
from django.db.models import Avg, Case, F, Q, When

from projects import jobs, sql
from projects.columns import Columns
from projects.drive import site, usable
from projects.ground import Ground
from projects.logs import store
from projects.logs.store import POSITION
from projects.models import Job, Run, StudyPlan
from projects.progress import Progress
from workers.ground import study
from workers.ground.settings import MODELS, Settings
from workers.ground.wording import sentence
from workers.ml.packing import pack, unpack
from workers.runs import borrowed_ground, results, sources

_PLANNED, _TUNED = 0.05, 0.9
# After this long, a part gives way to a whole job or another project's that is waiting.
_SECONDS_A_TURN = 20


class _GiveWay(BaseException):
    pass


def conduct(run: Run, progress: Progress) -> str | None:
    if borrowed := borrowed_ground.save(run):
        return borrowed
    if stored := StudyPlan.objects.defer("data").filter(run=run).first():
        return _finish(run, stored, lambda done, text: progress(_TUNED + (1 - _TUNED) * done, text))
    _plan(run, lambda done, text: progress(_PLANNED * done, text))
    return None


def tune(job: Job, progress: Progress) -> str | None:
    run, model = Run.objects.get(job=job.parent_id), job.arguments["model"]
    began = time.monotonic()

    def record(trial: study.Trial) -> None:
        with transaction.atomic():
            if not jobs.held(job).select_for_update().values_list("pk"):
                raise _GiveWay
            run.trials.create(model=model, state=trial["state"], score=trial["score"], record=trial)
        _report(run)
        others = jobs.ready().filter(Q(parent=None) | ~Q(project=job.project_id), queue=jobs.LONG)
        if time.monotonic() - began > _SECONDS_A_TURN and others.exists():
            raise _GiveWay

    done = list(run.trials.filter(model=model).values_list("record", flat=True))
    try:
        study.tune(_load(run), model, done, record, progress)
    except _GiveWay:
        return None
    return f"Tuned {MODELS[model]}."


def _plan(run: Run, progress: Progress) -> None:
    tunnel, (files, given) = run.tunnel, sources.given(run.tunnel, sources.of(run))
    seen: list[tuple[float, int]] = []
    ending = np.empty(0)

    def blocks() -> Iterator[Columns]:
        nonlocal ending
        for block in usable.scan(tunnel, tunnel.columns):
            ending = block[POSITION].copy()
            seen.append((ending[0], len(ending)))
            yield block
        store.check_edition(tunnel)

    plan = study.plan(
        blocks(),
        tunnel.kinds,
        *Ground(tunnel).labellers,
        site.specification(tunnel),
        Settings(**run.settings),
        files,
        progress,
    )
    span = results.span_of(tunnel, sum(rows for _, rows in seen), seen[0][0], ending)
    StudyPlan.objects.create(run=run, span=span, sources=given, data=pack(plan))
    parts = [
        jobs.enqueue(tunnel, Job.Kind.TUNE, None, parent=run.job, model=m) for m in plan.models
    ]
    run.job.waits_for.add(*parts)


def _report(run: Run) -> None:
    share = Case(When(status__in=Job.OPEN, then=F("progress")), default=1.0)
    done = run.job.parts.aggregate(done=Avg(share))["done"]
    Job.objects.filter(pk=run.job_id, status=Job.Status.RUNNING).update(
        progress=_PLANNED + (_TUNED - _PLANNED) * done, message="Tuning the models"
    )


def _finish(run: Run, stored: StudyPlan, progress: Progress) -> str:
    unfinished = run.job.parts.exclude(status=Job.Status.SUCCEEDED)
    failed = {part.arguments["model"]: part.message for part in unfinished}
    trials = list(run.trials.values_list("record", flat=True))
    outcome = study.finish(_load(run), trials, failed, progress)
    report, series = outcome.report, outcome.series
    for channel in report["importance"]:
        if channel["name"] in run.tunnel.columns:
            channel["label"] = run.tunnel.label(channel["name"])
    score = baseline = skill = None
    if report["horizons"]:
        face = report["horizons"][0]
        baseline = face["last_mapped"]["f1"]
        score = baseline if report["rule"] == "last_mapped" else face["fused"]["f1"]
        skill = results.skill(1 - score, 1 - baseline)
    tested = series["last_stretch"] == 1
    question = np.r_[report["label_delay"], series[POSITION][tested], series["mapped"][tested]]
    method = f"Ground study ({run.settings['preset']})"
    results.save(
        run,
        stored.span,
        results.Verdict(method, score, baseline, skill, question.tobytes()),
        report,
        study.LIBRARIES,
        {"ground": series},
        outcome.model,
        stored.sources,
        outcome.portable,
    )
    run.trials.filter(state="final").delete()
    return sentence(report["summary"])


def _load(run: Run) -> study.Plan:
    [(data,)] = sql.execute("SELECT data FROM projects_studyplan WHERE run_id = %s", [run.pk])
    return unpack(bytes(data))
