"""The portfolio, and each project with its settings and audit trail."""

from collections import Counter

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from frontend.pages.base import DayInput, asked, paged, posted, show, submit, user_of
from projects import changes, deletion
from projects.accounts import access, members
from projects.models import Project, Role, Tunnel
from projects.reports import portfolio, time_use


class ProjectForm(forms.ModelForm):
    class Meta:
        model = Project
        fields = ["name", "tariff", "currency"]


class NameForm(forms.Form):
    name = forms.CharField(label="Project name", max_length=200)


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    lines = portfolio.lines(user)
    context = {
        "lines": lines,
        "alerting": sum(bool(line["open_alerts"]) for line in lines),
        "behind": sum((line["standing"]["days_ahead"] or 0) <= -0.5 for line in lines),
        "projects": access.visible(Project.objects.all(), user),
        "form": NameForm(),
    }
    return render(request, "portfolio.html", context)


class DaysForm(forms.Form):
    first = forms.DateField(label="From", required=False, widget=DayInput)
    last = forms.DateField(label="To", required=False, widget=DayInput)


@require_safe
def time(request: HttpRequest) -> HttpResponse:
    days = asked(request, DaysForm)
    rows = portfolio.time_use(user_of(request), **days)
    lost = sum((Counter(row["hours_by_cause"]) for row in rows), Counter[str]())
    working, boring = (
        sum(row[key] or 0 for row in rows) for key in ("working_hours", "boring_hours")
    )
    context = {
        "rows": rows,
        "form": DaysForm(initial=days),
        "query": urlencode({name: day for name, day in days.items() if day}),
        "utilisation": boring / working if working else None,
        "lost": lost.most_common(),
        "definitions": time_use.DEFINITIONS,
    }
    return render(request, "portfolio_time.html", context)


def listing(request: HttpRequest) -> HttpResponse:
    user, form = user_of(request), NameForm(**posted(request))
    if project := submit(form, lambda typed: members.add_project(user, **typed)):
        return redirect("add-tunnel", project.pk)
    mine = access.visible(user.memberships.select_related("project"), user).order_by(
        "project__name"
    )
    context = {"memberships": mine, "form": form, "deleted": deletion.deleted(Project, user)}
    return render(request, "projects.html", context)


@require_safe
def project(request: HttpRequest, pk: int) -> HttpResponse:
    user = user_of(request)
    found = access.fetch(Project, user, pk)
    deleted = deletion.deleted(Tunnel, user).filter(project=found)
    return show(
        request,
        "project/tunnels.html",
        found,
        "project",
        lines=portfolio.lines(user, pk),
        deleted=deleted,
    )


def project_settings(request: HttpRequest, pk: int) -> HttpResponse:
    user = user_of(request)
    found = access.fetch(Project, user, pk, Role.OWNER)
    form = ProjectForm(instance=Project.objects.get(pk=pk), **posted(request))
    if submit(form, lambda typed: changes.change(found, user, **typed)):
        return redirect(found)
    return show(
        request, "settings.html", found, "project-settings", form=form, delete="delete-project"
    )


@require_safe
def activity(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Project, user_of(request), pk)
    return show(
        request, "project/activity.html", found, "activity", page=paged(request, found.events.all())
    )
