"""Why the machine stood. All of it is keyed by time, and so outlives any mend or new import."""

from django.db import models
from django.db.models.functions import Lower

from projects.models.removable import Removable


class Cause(Removable):
    class CountsAs(models.TextChoices):
        ROUTINE = "routine", "Part of the cycle"
        MACHINE = "machine", "The machine is not available"
        DELAY = "delay", "Another delay"
        PLANNED = "planned", "Not working time"

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="causes")
    parent = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="children",
        verbose_name="under",
    )
    name = models.CharField(max_length=100)
    counts_as = models.CharField(max_length=10, choices=CountsAs, default=CountsAs.DELAY)
    # Names one of the causes that every project starts with: see `projects.stops.causes`.
    code = models.CharField(max_length=20, blank=True, editable=False)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), "project", condition=models.Q(deleted_at=None), name="cause_once"
            )
        ]

    def __str__(self) -> str:
        return self.name


class StopEntry(Removable):
    """A cause for the time between two moments in which the machine did not bore."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="stop_entries")
    # The shift sheet that it is from, if it was not typed.
    log = models.ForeignKey("projects.Log", models.CASCADE, null=True, related_name="stop_entries")
    start = models.FloatField(help_text="In seconds since 1970.")
    end = models.FloatField(null=True, blank=True, help_text="Null: until boring goes on.")
    cause = models.ForeignKey(
        Cause,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="entries",
        help_text="Null leaves the cause as it was, and only adds the remark or splits the stop.",
    )
    remark = models.CharField(max_length=500, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["tunnel", "start"])]

    def __str__(self) -> str:
        return (
            f"“{self.cause or self.remark or 'Split'}” from {self.tunnel.place('time', self.start)}"
        )


class CauseRule(Removable):
    """The cause of a stop in which the tunnel's `state_column` has this value."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="cause_rules")
    value = models.FloatField()
    cause = models.ForeignKey(Cause, models.CASCADE, related_name="rules")

    class Meta:
        ordering = ["value", "id"]

    def __str__(self) -> str:
        return f"{self.value:.10g} is “{self.cause}”"
