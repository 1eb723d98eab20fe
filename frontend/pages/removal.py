"""The buttons that remove a record of any kind, and that restore it."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest
from django.urls import reverse

from frontend.pages.base import button, user_of
from projects import deletion
from projects.accounts import access
from projects.models import Log, Project, Tunnel


@button
def remove(request: HttpRequest, pk: int, model: Any) -> str | None:
    found = access.fetch(model, user_of(request), pk, deletion.ROLES[model])
    deletion.delete(found, user_of(request))
    verb = {Log: "Removing", Tunnel: "Deleted", Project: "Deleted"}.get(model, "Removed")
    messages.success(request, f"{verb} {found}. You can restore it here for 30 days.")
    # These are removed from their own pages, so the way back is to the list.
    match found:
        case Log():
            return reverse("logs", args=[found.tunnel_id])
        case Tunnel():
            return found.project.get_absolute_url()
        case Project():
            return reverse("projects")
    return None


@button
def restore(request: HttpRequest, pk: int, model: Any) -> Project | Tunnel | None:
    deletion.restore(found := deletion.find(model, user_of(request), pk), user_of(request))
    return found if isinstance(found, Project | Tunnel) else None
