from enum import StrEnum
from typing import Any, Self

from django.db import models
from django.urls import reverse

from projects.errors import check_format


class Task(StrEnum):
    """The tasks that the record has to tell apart. `workers.runs.registry` lists them all."""

    TORQUE = "torque"
    GROUND = "ground"
    # The torque paper's comparison of methods. It leaves no model.
    TORQUE_STUDY = "torque_study"


class Run(models.Model):
    """What was asked for. The database refuses any change to a run or its result."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="runs")
    job = models.OneToOneField("projects.Job", models.RESTRICT, related_name="run")
    task = models.CharField(max_length=20)
    settings = models.JSONField()
    # The `tunnels` and `knowledge` to start from, by id. Null lets the product choose.
    sources = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.label_of(self.task)} run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @staticmethod
    def label_of(task: str) -> str:
        return task.replace("_", " ").capitalize()


class Result(models.Model):
    """What a run found, on which rows, with which libraries."""

    BLOBS = ("series", "fitted", "state")
    # Reports of format 1 hold sentences. Later ones hold codes and values.
    FORMAT = 2

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="result")
    format = models.PositiveSmallIntegerField(default=FORMAT)
    # The rows that the run was given: see `workers.runs.results.Span`.
    span = models.JSONField()
    versions = models.JSONField()
    report = models.JSONField()
    # The id and name of each piece of knowledge that it was given.
    sources = models.JSONField(default=list)
    # For comparing runs: MAE in kN·m for torque and macro-F1 for ground, with the naive rule's.
    method = models.CharField(max_length=100)
    score = models.FloatField(null=True)
    baseline = models.FloatField(null=True)
    skill = models.FloatField(null=True, help_text="The share of the baseline's error saved.")
    # Equal for the runs of a tunnel that were asked the same question about the same rows.
    scored_on = models.CharField(max_length=12, db_index=True)
    series = models.BinaryField()
    fitted = models.BinaryField()
    state = models.BinaryField()

    def __str__(self) -> str:
        return f"Result of run {self.pk}"

    @classmethod
    def from_db(cls, *arguments: Any, **options: Any) -> Self:
        result = super().from_db(*arguments, **options)
        check_format(str(result), result.__dict__.get("format", 0), cls.FORMAT)
        return result


class LiveModel(models.Model):
    """The run that answers a tunnel's predictions, and what it has learnt from rows since."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="live_models")
    task = models.CharField(max_length=20)
    run = models.ForeignKey(Run, models.CASCADE, related_name="live_models")
    # The job in which someone chose this run, or the one that it refits. No earlier choice wins.
    chosen_in = models.PositiveBigIntegerField(default=0)
    state = models.BinaryField()
    # It has seen the rows up to this position, and this many of those at it.
    position = models.FloatField()
    rows_at_position = models.PositiveIntegerField()
    revision = models.PositiveBigIntegerField(default=0)
    # It follows only the rows that arrived after this revision, as a clock or counter went back.
    follows_after = models.BigIntegerField(default=-1)
    # The revision before the latest batch that was posted behind its position.
    behind_since = models.BigIntegerField(null=True)
    rows_since_fit = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("tunnel", "task", name="one_live_model_per_task")]

    def __str__(self) -> str:
        return f"Live {self.task} model"


class StudyPlan(models.Model):
    """What a ground study's workers share, as they have no common folder. Kept while it runs."""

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
