"""What pages share: the signed-in user, the frame of a tunnel or project, forms and buttons."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from frontend.pages import navigation
from projects.accounts import access
from projects.errors import Refusal
from projects.models import Project, Role, Tunnel, User

_NO_LONGER_OFFERED = "That is not among the choices, and may have been removed. Choose again."


def user_of(request: HttpRequest) -> User:
    return cast(User, request.user)


def tunnel_of(request: HttpRequest, pk: int, role: Role = Role.VIEWER) -> Tunnel:
    tunnels = Tunnel.objects.select_related("project", "machine", "summary")
    return access.fetch(tunnels, user_of(request), pk, role)


def show(
    request: HttpRequest,
    template: str | list[str],
    place: Tunnel | Project,
    tab: str,
    **context: Any,
) -> HttpResponse:
    """A page under the heading of a tunnel or a project. `tab` is the route of its view."""
    tunnel = place if isinstance(place, Tunnel) else None
    project = place.project if isinstance(place, Tunnel) else place
    membership = project.memberships.get(user=user_of(request))
    frame = {
        "place": place,
        "tunnel": tunnel,
        "project": project,
        "questions": navigation.TUNNEL_VIEWS,
        "tabs": navigation.PROJECT_VIEWS,
        "tab": tab,
        "section": navigation.TITLES[tab],
        "membership": membership,
        "may_edit": membership.role != Role.VIEWER,
        "owns": membership.role == Role.OWNER,
    }
    return render(request, template, frame | context)


def posted(request: HttpRequest) -> dict[str, Any]:
    """The arguments that bind a form, if it was sent."""
    return {"data": request.POST, "files": request.FILES} if request.method == "POST" else {}


def one_of(request: HttpRequest, name: str) -> dict[str, Any]:
    """The arguments for one of a page's several forms. Its button has its name."""
    return {"prefix": name, **(posted(request) if name in request.POST else {})}


def needed(request: HttpRequest, to_change: Role = Role.EDITOR) -> Role:
    """For a page that all members may read, with a form that only some may send."""
    return to_change if request.method == "POST" else Role.VIEWER


def submit[T](form: forms.BaseForm, act: Callable[[dict[str, Any]], T]) -> T | None:
    """Act on a valid form. A refusal is shown on the form, with all that was typed."""
    for field in form.fields.values():
        field.error_messages["invalid_choice"] = _NO_LONGER_OFFERED
    if form.is_valid():
        try:
            return act(form.cleaned_data)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    return None


def button(view: Callable[..., Any]) -> Callable[..., HttpResponse]:
    """A POST that leads to the object or address it returns, or else back to where it came from."""

    @require_POST
    @wraps(view)
    def pressed(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            if onward := view(request, **arguments):
                return redirect(onward)
        except Refusal as refusal:
            messages.error(request, str(refusal))
        back = request.headers.get("Referer", "")
        return redirect(
            back if url_has_allowed_host_and_scheme(back, request.get_host()) else "home"
        )

    return pressed


def asked(request: HttpRequest, form: type[forms.Form]) -> dict[str, Any]:
    """The query parameters, with a field's `initial` in place of one that is missing or unsound."""
    checked = form(request.GET)
    checked.is_valid()
    sound = {name: v for name, v in checked.cleaned_data.items() if v not in (None, "", [])}
    return {name: field.initial for name, field in checked.fields.items()} | sound


def offer(form: forms.BaseForm, name: str, options: Any) -> None:
    """Give a field its choices: a queryset, or pairs of value and label."""
    setattr(form.fields[name], "queryset" if isinstance(options, QuerySet) else "choices", options)


def paged(request: HttpRequest, records: Any, size: int = 50) -> Page:
    return Paginator(records, size).get_page(request.GET.get("page"))


class DayInput(forms.DateInput):
    input_type = "date"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%d")
