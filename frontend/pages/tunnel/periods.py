"""Shifts, days and weeks, as pages ask for them and list them."""

from django import forms

from frontend.charts.progress import name_of
from projects.documents.content import Table, table
from projects.documents.report import period_columns
from projects.models import Tunnel
from projects.reports.progress import By, Period

PERIODS = ("shift", "day", "week")
_FIGURES = (
    *("metres", "planned_metres", "rings", "boring_hours", "stopped_hours", "no_data_hours"),
    *("utilisation", "energy", "cost"),
)


class PeriodForm(forms.Form):
    by = forms.ChoiceField(choices=[(by, by) for by in PERIODS], initial="day")
    count = forms.IntegerField(min_value=1, max_value=100, initial=28)
    until = forms.DateField()


def table_of(tunnel: Tunnel, periods: list[Period], by: By) -> Table:
    rows = [{**period, "name": name_of(tunnel, period, by)} for period in periods]
    figures = period_columns(*_FIGURES, currency=tunnel.project.currency)
    return table(rows, {"name": (by.capitalize(), None), **figures})
