"""A project's machines."""

from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from frontend.pages.base import posted, show, submit, user_of
from projects import changes, deletion
from projects.accounts import access
from projects.models import Machine, Project, Role


class MachineForm(forms.ModelForm):
    class Meta:
        model = Machine
        fields = [f.name for f in Machine._meta.fields if f.editable and f.name != "project"]


@require_safe
def listing(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Project, user_of(request), pk)
    deleted = deletion.deleted(Machine, user_of(request)).filter(project=found)
    machines = found.machines.all()
    return show(
        request, "project/machines.html", found, "machines", machines=machines, deleted=deleted
    )


def add(request: HttpRequest, pk: int) -> HttpResponse:
    user = user_of(request)
    found = access.fetch(Project, user, pk, Role.EDITOR)
    form = MachineForm(**posted(request))
    if without := found.tunnels.filter(machine=None, deleted_at=None):
        form.fields["tunnels"] = forms.ModelMultipleChoiceField(
            without,
            label="It bores",
            required=False,
            widget=forms.CheckboxSelectMultiple,
            initial=without if len(without) == 1 else [request.GET.get("tunnel")],
        )
        form.order_fields(["name", "tunnels"])

    @transaction.atomic
    def save(typed: dict[str, Any]) -> Machine:
        tunnels = typed.pop("tunnels", [])
        machine = changes.add(Machine(project=found, **typed), user)
        for tunnel in tunnels:
            changes.change(tunnel, user, machine=machine)
        return machine

    if submit(form, save):
        return redirect("machines", pk)
    lead = "Only the name is needed. Each figure you add lets Cutterhead show more."
    return show(
        request, "form.html", found, "machines", form=form, title="Add a machine", lead=lead
    )


def change(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Machine, user_of(request), pk, Role.EDITOR)
    form = MachineForm(instance=found, **posted(request))
    if submit(form, lambda typed: changes.change(found, user_of(request), **typed)):
        return redirect("machines", found.project_id)
    return show(request, "form.html", found.project, "machines", form=form, title=found.name)
