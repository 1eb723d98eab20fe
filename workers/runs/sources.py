"""Knowledge on its way into a run, and into a file and out of one."""

from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q, QuerySet

from projects import audit, sharing
from projects.errors import Refusal
from projects.models import Knowledge, Project, Run, Tunnel, User
from workers.runs import registry

MOST_SOURCES = 20
MOST_BYTES = 20 * 2**20


def offered(tunnel: Tunnel, task: str) -> QuerySet[Knowledge]:
    """What a run of this tunnel is offered. Its own has seen its test rows, and is left out."""
    own = tunnel.knowledge.values("sha256")
    return sharing.usable(pk=tunnel.project_id).filter(task=task).exclude(sha256__in=own)


def of(run: Run) -> list[Knowledge]:
    if run.sources is None:
        return list(sharing.latest(offered(run.tunnel, run.task)).defer(None)[:MOST_SOURCES])
    usable = sharing.usable(pk=run.tunnel.project_id).filter(task=run.task).defer(None)
    tunnels, files = run.sources["tunnels"], run.sources["knowledge"]
    newest = sharing.latest(usable).filter(source__in=tunnels).values("pk")
    found = list(usable.filter(Q(pk__in=newest) | Q(pk__in=files)))
    if {*tunnels} - {k.source_id for k in found} or {*files} - {k.pk for k in found}:
        raise Refusal(
            "A source cannot be used: its own run failed or left nothing to carry over, or it was "
            "deleted or withdrawn. Start the run again without it."
        )
    return found


def provenance(knowledge: list[Knowledge]) -> list[dict[str, Any]]:
    return [
        {"id": k.pk, "name": k.name, "project": k.project_id, "project_name": k.project.name}
        for k in knowledge
    ]


def describe(task: str, data: bytes) -> dict[str, Any]:
    return dict(registry.serving(task).check_knowledge(data))


@transaction.atomic
def import_file(project: Project, task: str, file: UploadedFile, by: User) -> Knowledge:
    if (file.size or 0) > MOST_BYTES:
        raise Refusal(f"A file of knowledge may have {MOST_BYTES >> 20} MB. This one is larger.")
    data = file.read()
    name = (file.name or "Imported").rsplit(".", 1)[0]
    knowledge = sharing.keep(project.pk, task, name, data, description=describe(task, data))
    audit.record(project.pk, by, f"Imported the {knowledge.noun} “{knowledge}”")
    return knowledge


def export_file(knowledge: Knowledge, by: User) -> tuple[str, bytes]:
    audit.record(knowledge.project_id, by, f"Exported the {knowledge.noun} “{knowledge}”")
    return f"{knowledge}.{registry.serving(knowledge.task).knowledge_suffix}", bytes(knowledge.data)
