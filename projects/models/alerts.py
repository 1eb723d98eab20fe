from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from projects.models.removable import Removable


class Level(models.TextChoices):
    AMBER = "amber"
    RED = "red"


class Figure(models.TextChoices):
    """What is taken of a column's readings in a ring."""

    MEAN = "mean", "mean"
    MIN = "min", "least"
    MAX = "max", "greatest"
    INCREASE = "increase", "increase"


class Threshold(Removable):
    """A limit on any column or formula, in that column's unit."""

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="thresholds")
    column = models.CharField(max_length=200)
    above = models.FloatField(null=True, blank=True)
    below = models.FloatField(null=True, blank=True)
    while_boring = models.BooleanField("only while boring", default=True)
    level = models.CharField(max_length=5, choices=Level, default=Level.RED)
    seconds = models.FloatField(
        "for at least (s)",
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(86_400)],
        help_text="If empty, every excursion is an episode, and one of 10 s raises an alert.",
    )
    figure = models.CharField(
        max_length=8, choices=Figure, blank=True, help_text="Of each ring. If empty, each row."
    )
    first_ring = models.FloatField(null=True, blank=True)
    last_ring = models.FloatField(null=True, blank=True)
    from_chainage = models.FloatField(null=True, blank=True)
    to_chainage = models.FloatField(null=True, blank=True)
    ground_class = models.CharField(
        max_length=100, blank=True, help_text="As mapped, or else as designed."
    )

    class Meta:
        ordering = ["id"]
        verbose_name = "limit"

    def __str__(self) -> str:
        return f"{self.subject} {self.bounds}"

    @property
    def bounds(self) -> str:
        limits = (("below", self.below), ("above", self.above))
        sides = [f"{side} {limit:,.10g}" for side, limit in limits if limit is not None]
        return f"{' or '.join(sides)} {self.tunnel.unit(self.column)}".strip()

    @property
    def subject(self) -> str:
        return self.tunnel.label(self.column) + (
            f" ({self.get_figure_display()} of the ring)" if self.figure else ""
        )

    @property
    def conditions(self) -> str:
        def between(first: float | None, last: float | None) -> str:
            ends = (("from", first), ("to", last))
            return " ".join(f"{word} {end:,.10g}" for word, end in ends if end is not None)

        rings = between(self.first_ring, self.last_ring)
        chainage = between(self.from_chainage, self.to_chainage)
        parts = (
            self.seconds and f"for at least {self.seconds:,.10g} s",
            self.while_boring and self.figure != Figure.INCREASE and "while boring",
            rings and f"rings {rings}",
            chainage and f"chainage {chainage} m",
            self.ground_class and f"in {self.ground_class}",
        )
        return ", ".join(part for part in parts if part)


class Alert(models.Model):
    """The notice of one or more episodes. It is open until someone acknowledges it."""

    class Kind(models.TextChoices):
        NEAR_LIMIT = "near_limit", "Torque near the limit"
        FORECAST = "forecast", "Torque may pass the limit"
        DEPARTURE = "departure", "Torque far from expected"
        GROUND = "ground", "Change of ground ahead"
        WEAK_GROUND = "weak_ground", "Unusually weak ground"
        THRESHOLD = "threshold", "Limit passed"
        SILENCE = "silence", "Feed gone silent"

    tunnel = models.ForeignKey("projects.Tunnel", models.CASCADE, related_name="alerts")
    kind = models.CharField(max_length=12, choices=Kind)
    # Tells apart the causes of one kind, such as two thresholds.
    cause = models.CharField(max_length=100, blank=True)
    message = models.TextField()
    opened_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)
    acknowledged_at = models.DateTimeField(null=True, help_text="For the first time.")
    # The positions that it has told of, as pairs of first and last; empty if a model raised it.
    spans = models.JSONField(default=list)
    last = models.FloatField(null=True)
    grown_at = models.DateTimeField(null=True)
    # How far past the limit the worst value lay when it was first acknowledged, or lies now.
    excess = models.FloatField(default=0)
    # These and the message are made again whenever its episodes are.
    level = models.CharField(max_length=5, choices=Level, default=Level.AMBER)
    column = models.CharField(max_length=200, blank=True)
    episodes = models.JSONField(default=list, help_text="Up to 20, the worst among them.")
    episode_count = models.PositiveIntegerField(default=0)
    withdrawn = models.BooleanField(
        default=False, help_text="The rows or the limit were changed, and show no such episode."
    )

    # The kinds that tell of episodes. The others are warnings.
    OF_EPISODES = (Kind.NEAR_LIMIT, Kind.THRESHOLD, Kind.WEAK_GROUND)
    OPEN = models.Q(acknowledged_at=None, withdrawn=False)

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["tunnel", "last"])]
        constraints = [
            models.UniqueConstraint(
                fields=["tunnel", "kind", "cause"],
                condition=models.Q(ended_at=None, spans=[]),
                name="one_alert_per_warning",
            )
        ]

    def __str__(self) -> str:
        return self.get_kind_display()

    @property
    def first_acknowledgement(self) -> Acknowledgement | None:
        return next(iter(self.acknowledgements.all()), None)


class Acknowledgement(models.Model):
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="acknowledgements")
    at = models.DateTimeField()
    by = models.CharField(max_length=254)
    note = models.TextField(blank=True, max_length=2000)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Acknowledgement by {self.by}"
