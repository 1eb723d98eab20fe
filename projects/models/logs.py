from datetime import timedelta

from django.db import models
from django.urls import reverse
from django.utils import timezone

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
    # What was said of it, or taken over from its tunnel, and what the reader then settled on.
    answers = models.JSONField(default=dict)
    decisions = models.JSONField(default=dict)
    # The rows with which its files break off, whose last cells a finished file may put right.
    open_ends = models.JSONField(default=list)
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
        return f"{self.name}, sheet {sheet}" if (sheet := self.answers.get("sheet")) else self.name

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


class Feed(models.Model):
    """A site's `cutterhead-feed`, as it last described itself."""

    class Source(models.TextChoices):
        FOLDER = "folder", "A folder of files"
        OPCUA = "opcua", "OPC UA"
        MQTT = "mqtt", "MQTT"

    # A feed reports every half minute.
    SILENT_AFTER = timedelta(minutes=3)

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="feeds")
    name = models.CharField(max_length=100)
    source = models.CharField(max_length=10, choices=Source)
    version = models.CharField(max_length=20, blank=True)
    waiting = models.PositiveIntegerField(default=0, help_text="Rows and files in its queue.")
    refused = models.PositiveIntegerField(default=0, help_text="Batches and files kept aside.")
    refusal = models.CharField(max_length=500, blank=True, help_text="Why the last one was.")
    fault = models.CharField(max_length=500, blank=True, help_text="What ails its source.")
    seen_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tunnel", "name"], name="one_feed_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> str:
        """One of silent, failing, refused and working."""
        if timezone.now() - self.seen_at > self.SILENT_AFTER:
            return "silent"
        return "failing" if self.fault else "refused" if self.refused else "working"
