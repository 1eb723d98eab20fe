import uuid

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse

from projects.models.removable import Removable


class Role(models.TextChoices):
    """In rising order: each role may do all that the ones before it may."""

    VIEWER = "viewer"
    EDITOR = "editor"
    OWNER = "owner"


class Project(models.Model):
    name = models.CharField(max_length=200)
    tariff = models.FloatField(
        "price of a kWh",
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(1_000_000)],
    )
    currency = models.CharField(max_length=10, blank=True, help_text="Such as EUR.")
    # Lets the owner of another project name this one, to share knowledge with it.
    code = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    simulated = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.pk])


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey("projects.User", models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role, default=Role.VIEWER)
    alerts_by_mail = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint("project", "user", name="one_role_per_project")]

    def __str__(self) -> str:
        return f"{self.user} ({self.role})"


def _figure(label: str, least: float, most: float) -> models.FloatField[float | None, float | None]:
    bounds = [MinValueValidator(least), MaxValueValidator(most)]
    return models.FloatField(label, null=True, blank=True, validators=bounds)


def _count(label: str, most: int) -> models.PositiveIntegerField[int | None, int | None]:
    bounds = [MinValueValidator(1), MaxValueValidator(most)]
    return models.PositiveIntegerField(label, null=True, blank=True, validators=bounds)


class Machine(Removable):
    """A TBM's specification. The bounds are wide, and catch a figure typed in the wrong unit."""

    class Type(models.TextChoices):
        EPB = "epb", "Earth pressure balance"
        SLURRY = "slurry", "Slurry shield"
        GRIPPER = "gripper", "Gripper"
        SINGLE_SHIELD = "single_shield", "Single shield"
        DOUBLE_SHIELD = "double_shield", "Double shield"
        MULTI_MODE = "multi_mode", "Multi-mode"

    project = models.ForeignKey(Project, models.CASCADE, related_name="machines")
    name = models.CharField(max_length=200)
    type = models.CharField(max_length=20, choices=Type, blank=True)
    diameter = _figure("diameter (m)", 0.3, 25)
    max_torque = _figure("maximum torque (kN·m)", 1, 300_000)
    max_thrust = _figure("maximum thrust (kN)", 100, 1_000_000)
    idle_torque = _figure("idle torque (kN·m)", 0, 50_000)
    motors = _count("drive motors", 60)
    motor_power = _figure("rated power of each motor (kW)", 1, 5_000)
    cutters = _count("cutters", 2_000)
    cutter_radius = _figure("disc cutter radius (mm)", 50, 400)
    # The tunnels that it was taken from when it was removed.
    former_tunnels = models.JSONField(default=list, editable=False)

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def power(self) -> float | None:
        return self.motors * self.motor_power if self.motors and self.motor_power else None


class Event(models.Model):
    """Who did what in a project. It is plain text, so it outlives the people and things named."""

    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="events")
    who = models.CharField(max_length=400)
    what = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.what
