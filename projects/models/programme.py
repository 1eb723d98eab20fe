from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from projects.models.projects import Machine
from projects.models.removable import Removable
from projects.models.tunnels import WEEKDAYS


class Milestone(Removable):
    """The metres from launch that are planned by the end of a working day."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="milestones")
    day = models.DateField("by the end of")
    metres = models.FloatField(
        "metres from launch", validators=[MinValueValidator(0), MaxValueValidator(200_000)]
    )
    name = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["day"]

    def __str__(self) -> str:
        return f"{self.metres:,.10g} m by {self.day:%-d %b %Y}"


class CalendarPeriod(Removable):
    """Working days, from `first` to `last`, that are not like the others."""

    class Kind(models.TextChoices):
        HOLIDAY = "holiday", "No work is planned"
        ONE_OFF = "one_off", "It will not recur"

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="calendar_periods")
    kind = models.CharField(max_length=10, choices=Kind)
    first = models.DateField("from")
    last = models.DateField("to")
    remark = models.CharField(max_length=500, blank=True)

    class Meta:
        ordering = ["first", "id"]

    def __str__(self) -> str:
        return f"“{self.get_kind_display()}”, {self.first:%-d %b %Y} to {self.last:%-d %b %Y}"


class Plan(Removable):
    """One way to bore a tunnel. Its figures are worked out whenever they are asked for."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="plans")
    name = models.CharField(max_length=200)
    length = models.FloatField(
        "length to bore (m)", validators=[MinValueValidator(1), MaxValueValidator(200_000)]
    )
    # From the launch on: a `ground_class` and its `metres`. What it does not reach is unclassed.
    profile = models.JSONField(default=list, blank=True)
    machine = models.ForeignKey(
        "projects.Machine", models.SET_NULL, null=True, blank=True, related_name="plans"
    )
    start = models.DateField("first day of boring")
    working_days = models.CharField(max_length=7, default="1234567", validators=[WEEKDAYS])
    utilisation = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0.01), MaxValueValidator(1)],
        help_text="The share of a working day's 24 hours that is spent boring, such as 0.3. "
        "If empty, the stops are those of the earlier drives.",
    )
    # The ids of this project's tunnels, and of the rates that other projects have shared with it.
    sources = models.JSONField(default=list, blank=True)
    knowledge = models.JSONField(default=list, blank=True)
    # Of the one that is the programme: its `profile` and each class's `days_per_metre`, as then.
    adopted = models.JSONField(null=True, editable=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("plan", args=[self.pk])

    @property
    def bored_by(self) -> Machine | None:
        return self.machine if self.machine and not self.machine.deleted_at else self.tunnel.machine

    @property
    def is_adopted(self) -> bool:
        return self.adopted is not None
