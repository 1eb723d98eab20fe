from django.db import models

from projects.models.tunnels import Tunnel


class Job(models.Model):
    """Work for a worker. This row is the truth about it; the broker only carries wake-up calls."""

    class Kind(models.TextChoices):
        IMPORT = "import", "Import"
        REMOVE = "remove", "Remove a log"
        REREAD = "reread", "Read the logs again"
        GO_LIVE = "go_live", "Make a run live"
        RESTORE = "restore", "Restore a log"
        REFIT = "refit", "Fit a model again"
        PURGE = "purge", "Erase what can no longer be restored"
        REPORTS = "reports", "Mail the scheduled reports"
        RUN = "run", "Run"
        TUNE = "tune", "Tune a classifier"
        GAINS = "gains", "Measure the gain from transfer"

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (Status.QUEUED, Status.RUNNING)

    # A job may belong to a tunnel, to a project alone, or to the whole installation.
    project = models.ForeignKey("projects.Project", models.CASCADE, null=True, related_name="jobs")
    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, null=True, related_name="jobs")
    log = models.ForeignKey("projects.Log", models.SET_NULL, null=True, related_name="jobs")
    # A part of a study. It ends when its parent does.
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="parts")
    waits_for = models.ManyToManyField("self", symmetrical=False, related_name="+")
    kind = models.CharField(max_length=10, choices=Kind)
    queue = models.CharField(max_length=10)
    arguments = models.JSONField(default=dict)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    progress = models.FloatField(default=0, help_text="From 0 to 1.")
    message = models.TextField(blank=True)
    question = models.JSONField(null=True, help_text="What a failed import needs to be told.")
    # Each claim raises `turn`, so a worker that has lost the job can no longer change it.
    turn = models.PositiveIntegerField(default=0)
    crashes = models.PositiveSmallIntegerField(default=0)
    created_by = models.ForeignKey("projects.User", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    # A scheduled job waits for this time. Its key keeps it from being scheduled twice.
    due_at = models.DateTimeField(null=True)
    key = models.UUIDField(null=True, unique=True)
    # Null while no worker holds it, as when a running study waits for its parts.
    heartbeat_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(
                fields=["status", "tunnel"],
                condition=models.Q(status__in=["queued", "running"]),
                name="open_jobs",
            )
        ]

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    def require_tunnel(self) -> Tunnel:
        assert self.tunnel is not None
        return self.tunnel
