"""What pages read instead of raw rows. All of it is derived, and can be made again."""

from django.db import models


class Summary(models.Model):
    """How current a tunnel's summaries are, and its figures for the whole drive."""

    tunnel = models.OneToOneField(
        "projects.Tunnel", models.CASCADE, primary_key=True, related_name="summary"
    )
    # The tunnel's revision when its rows were last watched over.
    watched_revision = models.PositiveBigIntegerField(default=0)
    # The format and the corrections that the chunks' stretches rest on.
    basis = models.TextField(blank=True)
    rulings = models.JSONField(default=list)
    # `projects.reports.progress.Standing`, for lists of many tunnels. Empty if it is out of date.
    standing = models.JSONField(default=dict)
    # The position from which alerts may be behind the episodes. None is the start.
    alerts_behind_from = models.FloatField(null=True)
    # The live classifier's latest word on the ground at the face and ahead.
    ground_ahead = models.JSONField(default=list)
    # What the `Outline` rows cover: see `projects.reports.outline`.
    outlined = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Summary of tunnel {self.pk}"


class Outline(models.Model):
    """A column's least and greatest reading in each of some thousand pieces of the drive."""

    tunnel = models.ForeignKey(
        "projects.Tunnel", models.CASCADE, related_name="outlines", db_index=False
    )
    name = models.TextField()
    # All the least and then all the greatest, as `projects.logs.codec` writes them.
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint("tunnel", "name", name="one_outline_per_column")]

    def __str__(self) -> str:
        return f"Outline of {self.name}"
