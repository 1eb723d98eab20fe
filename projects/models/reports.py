from django.db import models
from django.urls import reverse

from projects.models.removable import Removable


class ReportPeriod(models.TextChoices):
    SHIFT = "shift"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


class ReportSection(models.TextChoices):
    ADVANCE = "advance"
    TIME = "time", "Use of time"
    GROUND = "ground"
    LIMITS = "limits", "Limits passed"
    STEERING = "steering"
    ENERGY = "energy"
    ALERTS = "alerts"


class Logo(models.Model):
    """A small PNG for the head of a project's reports."""

    project = models.OneToOneField("projects.Project", models.CASCADE, related_name="logo")
    image = models.BinaryField()

    def __str__(self) -> str:
        return f"Logo of {self.project}"


class OfPeriod(models.Model):
    period = models.CharField(max_length=10, choices=ReportPeriod)
    date = models.DateField(help_text="The period's first working day. Any of its days will do.")
    shift = models.PositiveSmallIntegerField(default=1, help_text="Counted from 1.")
    author = models.ForeignKey(
        "projects.User", models.SET_NULL, null=True, editable=False, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


class ReportComment(OfPeriod, Removable):
    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="report_comments")
    text = models.TextField("comment", max_length=5000)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"on the {self.period} of {self.date:%-d %b %Y}"


class ReportSchedule(Removable):
    """Has each period's report issued and mailed, once the period is over."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="report_schedules")
    period = models.CharField(max_length=10, choices=ReportPeriod, default=ReportPeriod.WEEK)
    sections = models.JSONField(default=list, blank=True, help_text="Empty: all of them.")
    recipients = models.JSONField(default=list, help_text="The e-mail addresses of members.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"for each {self.period}"


class IssuedReport(OfPeriod):
    """It never changes. `document` is a `projects.documents.content.Document`."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="issued_reports")
    schedule = models.ForeignKey(ReportSchedule, models.SET_NULL, null=True, related_name="issued")
    sections = models.JSONField(default=list)
    title = models.TextField()
    document = models.JSONField()
    pdf = models.BinaryField()
    xlsx = models.BinaryField()

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint("schedule", "period", "date", "shift", name="mailed_once")
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("issued-report", args=[self.pk])
