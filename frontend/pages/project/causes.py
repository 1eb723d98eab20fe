"""A project's tree of the causes of stops."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from frontend.pages.base import needed, offer, posted, show, submit, user_of
from projects import changes, deletion
from projects.accounts import access
from projects.models import Cause, Project, Role
from projects.stops.causes import AUTOMATIC, Tree


class CauseForm(forms.Form):
    name = forms.CharField(max_length=100)
    parent = forms.ModelChoiceField(
        Cause.objects.none(), label="Under", required=False, empty_label="None: it is a main cause"
    )
    counts_as = forms.ChoiceField(choices=Cause.CountsAs.choices, initial=Cause.CountsAs.DELAY)

    def __init__(self, project: Project, **options: Any) -> None:
        super().__init__(**options)
        offer(self, "parent", project.causes.filter(parent=None))


def listing(request: HttpRequest, pk: int) -> HttpResponse:
    user = user_of(request)
    project = access.fetch(Project, user, pk, needed(request))
    form = CauseForm(project, **posted(request))
    if submit(form, lambda typed: changes.add(Cause(project=project, **typed), user)):
        return redirect("causes", pk)
    return show(
        request,
        "project/causes.html",
        project,
        "causes",
        causes=Tree(pk).in_order(),
        automatic=AUTOMATIC,
        form=form,
        deleted=deletion.deleted(Cause, user).filter(project=project),
    )


def change(request: HttpRequest, pk: int) -> HttpResponse:
    cause = access.fetch(Cause, user_of(request), pk, Role.EDITOR)
    initial = {"name": cause.name, "parent": cause.parent_id, "counts_as": cause.counts_as}
    form = CauseForm(cause.project, initial=initial, **posted(request))
    if submit(form, lambda typed: changes.change(cause, user_of(request), **typed)):
        return redirect("causes", cause.project_id)
    return show(request, "form.html", cause.project, "causes", form=form, title=cause.name)
