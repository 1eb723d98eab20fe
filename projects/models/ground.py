from datetime import datetime

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from projects.models.removable import Removable


class GroundInterval(Removable):
    """A ground class between two places on the drive, spelt as its author wrote it."""

    class Source(models.TextChoices):
        MAPPED = "mapped", "Mapped at the face"
        DESIGN = "design", "Design profile"

    class Axis(models.TextChoices):
        CHAINAGE = "chainage"
        RING = "ring"
        TIME = "time"

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="ground")
    log = models.ForeignKey("projects.Log", models.CASCADE, null=True, related_name="intervals")
    source = models.CharField(max_length=10, choices=Source, default=Source.MAPPED)
    axis = models.CharField(max_length=10, choices=Axis, default=Axis.CHAINAGE)
    start = models.FloatField()
    end = models.FloatField()
    spelling = models.CharField(max_length=100)
    from_first_bore = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(start__lte=models.F("end")), name="interval_runs_forward"
            )
        ]

    def __str__(self) -> str:
        return f"{self.spelling} from {self.axis} {self.start:.10g} to {self.end:.10g}"

    @property
    def added_at(self) -> datetime:
        """A file's intervals are made anew whenever it is read again."""
        return (self.log or self).created_at


class LabelsStamp(models.Model):
    """A trigger renews it whenever a tunnel's intervals change, so that they can be cached."""

    tunnel = models.OneToOneField(
        "projects.Tunnel", models.CASCADE, primary_key=True, related_name="+"
    )
    stamp = models.UUIDField()

    def __str__(self) -> str:
        return str(self.stamp)


class GroundEvent(Removable):
    """Something that the ground did between two chainages."""

    class Kind(models.TextChoices):
        COLLAPSE = "collapse"
        INFLOW = "inflow", "Water inflow"
        SQUEEZING = "squeezing"
        ROCKBURST = "rockburst"
        SETTLEMENT = "settlement"
        OTHER = "other", "Other event"

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="ground_events")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.COLLAPSE)
    start = models.FloatField(help_text="A chainage, in m.")
    end = models.FloatField()
    remark = models.CharField(max_length=500, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["start", "id"]

    def __str__(self) -> str:
        return f"“{self.get_kind_display()}”, chainage {self.start:.10g} to {self.end:.10g}"


class ContractRate(Removable):
    """The advance that the contract assumes in a class, with the usual stops of the cycle."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="contract_rates")
    ground_class = models.CharField(max_length=100)
    metres_a_day = models.FloatField(
        "metres a day of work", validators=[MinValueValidator(0.01), MaxValueValidator(500)]
    )

    class Meta:
        ordering = ["ground_class", "id"]

    def __str__(self) -> str:
        return f"{self.metres_a_day:.10g} m a day in {self.ground_class}"
