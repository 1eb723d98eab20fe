from django.db import models

from projects.models.removable import Removable


class Threshold(Removable):
    """Limits on any stored column, in its channel's unit."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="thresholds")
    column = models.CharField(max_length=200)
    above = models.FloatField(null=True, blank=True)
    below = models.FloatField(null=True, blank=True)
    while_boring = models.BooleanField("only while boring", default=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        limits = (("above", self.above), ("below", self.below))
        sides = [f"{side} {limit:,.10g}" for side, limit in limits if limit is not None]
        return f"{self.column} {' or '.join(sides)}"


class Alert(models.Model):
    """One episode. It ends when its cause has gone, and is open until someone acknowledges it."""

    class Kind(models.TextChoices):
        NEAR_LIMIT = "near_limit", "Torque near the limit"
        FORECAST = "forecast", "Torque may pass the limit"
        DEPARTURE = "departure", "Torque far from expected"
        GROUND = "ground", "Change of ground ahead"
        THRESHOLD = "threshold", "Threshold passed"
        SILENCE = "silence", "Feed gone silent"

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="alerts")
    kind = models.CharField(max_length=12, choices=Kind)
    # Tells apart the causes of one kind, such as two thresholds.
    cause = models.CharField(max_length=100, blank=True)
    message = models.TextField()
    opened_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.CharField(max_length=254, blank=True)
    note = models.TextField(blank=True, max_length=2000)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["tunnel", "kind", "cause"],
                condition=models.Q(ended_at=None),
                name="one_alert_per_episode",
            )
        ]

    def __str__(self) -> str:
        return self.get_kind_display()
