from django.db import models

from projects.models.removable import Removable
from projects.models.runs import Task


class Knowledge(Removable):
    """What another tunnel can start from: a w0, or a ground classifier. It holds no rows."""

    RATES = "rates"  # the `task` of a drive's loads and rates by class, for plans

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="knowledge")
    # Both are null for one that was imported from a file.
    source = models.ForeignKey(
        "projects.Tunnel", models.CASCADE, null=True, related_name="knowledge"
    )
    run = models.OneToOneField("projects.Run", models.CASCADE, null=True, related_name="knowledge")
    task = models.CharField(max_length=20)
    name = models.CharField(max_length=255)
    description = models.JSONField()
    # Of what is shared by default, by which a tunnel knows its own knowledge in either form.
    sha256 = models.CharField(max_length=64)
    # Begins with its own format number.
    data = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def noun(self) -> str:
        if self.task == self.RATES:
            return "table of rates"
        return "w0" if self.task == Task.TORQUE else "ground classifier"

    @property
    def is_whole(self) -> bool:
        """Whether it holds a run's whole torque model, beside the law."""
        return self.task == Task.TORQUE and self.description["format"] > 1


class Share(models.Model):
    """Leave for another project to use one piece of knowledge. It stays on record if withdrawn."""

    knowledge = models.ForeignKey(Knowledge, models.CASCADE, related_name="shares")
    recipient = models.ForeignKey("projects.Project", models.CASCADE, related_name="received")
    # As it was when shared, since the giver may not belong to that project.
    recipient_name = models.CharField(max_length=200, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    whole = models.BooleanField(
        default=False, help_text="For torque: the whole model, and not the law alone."
    )
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(
                fields=["knowledge", "recipient"],
                condition=models.Q(withdrawn_at=None),
                name="shared_once",
            )
        ]

    def __str__(self) -> str:
        return f"Share {self.pk}"


class Gain(models.Model):
    """The share of error that a w0 saves at the start of a tunnel. Null: no channel in common."""

    knowledge = models.ForeignKey(Knowledge, models.CASCADE, related_name="gains")
    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="gains")
    gain = models.FloatField(null=True)
    saved = models.FloatField(null=True, help_text="The same in kN·m of mean error.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint("tunnel", "knowledge", name="one_gain_per_pair")]

    def __str__(self) -> str:
        return f"Gain {self.pk}"
