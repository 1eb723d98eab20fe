from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from projects.models.removable import Removable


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
