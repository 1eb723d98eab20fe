"""What pages read instead of raw rows. All of it is derived, and can be made again."""

from django.db import models


class Summary(models.Model):
    """How current a tunnel's summaries are, and its figures for the whole drive."""

    tunnel = models.OneToOneField(
        "projects.Tunnel", models.CASCADE, primary_key=True, related_name="summary"
    )
    # The tunnel's revision when its rows were last summarised, and last watched over.
    revision = models.PositiveBigIntegerField(default=0)
    watched_revision = models.PositiveBigIntegerField(default=0)
    # The format, machine and shift pattern that the summaries rest on.
    basis = models.TextField(blank=True)
    drive = models.JSONField(default=dict)
    # The position up to which rows have been checked for alerts.
    watched_position = models.FloatField(null=True)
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


class Stretch(models.Model):
    """Consecutive rows in one chunk, ring, cycle and quarter of an hour."""

    tunnel = models.ForeignKey(
        "projects.Tunnel", models.CASCADE, related_name="stretches", db_index=False
    )
    position = models.FloatField()
    ring = models.FloatField(null=True)
    # `projects.drive.stretches.FIGURES`, as float64.
    figures = models.BinaryField()

    class Meta:
        indexes = [
            models.Index(fields=["tunnel", "position"]),
            models.Index(fields=["tunnel", "ring"]),
        ]

    def __str__(self) -> str:
        return f"Stretch {self.pk}"


class Totals(models.Model):
    """Means are over the boring rows. Times are seconds since 1970; null is "not known"."""

    rows = models.PositiveIntegerField()
    boring_rows = models.PositiveIntegerField()
    steady_rows = models.PositiveIntegerField()
    cycles = models.PositiveIntegerField()
    start_time = models.FloatField(null=True)
    end_time = models.FloatField(null=True)
    start_chainage = models.FloatField(null=True)
    end_chainage = models.FloatField(null=True)
    metres = models.FloatField(null=True)
    boring_hours = models.FloatField(null=True)
    stopped_hours = models.FloatField(null=True)
    energy = models.FloatField(null=True, help_text="Cutterhead work, in kWh.")
    torque_mean = models.FloatField(null=True)
    torque_max = models.FloatField(null=True)
    thrust_mean = models.FloatField(null=True)
    rpm_mean = models.FloatField(null=True)
    advance_speed_mean = models.FloatField(null=True)
    penetration_mean = models.FloatField(null=True)
    contact_force_mean = models.FloatField(null=True)
    chamber_pressure_mean = models.FloatField(null=True)

    class Meta:
        abstract = True


class Ring(Totals):
    tunnel = models.ForeignKey(
        "projects.Tunnel", models.CASCADE, related_name="rings", db_index=False
    )
    ring = models.FloatField()
    first_position = models.FloatField()
    last_position = models.FloatField()
    energy_per_metre = models.FloatField(null=True, help_text="In kWh/m.")
    specific_energy = models.FloatField(null=True)
    fpi = models.FloatField(null=True)
    tpi = models.FloatField(null=True)
    torque_ratio = models.FloatField(null=True)

    class Meta:
        ordering = ["ring"]
        constraints = [models.UniqueConstraint("tunnel", "ring", name="one_row_per_ring")]

    def __str__(self) -> str:
        return f"Ring {self.ring:.10g}"


class Shift(Totals):
    tunnel = models.ForeignKey(
        "projects.Tunnel", models.CASCADE, related_name="shifts", db_index=False
    )
    start = models.FloatField()
    rings = models.IntegerField(null=True, help_text="Rings begun.")

    class Meta:
        ordering = ["start"]
        constraints = [models.UniqueConstraint("tunnel", "start", name="one_row_per_shift")]

    def __str__(self) -> str:
        return f"Shift {self.pk}"
