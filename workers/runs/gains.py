"""How much each w0 would have helped at the start of each tunnel."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from projects import jobs, sharing
from projects.accounts import access
from projects.errors import Refusal
from projects.logs.store import POSITION
from projects.models import Gain, Job, Project, Role, Task, Tunnel, User
from projects.progress import Progress
from workers.runs import sources
from workers.runs.reading import first_rows

_FIRST_ROWS = 5_000


@transaction.atomic
def start(by: User) -> list[Job]:
    """A job for each tunnel that the user may edit, unless one is waiting already."""
    waiting = Job.objects.filter(tunnel=OuterRef("pk"), kind=Job.Kind.GAINS, status__in=Job.OPEN)
    tunnels = Tunnel.objects.filter(~Exists(waiting), columns__contains=["torque"])
    return [
        jobs.enqueue(tunnel, Job.Kind.GAINS, by)
        for tunnel in access.visible(tunnels, by, Role.EDITOR)
        if sources.offered(tunnel, Task.TORQUE).exists()
    ]


def measure(job: Job, progress: Progress) -> str:
    from workers.torque.transfer.gain import points, share_saved

    tunnel = job.require_tunnel()
    if not tunnel.row_count:
        raise Refusal(f"{tunnel} has no rows.")
    rows = first_rows(tunnel, tunnel.columns, _FIRST_ROWS)
    del rows[POSITION]
    offered = list(sharing.latest(sources.offered(tunnel, Task.TORQUE)))
    found = []
    for done, knowledge in enumerate(offered):
        progress(done / len(offered), f"Trying {knowledge}")
        found.append(gain := Gain(knowledge=knowledge, tunnel=tunnel))
        if point := points(rows, tunnel.kinds, sources.given(tunnel, [knowledge])[0])[0]:
            gain.gain = share_saved(point["without"], point["with"])
            gain.saved = point["without"] - point["with"]
    tunnel.gains.all().delete()
    Gain.objects.bulk_create(found)
    return f"Sources tried: {len(found)}."


def measured(user: User) -> QuerySet[Gain]:
    """Those whose source the target's project may still use."""
    target = Project.objects.filter(pk=OuterRef(OuterRef("tunnel__project")))
    reached = sharing.within_reach(target).filter(pk=OuterRef("knowledge"))
    allowed = Gain.objects.filter(Exists(reached))
    related = access.visible(allowed, user).select_related("knowledge__project", "tunnel__project")
    return related.defer("knowledge__data")
