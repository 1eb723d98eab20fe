from django.db import models

from projects.models.removable import Removable


class Correction(Removable):
    """An editor's word on the rows between two places, both included. A later one comes first."""

    class Kind(models.TextChoices):
        SET_ASIDE = "set_aside", "Set the rows aside"
        KEEP = "keep", "Use the rows"
        RENUMBERED = "renumbered", "A re-base or a reset"
        BORED = "bored", "Really bored"

    class Axis(models.TextChoices):
        TIME = "time"
        CHAINAGE = "chainage"
        RING = "ring"
        ROW = "row"

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="corrections")
    kind = models.CharField(max_length=10, choices=Kind)
    axis = models.CharField(max_length=10, choices=Axis, default=Axis.TIME)
    start = models.FloatField(help_text="A time is in seconds since 1970.")
    end = models.FloatField()
    remark = models.CharField(max_length=500, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        ends = (self.tunnel.place(self.axis, end) for end in (self.start, self.end))
        return f"“{self.get_kind_display()}”, {' to '.join(dict.fromkeys(ends))}"
