"""The portfolio, and a project with its machines, members and audit trail."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from frontend.pages.base import button, needed, paged, posted, show, submit, user_of
from projects import access, changes, deletion, members
from projects.models import Machine, Membership, Project, Role, Tunnel
from workers import portfolio


class ProjectForm(forms.ModelForm):
    class Meta:
        model = Project
        fields = ["name", "tariff", "currency"]


class MachineForm(forms.ModelForm):
    class Meta:
        model = Machine
        fields = [
            field.name for field in Machine._meta.fields if field.name not in ("id", "project")
        ]


class NameForm(forms.Form):
    name = forms.CharField(label="Project name", max_length=200)


class MemberForm(forms.Form):
    email = forms.EmailField(label="E-mail address", max_length=254)
    role = forms.ChoiceField(
        choices=Role.choices,
        help_text="A viewer reads. An editor also uploads and starts runs. An owner also manages "
        "members, shares knowledge and deletes.",
    )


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


def listing(request: HttpRequest) -> HttpResponse:
    user, form = user_of(request), NameForm(**posted(request))
    if project := submit(form, lambda typed: members.add_project(user, **typed)):
        return redirect(project)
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


@button
def delete(request: HttpRequest, pk: int, model: Any) -> str:
    found = access.fetch(model, user_of(request), pk, Role.OWNER)
    deletion.delete(found, user_of(request))
    messages.success(request, f"Deleted {found}. You can restore it here for 30 days.")
    return found.project.get_absolute_url() if isinstance(found, Tunnel) else reverse("projects")


@button
def restore(request: HttpRequest, pk: int, model: type[Project]) -> Project:
    return deletion.restore(model, user_of(request), pk)


@require_safe
def machines(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Project, user_of(request), pk)
    return show(request, "project/machines.html", found, "machines", machines=found.machines.all())


def add_machine(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Project, user_of(request), pk, Role.EDITOR)
    form = MachineForm(**posted(request))
    if submit(form, lambda typed: changes.add(Machine(project=found, **typed), user_of(request))):
        return redirect("machines", pk)
    lead = "Only the name is needed. Each figure you add lets Cutterhead show more."
    return show(
        request, "form.html", found, "machines", form=form, title="Add a machine", lead=lead
    )


def machine(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Machine, user_of(request), pk, Role.EDITOR)
    form = MachineForm(instance=found, **posted(request))
    if submit(form, lambda typed: changes.change(found, user_of(request), **typed)):
        return redirect("machines", found.project_id)
    return show(request, "form.html", found.project, "machines", form=form, title=found.name)


@button
def remove_machine(request: HttpRequest, pk: int) -> None:
    changes.remove(access.fetch(Machine, user_of(request), pk, Role.EDITOR), user_of(request))


def member_list(request: HttpRequest, pk: int) -> HttpResponse:
    user, form = user_of(request), MemberForm(**posted(request))
    found = access.fetch(Project, user, pk, needed(request, Role.OWNER))
    if member := submit(form, lambda typed: members.set_role(found, **typed, by=user)):
        messages.success(request, f"{member.user} is now {member.role} of this project.")
        return redirect("members", pk)
    return show(
        request,
        "project/members.html",
        found,
        "members",
        form=form,
        members=found.memberships.select_related("user"),
        no_mail="console" in settings.EMAIL_BACKEND,
    )


@button
def remove_member(request: HttpRequest, pk: int) -> str | None:
    user = user_of(request)
    members.remove_member(member := access.fetch(Membership, user, pk), user)
    return reverse("projects") if member.user == user else None


@button
def alert_mail(request: HttpRequest, pk: int) -> None:
    user = user_of(request)
    members.set_alert_mail(access.fetch(Project, user, pk), user, request.POST.get("wanted") == "1")


@require_safe
def activity(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Project, user_of(request), pk)
    return show(
        request, "project/activity.html", found, "activity", page=paged(request, found.events.all())
    )
