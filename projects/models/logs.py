from django.db import models
from django.urls import reverse

from projects.models.removable import Removable


class Log(Removable):
    """A file as it was sent, with how it was read. Stored rows can be rebuilt from these."""

    class Kind(models.TextChoices):
        FILE = "file", "Log"
        FEED = "feed", "Rows sent by API"
        MAPPED = "mapped", "Ground mapped at the face"
        DESIGN = "design", "Design profile"
        SHIFTS = "shifts", "Shift sheet"

    class Status(models.TextChoices):
        PREVIEW = "preview", "Waiting for your check"
        IMPORTING = "importing"
        IMPORTED = "imported"
        FAILED = "failed", "Not imported"

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="logs")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.FILE)
    name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField(default=0)
    sha256 = models.CharField(max_length=64, blank=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.IMPORTING)
    # What the sender gave until the import succeeds; from then on, every column as it was read.
    mapping = models.JSONField(default=dict)
    answers = models.JSONField(default=dict)
    report = models.JSONField(null=True)
    # The positions in drive order that its rows lie between.
    first = models.FloatField(null=True)
    last = models.FloatField(null=True)
    created_by = models.ForeignKey("projects.User", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["tunnel", "name"])]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("log", args=[self.pk])

    @property
    def holds_labels(self) -> bool:
        return self.kind in (self.Kind.MAPPED, self.Kind.DESIGN)

    @property
    def holds_rows(self) -> bool:
        return self.kind in (self.Kind.FILE, self.Kind.FEED)


class LogPart(models.Model):
    """A slice of the original as one zstd frame. A `bytea` holds 1 GB, and a file may have 2."""

    log = models.ForeignKey(Log, models.CASCADE, related_name="parts")
    format = models.PositiveSmallIntegerField(db_default=1)
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Part {self.pk}"
