"""Changing a tunnel's settings."""

from typing import Any

from django.db import transaction

from projects import jobs
from projects.errors import Refusal
from projects.models import Job, Project, Tunnel, User


@transaction.atomic
def add_tunnel(project: Project, **settings: Any) -> Tunnel:
    tunnel = Tunnel(project=project, **settings)
    _check(tunnel)
    tunnel.save()
    return tunnel


@transaction.atomic
def change_tunnel(tunnel: Tunnel, by: User, **settings: Any) -> Tunnel:
    """Saves these fields alone, since an import may be changing the others."""
    zone = Tunnel.objects.values_list("time_zone", flat=True).get(pk=tunnel.pk)
    for name, value in settings.items():
        setattr(tunnel, name, value)
    _check(tunnel)
    tunnel.save(update_fields=list(settings))
    if tunnel.time_zone != zone and tunnel.logs.exists():
        jobs.enqueue(tunnel, Job.Kind.REREAD, by)
    return tunnel


def _check(tunnel: Tunnel) -> None:
    if tunnel.machine and tunnel.machine.project_id != tunnel.project_id:
        raise Refusal("The machine belongs to another project.")
