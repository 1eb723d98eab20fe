from django.contrib.postgres.fields import ArrayField
from django.db import models


class Chunk(models.Model):
    """Consecutive rows of a tunnel. Chunks never overlap, and their rows never change.

    `data` is one encoded blob per column, end to end, cut by `offsets`. It is stored without
    PostgreSQL's own compression, so `substring` fetches a column without touching the rest.
    """

    tunnel = models.ForeignKey(
        "projects.Tunnel", models.CASCADE, related_name="chunks", db_index=False
    )
    first = models.FloatField()
    last = models.FloatField()
    rows = models.PositiveIntegerField()
    positions = models.PositiveIntegerField(help_text="Distinct positions among the rows.")
    names = ArrayField(models.TextField())
    offsets = ArrayField(models.IntegerField())
    data = models.BinaryField()
    # Count, minimum, maximum and sum of each column, as float64.
    statistics = models.BinaryField()
    # The tunnel's revision in which the latest of its rows arrived.
    arrival = models.PositiveBigIntegerField(db_default=0)
    # Derived: `projects.drive.stretches.FIGURES` of each stretch, as float64, and the runs of rows
    # that are set aside, as `projects.drive.summaries.SetAside`.
    stretches = models.BinaryField(db_default=b"")
    set_aside = models.JSONField(null=True)
    summarised = models.BooleanField(db_default=False)
    # Derived: what each of `projects.drive.scans` found in these rows.
    scan_keys = ArrayField(models.BigIntegerField(), db_default=[])
    scans = ArrayField(models.BinaryField(), db_default=[])

    class Meta:
        indexes = [models.Index(fields=["tunnel", "last"])]

    def __str__(self) -> str:
        return f"Chunk {self.pk}"
