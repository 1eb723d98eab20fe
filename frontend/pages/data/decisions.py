"""A log's decisions beside its mapping: in words, and as a form that changes them."""

from typing import Any

from django import forms

from frontend.pages.base import offer
from projects.logs.uploads import Answers
from projects.models import Log
from projects.models.tunnels import validate_time_zone

LABELS = {
    "sheet": "Sheet",
    "date_order": "Dates",
    "decimal": "Decimal mark",
    "time_zone": "Time zone",
    "daylight_saving": "Daylight saving",
    "first_half": "Clock",
    "tags": "Shape",
    "empty_cells": "Empty cells",
}
WORDS = {
    "date_order": {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"},
    "decimal": {".": "Point", ",": "Comma"},
    "daylight_saving": {"True": "The clock follows it", "False": "The clock keeps standard time"},
    "first_half": {
        "24": "As written",
        "am": "12 hours with no AM or PM, starting before noon",
        "pm": "12 hours with no AM or PM, starting after noon",
    },
    "tags": {"True": "Each tag as a column", "False": "Each line as a row"},
    "empty_cells": {
        "none": "Stay empty",
        "all": "Take the last value",
        "ring": "Take the last ring and class only",
    },
}
_TRUTHS = ("daylight_saving", "tags", "day_first", "merge")


def settled(log: Log, decisions: dict[str, Any], answers: Answers) -> dict[str, str]:
    """The value of each decision that the log has, as the form spells it."""
    found = {name: decisions[name] for name in LABELS if name in decisions}
    if decisions.get("wall_clock", not decisions):
        clock = {key: answers.get(key, usual) for key, usual in log.tunnel.clock.items()}
        found |= clock | {"first_half": found.get("first_half", "24")}
    if not decisions:
        # A feed has answers alone, as has a file that version 0.1.0 imported.
        found |= {name: answers[name] for name in ("sheet", "decimal") if name in answers}
        found |= {"date_order": _order(answers)} if "day_first" in answers else {}
    if log.kind == Log.Kind.FEED:
        found = {name: v for name, v in found.items() if name not in ("first_half", "empty_cells")}
    elif "tags" in decisions or "tags" in answers:
        found["tags"] = "tags" in decisions
    return {name: str(found[name]) for name in LABELS if name in found}


def in_words(log: Log) -> list[tuple[str, str]]:
    found = settled(log, log.decisions, log.answers)
    return [(LABELS[name], WORDS.get(name, {}).get(value, value)) for name, value in found.items()]


def _order(answers: Answers) -> str:
    return "ymd" if answers.get("year_first") else "dmy" if answers["day_first"] else "mdy"


class AnswersForm(forms.Form):
    """What is left empty stays as it is read."""

    sheet = forms.CharField(required=False, strip=False, max_length=200)
    time_zone = forms.CharField(required=False, max_length=64, validators=[validate_time_zone])

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        choices = {name: {"True": "", "False": ""} for name in _TRUTHS} | WORDS
        for name, words in choices.items():
            self.fields[name] = forms.ChoiceField(
                choices=[("", ""), *words.items()], required=False
            )

    def answers(self) -> Answers:
        """Those that are sound."""
        self.is_valid()
        said = {name: value for name, value in self.cleaned_data.items() if value}
        if order := said.pop("date_order", None):
            said |= {"day_first": str(order == "dmy"), "year_first": order == "ymd"}
        return {name: v == "True" if name in _TRUTHS else v for name, v in said.items()}


def form_for(now: dict[str, str], sheets: list[str], answers: Answers, asked: str) -> forms.Form:
    """A field for each decision, with the `answers` so far. The one being `asked` is left out."""
    initial = {name: str(value) for name, value in answers.items()}
    if "year_first" in answers:
        initial["date_order"] = _order(answers)
    form = AnswersForm(initial=initial)
    form.fields["sheet"] = forms.ChoiceField(required=False)
    words = WORDS | {"sheet": {name: name for name in sheets}}
    for name, field in list(form.fields.items()):
        if name == asked or (name not in now and name not in initial):
            del form.fields[name]
        elif name not in now:
            field.widget = forms.HiddenInput()
        elif name == "time_zone":
            field.label, field.widget.attrs["placeholder"] = LABELS[name], now[name]
        else:
            field.label, current = LABELS[name], words[name].get(now[name], now[name])
            same = [] if name in initial else [("", current)]
            others = [
                pair for pair in words[name].items() if name in initial or pair[0] != now[name]
            ]
            offer(form, name, same + others)
    form.order_fields(list(LABELS))
    return form


def overruled(now: dict[str, str], answers: Answers) -> str | None:
    """Says so where the file's own cells prove an answer wrong."""
    order, mark = now.get("date_order"), now.get("decimal")
    if order and answers.get("day_first", order == "dmy") != (order == "dmy"):
        return f"The file's own dates show their order: {WORDS['date_order'][order].lower()}."
    if mark and answers.get("decimal", mark) != mark:
        return f"The file's own numbers show a decimal {WORDS['decimal'][mark].lower()}."
    return None
