"""Whose knowledge a project may use. Nothing crosses a project's border unless its owner shares."""

import hashlib
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from projects import audit, retirement
from projects.errors import Refusal
from projects.models import Knowledge, LiveModel, Project, Share, Tunnel, User

# A model of fewer rows has more numbers than they had, and could give them away.
FEWEST_ROWS_TO_LEAVE_WHOLE = 200


def usable(**projects: Any) -> QuerySet[Knowledge]:
    """What these projects own or have been given. Pass `pk=` or `pk__in=`."""
    reached = within_reach(Project.objects.filter(**projects))
    return Knowledge.objects.defer("data").filter(pk__in=reached.values("pk"))


def within_reach(projects: QuerySet[Project]) -> QuerySet[Knowledge]:
    """The rule itself, for use in a subquery: it may list one piece of knowledge many times."""
    given = Q(shares__recipient__in=projects, shares__withdrawn_at=None)
    return Knowledge.objects.filter(
        Q(project__in=projects) | given, project__deleted_at=None, source__deleted_at=None
    )


def latest(knowledge: QuerySet[Knowledge]) -> QuerySet[Knowledge]:
    """Without that which a later run of the same tunnel has replaced."""
    later = knowledge.filter(
        source=OuterRef("source"), task=OuterRef("task"), pk__gt=OuterRef("pk")
    )
    return knowledge.filter(~Exists(later))


def given_whole(project_id: int) -> set[int]:
    """The ids of the knowledge of which this project has been given the whole model."""
    standing = Share.objects.filter(recipient=project_id, withdrawn_at=None, whole=True)
    return set(standing.values_list("knowledge", flat=True))


def withdrawn(tunnel: Tunnel, sources: list[dict[str, Any]]) -> set[int]:
    """The ids of those of a result's sources that another project gave, and no longer does."""
    given = [source for source in sources if source["project"] != tunnel.project_id]
    ids, whole = {s["id"] for s in given}, {s["id"] for s in given if s.get("whole")}
    still = usable(pk=tunnel.project_id).filter(pk__in=ids).values_list("pk", flat=True)
    return ids.difference(still) | (whole and whole - given_whole(tunnel.project_id))


def keep(
    project_id: int, task: str, name: str, data: bytes, least: bytes, **fields: Any
) -> Knowledge:
    """`least` is the part of the data that is shared by default."""
    sha256 = hashlib.sha256(least).hexdigest()
    return Knowledge.objects.create(
        project_id=project_id, task=task, name=name, data=data, sha256=sha256, **fields
    )


def may_leave_whole(knowledge: Knowledge) -> bool:
    return knowledge.is_whole and knowledge.description["rows"] >= FEWEST_ROWS_TO_LEAVE_WHOLE


def check_may_leave_whole(knowledge: Knowledge) -> None:
    if not may_leave_whole(knowledge):
        raise Refusal(
            f"Only a torque model learnt from {FEWEST_ROWS_TO_LEAVE_WHOLE} boring rows or more can "
            "leave its project whole. Start a new torque run, or choose the law alone."
        )


@transaction.atomic
def share(knowledge: Knowledge, code: UUID, by: User, whole: bool = False) -> Share:
    """`code` is the recipient's, which its members can read and pass on.

    Sharing again with the other `whole` widens the share, or narrows it by a withdrawal.
    """
    recipient = Project.objects.filter(code=code, deleted_at=None).first()
    if recipient is None:
        raise Refusal("No project has this sharing code. Ask one of its members for it.")
    if recipient.pk == knowledge.project_id:
        raise Refusal("A project can use its own knowledge already. Name another project.")
    if whole:
        check_may_leave_whole(knowledge)
    standing = knowledge.shares.filter(recipient=recipient, withdrawn_at=None)
    for wider in standing.filter(whole__gt=whole):
        withdraw(wider, by)
    widened = standing.filter(whole__lt=whole).update(whole=whole)
    given, new = standing.get_or_create(
        knowledge=knowledge,
        recipient=recipient,
        defaults={"recipient_name": recipient.name, "whole": whole},
    )
    if new or widened:
        _record(given, by, "Shared {what} of {owner} with {recipient}")
    return given


@transaction.atomic
def withdraw(given: Share, by: User, when: datetime | None = None) -> None:
    """The recipient's live models that hold this knowledge are fitted again without it."""
    standing = Share.objects.filter(pk=given.pk, withdrawn_at=None)
    if standing.update(withdrawn_at=when or timezone.now()):
        _record(given, by, "Withdrew {what} of {owner} from {recipient}")
        started_from_it = LiveModel.objects.filter(
            tunnel__project=given.recipient_id,
            run__result__sources__contains=[{"id": given.knowledge_id}],
        )
        retirement.retire(started_from_it, "source")


def renew(given: Share, by: User) -> None:
    """Undo a withdrawal that came with deleting the tunnel or the project."""
    Share.objects.filter(pk=given.pk).update(withdrawn_at=None)
    _record(given, by, "Shared {what} of {owner} with {recipient} again")


def _record(given: Share, by: User, sentence: str) -> None:
    knowledge = given.knowledge
    what = f"the {knowledge.noun} “{knowledge}”{' with its whole model' * given.whole}"
    text = sentence.format(what=what, owner=knowledge.project, recipient=given.recipient_name)
    for project in (knowledge.project_id, given.recipient_id):
        audit.record(project, by, text)
