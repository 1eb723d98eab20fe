"""What the workers of a ground study share, as they need have no folder in common."""

from django.db import models


class StudyPlan(models.Model):
    """Kept only while the study runs."""

    run = models.OneToOneField("projects.Run", models.CASCADE, primary_key=True)
    span = models.JSONField()
    sources = models.JSONField()
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Plan of run {self.pk}"


class Trial(models.Model):
    run = models.ForeignKey("projects.Run", models.CASCADE, related_name="trials")
    model = models.CharField(max_length=40)
    state = models.CharField(max_length=10)
    score = models.FloatField(null=True)
    # `workers.ground.report.Trial`.
    record = models.JSONField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Trial {self.pk}"
