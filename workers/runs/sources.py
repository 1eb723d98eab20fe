"""Knowledge on its way into a run, and into a file and out of one."""

from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Case, Q, QuerySet, When

from projects import audit, like, sharing
from projects.errors import Refusal
from projects.logs import quota
from projects.models import Knowledge, Project, Run, Tunnel, User
from workers.ml.knowledge_file import Source
from workers.runs import registry

MOST_SOURCES = 20
MOST_BYTES = 20 * 2**20


def usable(tunnel: Tunnel, task: str) -> QuerySet[Knowledge]:
    return sharing.usable(pk=tunnel.project_id).filter(task=registry.sources_of(task))


def offered(tunnel: Tunnel, task: str) -> QuerySet[Knowledge]:
    """What a run of this tunnel is offered. Its own has seen its test rows, and is left out."""
    own = tunnel.knowledge.values("sha256")
    return usable(tunnel, task).exclude(sha256__in=own)


def of(run: Run) -> list[Knowledge]:
    if run.sources is None:
        # The tunnel that this one is like is never crowded out by newer ones.
        lender = like.lender(run.tunnel)
        lent = Case(When(source=lender.pk if lender else 0, then=0), default=1)
        latest = sharing.latest(offered(run.tunnel, run.task)).order_by(lent, "-pk")
        return list(latest.defer(None)[:MOST_SOURCES])
    allowed = usable(run.tunnel, run.task).defer(None)
    tunnels, files = run.sources["tunnels"], run.sources["knowledge"]
    newest = sharing.latest(allowed).filter(source__in=tunnels).values("pk")
    found = list(allowed.filter(Q(pk__in=newest) | Q(pk__in=files)))
    if {*tunnels} - {k.source_id for k in found} or {*files} - {k.pk for k in found}:
        raise Refusal(
            "A source cannot be used: its own run failed or left nothing to carry over, or it was "
            "deleted or withdrawn. Start the run again without it."
        )
    return found


def given(tunnel: Tunnel, knowledge: list[Knowledge]) -> tuple[list[Source], list[dict[str, Any]]]:
    """As much of each as this tunnel's project may use, and the record of that for a result."""
    wholly, files, record = sharing.given_whole(tunnel.project_id), [], []
    for each in knowledge:
        whole = each.project_id == tunnel.project_id or each.pk in wholly
        files.append(Source(each.name, _data(each, whole), imported=each.run_id is None))
        record.append(
            {
                "id": each.pk,
                "name": each.name,
                "project": each.project_id,
                "project_name": each.project.name,
                "whole": whole and each.is_whole,
            }
        )
    return files, record


def keep(project_id: int, task: str, name: str, data: bytes, **fields: Any) -> Knowledge:
    serving = registry.serving(task)
    description, least = dict(serving.check_knowledge(data)), serving.least_knowledge(data)
    return sharing.keep(project_id, task, name, data, least, description=description, **fields)


@transaction.atomic
def import_file(project: Project, task: str, file: UploadedFile, by: User) -> Knowledge:
    if (file.size or 0) > MOST_BYTES:
        raise Refusal(f"A file of knowledge may have {MOST_BYTES >> 20} MB. This one is larger.")
    quota.check(project.pk)
    name = (file.name or "Imported").rsplit(".", 1)[0]
    knowledge = keep(project.pk, task, name, file.read())
    audit.record(project.pk, by, f"Imported the {knowledge.noun} “{knowledge}”")
    return knowledge


def export_file(knowledge: Knowledge, by: User, whole: bool = False) -> tuple[str, bytes]:
    if knowledge.task == Knowledge.RATES:
        raise Refusal("A table of rates can be shared with a project, but has no file.")
    if whole:
        sharing.check_may_leave_whole(knowledge)
    what = f"Exported the {knowledge.noun} “{knowledge}”{' with its whole model' * whole}"
    audit.record(knowledge.project_id, by, what)
    suffix = registry.serving(knowledge.task).knowledge_suffix
    return f"{knowledge}.{suffix}", _data(knowledge, whole)


def _data(knowledge: Knowledge, whole: bool) -> bytes:
    data = bytes(knowledge.data)
    return data if whole else registry.serving(knowledge.task).least_knowledge(data)
