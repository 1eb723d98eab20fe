"""The settings of a new run."""

from typing import Any

from django import forms

from frontend.pages.base import offer
from projects import sharing
from projects.models import Tunnel
from projects.reports import explorer
from workers.ml.settings import Setting
from workers.runs import sources
from workers.runs.registry import TASKS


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
    go_live = forms.BooleanField(
        label="Replace the live model when done", required=False, initial=True
    )

    def __init__(self, tunnel: Tunnel, task: str, **options: Any) -> None:
        super().__init__(**options)
        self.offered = list(sharing.latest(sources.offered(tunnel, task)))
        offer(self, "knowledge", [(each.pk, each.name) for each in self.offered])
        if not self.offered and not self.is_bound:
            del self.fields["knowledge"], self.fields["start_from"]
        self.declared = TASKS[task].settings
        own = {name: _field(setting, tunnel) for name, setting in self.declared.items()}
        self.fields = own | self.fields

    def settings(self) -> dict[str, Any]:
        """Only those that differ from their defaults, as one form may start either of two tasks."""
        defaults = {name: setting.default for name, setting in self.declared.items()}
        chosen = {
            name: value
            for name, value in self.cleaned_data.items()
            if value not in (None, "", [], defaults.get(name))
        }
        return ({"knowledge": []} if chosen.pop("start_from", None) else {}) | chosen


def _field(setting: Setting, tunnel: Tunnel) -> forms.Field:
    options = {
        "label": setting.label,
        "help_text": setting.help,
        "initial": setting.default,
        "required": False,
    }
    if setting.of_columns:
        names = [name for name in explorer.channels(tunnel) if name != "torque"]
        return forms.MultipleChoiceField(choices=[(n, tunnel.label(n)) for n in names], **options)
    if setting.choices:
        options["choices"] = list(setting.choices.items())
        if setting.many:
            return forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, **options)
        return forms.ChoiceField(**options)
    if setting.type is bool:
        # An unticked box is not sent, and could not be told from the bare button.
        yes_or_no = forms.Select(choices=[(True, "Yes"), (False, "No")])
        return forms.NullBooleanField(widget=yes_or_no, **options)
    if setting.bounds:
        options["min_value"], options["max_value"] = setting.bounds
    return {int: forms.IntegerField, float: forms.FloatField, str: forms.CharField}[setting.type](
        **options
    )
