"""What a project's tunnels have learnt, and who else may use it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frontend.pages.base import button, needed, offer, posted, show, submit, user_of
from projects import deletion, sharing
from projects.accounts import access
from projects.errors import Refusal
from projects.models import Knowledge, Project, Role, Share, Task
from workers.runs import sources

REVEALS = {
    "law": (
        "It shows by how many per cent torque moves with thrust, advance speed and rpm, your "
        "machine's diameter, and the log's rate and length. It saves little."
    ),
    "whole": (
        "It also shows your sensors' names, their usual levels and ranges and how they move "
        "together, your usual torque, and how it responds. It saves most on the same machine."
    ),
}


class ImportForm(forms.Form):
    file = forms.FileField(label="File from another installation", max_length=255)
    task = forms.ChoiceField(
        label="It holds",
        choices=[(Task.TORQUE, "A torque w0"), (Task.GROUND, "A ground classifier")],
    )


class ShareForm(forms.Form):
    project = forms.ModelChoiceField(
        Project.objects.none(), label="One of your projects", required=False
    )
    code = forms.UUIDField(
        label="Or another project's sharing code",
        required=False,
        help_text="Its members find this on their Knowledge page.",
        error_messages={"invalid": "That is not a sharing code. Paste all 36 characters of it."},
    )
    whole = forms.ChoiceField(
        label="What to share",
        required=False,
        initial="",
        choices=[
            ("", f"The law alone. {REVEALS['law']}"),
            ("yes", f"The whole model. {REVEALS['whole']}"),
        ],
        widget=forms.RadioSelect,
    )


def listing(request: HttpRequest, pk: int) -> HttpResponse:
    user, form = user_of(request), ImportForm(**posted(request))
    project = access.fetch(Project, user, pk, needed(request))
    if submit(form, lambda sent: sources.import_file(project, **sent, by=user)):
        return redirect("knowledge", pk)
    usable = sharing.usable(pk=pk).select_related("project")
    ever_shared = Share.objects.filter(knowledge__project=project).values("knowledge")
    own = project.knowledge.filter(
        Q(pk__in=sharing.latest(usable).values("pk")) | Q(pk__in=ever_shared)
    )
    lost = project.received.exclude(knowledge__in=usable.values("pk"))
    return show(
        request,
        "project/knowledge.html",
        project,
        "knowledge",
        own=own.defer("data").select_related("source").prefetch_related("shares"),
        received=usable.exclude(project=project),
        given_whole=sharing.given_whole(pk),
        withdrawn=lost.select_related("knowledge").defer("knowledge__data"),
        deleted=deletion.deleted(Knowledge, user).filter(project=project).defer("data"),
        form=form,
        reveals=REVEALS,
        fewest_rows=sharing.FEWEST_ROWS_TO_LEAVE_WHOLE,
    )


def share(request: HttpRequest, pk: int) -> HttpResponse:
    user, form = user_of(request), ShareForm(**posted(request))
    knowledge = access.fetch(Knowledge.objects.defer("data"), user, pk, Role.OWNER)
    offer(form, "project", access.visible(Project.objects.exclude(pk=knowledge.project_id), user))

    if not sharing.may_leave_whole(knowledge):
        del form.fields["whole"]

    def give(named: dict[str, Any]) -> Share:
        if bool(named["project"]) == bool(named["code"]):
            raise Refusal("Choose a project or give a code, but not both.")
        code = named["code"] or named["project"].code
        return sharing.share(knowledge, code, user, bool(named.get("whole")))

    if given := submit(form, give):
        messages.success(request, f"{given.recipient} can now start from “{knowledge}”.")
        return redirect("knowledge", knowledge.project_id)
    lead = (
        "The other project will see its name and your project's, and can start runs from it. It "
        "holds none of your rows. You can withdraw it at any time."
    )
    if knowledge.task == Knowledge.RATES:
        lead = (
            "The other project will see its name and your project's, the machine's diameter and, "
            "for each class, the number of rings, their usual loads and the rate of advance. It "
            "holds no row, ring, place or date. You can withdraw it at any time."
        )
    title = f"Share the {knowledge.noun} “{knowledge}”"
    return show(
        request,
        "form.html",
        knowledge.project,
        "knowledge",
        form=form,
        title=title,
        lead=lead,
        action="Share",
    )


@button
def withdraw(request: HttpRequest, pk: int) -> None:
    sharing.withdraw(access.fetch(Share, user_of(request), pk, Role.OWNER), user_of(request))
