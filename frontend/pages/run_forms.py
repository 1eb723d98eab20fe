"""The settings of a new run."""

from typing import Any

from django import forms

from frontend.pages.base import (
    offer,
)
from projects import sharing
from projects.models import Task, Tunnel
from projects.reports import explorer
from workers.ground import settings as ground
from workers.runs import sources
from workers.runs.start import bounds
from workers.torque import settings as torque


class RunForm(forms.Form):
    """An empty field keeps its default, so a bare button starts a default run."""

    task: str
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
    go_live = forms.BooleanField(
        label="Replace the live model when done", required=False, initial=True
    )
    seed = forms.IntegerField(required=False, **bounds("seed"))

    def __init__(self, tunnel: Tunnel, **options: Any) -> None:
        super().__init__(**options)
        self.offered = list(sharing.latest(sources.offered(tunnel, self.task)))
        offer(self, "knowledge", [(each.pk, each.name) for each in self.offered])
        if not self.offered and not self.is_bound:
            del self.fields["knowledge"], self.fields["start_from"]

    def settings(self) -> dict[str, Any]:
        chosen = {key: v for key, v in self.cleaned_data.items() if v not in (None, "", [])}
        return ({"knowledge": []} if chosen.pop("start_from", None) else {}) | chosen


class TorqueForm(RunForm):
    task = Task.TORQUE
    method = forms.ChoiceField(choices=list(torque.METHODS.items()), required=False)
    inputs = forms.MultipleChoiceField(
        required=False, help_text="With none chosen, every usable channel is taken."
    )
    batch_rows = forms.IntegerField(
        label="Rows predicted at a time",
        required=False,
        initial=torque.Settings.batch_rows,
        **bounds("batch_rows"),
    )
    test_rows = forms.IntegerField(
        label="Rows to score",
        required=False,
        help_text="If empty, the latest fifth, up to 3,000.",
        **bounds("test_rows"),
    )
    field_order = ["method", "inputs", "batch_rows", "test_rows"]

    def __init__(self, tunnel: Tunnel, **options: Any) -> None:
        super().__init__(tunnel, **options)
        offer(
            self,
            "inputs",
            [(n, tunnel.label(n)) for n in explorer.channels(tunnel) if n != "torque"],
        )


class GroundForm(RunForm):
    task = Task.GROUND
    preset = forms.ChoiceField(choices=list(ground.PRESETS.items()), required=False)
    models = forms.MultipleChoiceField(
        choices=list(ground.MODELS.items()),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none ticked, all are tried.",
    )
    trials = forms.IntegerField(label="Trials for each model", required=False, **bounds("trials"))
    label_delay = forms.IntegerField(
        label="Cycles until a face is mapped",
        required=False,
        initial=ground.Settings.label_delay,
        **bounds("label_delay"),
    )
    field_order = ["preset", "models", "trials", "label_delay"]
