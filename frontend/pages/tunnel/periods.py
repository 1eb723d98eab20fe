"""Shifts, days and weeks, as pages ask for them and list them."""

from typing import NamedTuple

from django import forms

from frontend.charts.progress import name_of
from frontend.formats import number, percent
from projects.models import Tunnel
from projects.reports.progress import By, Period

PERIODS = ("shift", "day", "week")
# Each figure's title, and its decimals.
_FIGURES = {
    "metres": ("Bored (m)", 1),
    "planned_metres": ("Plan (m)", 1),
    "rings": ("Rings begun", 0),
    "boring_hours": ("Boring (h)", 1),
    "stopped_hours": ("Stopped (h)", 1),
    "no_data_hours": ("No data (h)", 1),
    "utilisation": ("Utilisation", 0),
    "energy": ("Energy (kWh)", 0),
    "cost": ("Cost ({currency})", 0),
}


class Table(NamedTuple):
    titles: list[str]
    rows: list[tuple[str, list[str]]]


class PeriodForm(forms.Form):
    by = forms.ChoiceField(choices=[(by, by) for by in PERIODS], initial="day")
    count = forms.IntegerField(min_value=1, max_value=100, initial=28)
    until = forms.DateField()


def table_of(tunnel: Tunnel, periods: list[Period], by: By) -> Table:
    """Without the figures that none of these periods has."""
    shown = {
        key: figure
        for key, figure in _FIGURES.items()
        if any(period.get(key) is not None for period in periods)
    }
    currency = tunnel.project.currency
    titles = [title.format(currency=currency).removesuffix(" ()") for title, _ in shown.values()]
    rows = [
        (name_of(tunnel, period, by), [_cell(key, period.get(key)) for key in shown])
        for period in periods
    ]
    return Table([by.capitalize(), *titles], rows)


def _cell(key: str, value: object) -> str:
    return percent(value) if key == "utilisation" else number(value, _FIGURES[key][1])
