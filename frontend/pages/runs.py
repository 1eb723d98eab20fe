"""Starting runs, and what they found."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from frontend.pages.base import (
    asked,
    button,
    needed,
    offer,
    paged,
    posted,
    show,
    submit,
    tunnel_of,
    user_of,
)
from projects import access, sharing
from projects.errors import Refusal
from projects.ground import Ground
from projects.models import Job, Role, Run, Task, Tunnel
from workers import explorer
from workers.ground import settings as ground
from workers.runs import findings, live, predictions, results, sources
from workers.runs.start import start_run
from workers.torque import settings as torque

QUANTITIES = {"torque": "Torque", "power": "Power", "energy_per_metre": "Energy per metre"}
RULES = {
    "fused": "With mapping",
    "machine": "Machine data alone",
    "last_mapped": "Last mapped class",
    "commonest": "Commonest class",
}


class RunForm(forms.Form):
    """An empty field keeps its default, so a bare button starts a default run."""

    start_from = forms.ChoiceField(
        required=False,
        choices=[
            ("", "What suits this tunnel best"),
            ("ticked", "Only the sources ticked below, if any"),
        ],
    )
    knowledge = forms.TypedMultipleChoiceField(
        label="Sources", coerce=int, required=False, widget=forms.CheckboxSelectMultiple
    )
    go_live = forms.BooleanField(label="Replace the live model when done", required=False)
    seed = forms.IntegerField(required=False, min_value=0, max_value=2**30 - 1)

    def __init__(self, tunnel: Tunnel, task: str, **options: Any) -> None:
        super().__init__(**options)
        self.offered = list(sharing.latest(sources.offered(tunnel, task)))
        offer(self, "knowledge", [(each.pk, each.name) for each in self.offered])
        if not self.offered and not self.is_bound:
            del self.fields["knowledge"], self.fields["start_from"]

    def settings(self) -> dict[str, Any]:
        chosen = {key: v for key, v in self.cleaned_data.items() if v not in (None, "", [])}
        return ({"knowledge": []} if chosen.pop("start_from", None) else {}) | chosen


class TorqueForm(RunForm):
    method = forms.ChoiceField(choices=list(torque.METHODS.items()), required=False)
    inputs = forms.MultipleChoiceField(
        required=False, help_text="With none chosen, every usable channel is taken."
    )
    batch_rows = forms.IntegerField(
        label="Rows predicted at a time", required=False, min_value=1, max_value=100, initial=10
    )
    test_rows = forms.IntegerField(
        label="Rows to score",
        required=False,
        min_value=1,
        max_value=50_000,
        help_text="If empty, the latest fifth, up to 3,000.",
    )
    field_order = ["method", "inputs", "batch_rows", "test_rows"]

    def __init__(self, tunnel: Tunnel, task: str, **options: Any) -> None:
        super().__init__(tunnel, task, **options)
        offer(
            self,
            "inputs",
            [(n, tunnel.label(n)) for n in explorer.channels(tunnel) if n != "torque"],
        )


class GroundForm(RunForm):
    preset = forms.ChoiceField(choices=list(ground.PRESETS.items()), required=False)
    models = forms.MultipleChoiceField(
        choices=list(ground.MODELS.items()),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none ticked, all are tried.",
    )
    trials = forms.IntegerField(
        label="Trials for each model", required=False, min_value=1, max_value=500
    )
    label_delay = forms.IntegerField(
        label="Cycles until a face is mapped",
        required=False,
        min_value=1,
        max_value=1000,
        initial=30,
    )
    field_order = ["preset", "models", "trials", "label_delay"]


class PlaceForm(forms.Form):
    place = forms.FloatField()


def task_page(request: HttpRequest, pk: int, task: str) -> HttpResponse:
    tunnel = tunnel_of(request, pk, needed(request))
    form = (TorqueForm if task == Task.TORQUE else GroundForm)(tunnel, task, **posted(request))
    asked_for = Task.TORQUE_STUDY if task == Task.TORQUE and "study" in request.POST else task
    if run := submit(
        form, lambda _: start_run(tunnel, asked_for, user_of(request), **form.settings())
    ):
        return redirect(run)
    runs = tunnel.runs.filter(task__startswith=task).select_related("job", "result")
    blobs = [f"result__{name}" for name in ("series", "fitted", "state", "report")]
    live_run = tunnel.live_models.filter(task=task).values_list("run", flat=True).first()
    context: dict[str, Any] = {
        "form": form,
        "page": paged(request, runs.defer(*blobs), 10),
        "live_run": live_run,
    }
    if task == Task.GROUND:
        context |= {
            "ground": Ground(tunnel),
            "ahead": live_run and predictions.ground_ahead_if_any(tunnel),
        }
        context["axis"] = findings.axis_of(tunnel)
    elif live_run:
        context |= {"error": predictions.running_error(tunnel), "quantities": QUANTITIES}
    return show(request, f"tunnel/{task}.html", tunnel, task, **context)


@require_safe
def run(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Run.objects.select_related("job", "tunnel__project"), user_of(request), pk)
    result, tunnel = results.of(found), found.tunnel
    context: dict[str, Any] = {"run": found, "result": result, "job": found.job}
    if result:
        gone = sharing.withdrawn(tunnel, [source["id"] for source in result.sources])
        context |= {
            "report": result.report,
            "sources": {
                n: each | {"withdrawn": each["id"] in gone} for n, each in enumerate(result.sources)
            },
            "is_live": found.live_models.exists(),
            "job": tunnel.jobs.filter(
                kind=Job.Kind.GO_LIVE, status__in=Job.OPEN, arguments__run=pk
            ).first(),
            "axis": findings.axis_of(tunnel),
            "models": ground.MODELS,
            "rules": RULES,
            "baselines": list(RULES)[2:],
        }
    template = f"runs/{found.task}.html" if result else "runs/run.html"
    return show(request, template, tunnel, found.task.removesuffix("_study"), **context)


@require_safe
def explanation(request: HttpRequest, pk: int) -> HttpResponse:
    found = access.fetch(Run, user_of(request), pk)
    try:
        sentences = findings.explanation(found, place=asked(request, PlaceForm)["place"])
    except Refusal as refusal:
        sentences = [str(refusal)]
    return render(request, "parts/sentences.html", {"sentences": sentences})


@button
def go_live(request: HttpRequest, pk: int) -> Run:
    user = user_of(request)
    live.request_live(found := access.fetch(Run, user, pk, Role.EDITOR), user)
    return found
