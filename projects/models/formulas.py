from django.db import models

from projects.models.removable import Removable


class Formula(Removable):
    """A column that is worked out from others whenever it is read."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="formulas")
    name = models.CharField(max_length=100)
    expression = models.CharField(max_length=500, help_text="Such as [flow_out] - [flow_in].")
    unit = models.CharField(
        max_length=30, blank=True, help_text="If empty, it follows from the columns' units."
    )

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name
