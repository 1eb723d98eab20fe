from datetime import datetime, time
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse

from projects import sql
from projects.errors import Refusal
from projects.reading.channels import CHANNELS, kind_of
from projects.reading.headers.names import take_apart
from projects.reading.options import header_key

WEEKDAYS = RegexValidator(r"^(?=.)1?2?3?4?5?6?7?\Z", "Give days in order, such as 12345.")


class Order(models.TextChoices):
    """What puts a tunnel's rows in drive order. Its first rows settle this."""

    TIME = "time"
    RISING_CHAINAGE = "rising_chainage", "rising chainage"
    FALLING_CHAINAGE = "falling_chainage", "falling chainage"
    RING = "ring"
    ROW = "row"


def validate_time_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValidationError("Give a time zone such as Europe/Berlin or Asia/Shanghai.") from None


def on_quarter(start: time) -> None:
    if start.minute % 15 or start.second or start.microsecond:
        raise ValidationError("A shift starts on a quarter of an hour.")


class Tunnel(models.Model):
    project = models.ForeignKey("projects.Project", models.CASCADE, related_name="tunnels")
    name = models.CharField(max_length=200)
    machine = models.ForeignKey(
        "projects.Machine", models.SET_NULL, null=True, blank=True, related_name="tunnels"
    )
    like = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="The tunnel that it took its machine, mapping, limits and first models from.",
    )
    chainage_offset = models.FloatField(
        "chainage offset from the first bore (m)",
        null=True,
        blank=True,
        validators=[MinValueValidator(-10_000_000), MaxValueValidator(10_000_000)],
        help_text=(
            "For a second bore: its chainage less that of the tunnel it is like, at one place. "
            "The ground mapped there becomes the design profile here."
        ),
    )
    time_zone = models.CharField(
        max_length=64,
        default="UTC",
        validators=[validate_time_zone],
        help_text="Times in logs that name no zone are read in this one.",
    )
    daylight_saving = models.BooleanField(
        "the logger's clock follows daylight saving",
        default=True,
        help_text="Turned off when rows are logged in the hour that the clocks skip in spring.",
    )
    ground_scheme = models.CharField(max_length=20, blank=True)
    day_starts = models.TimeField("first shift starts at", default=time(6), validators=[on_quarter])
    shifts_a_day = models.PositiveSmallIntegerField(
        default=2, choices=[(1, "1"), (2, "2"), (3, "3")]
    )
    length = models.FloatField(
        "length to bore (m)",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(200_000)],
    )
    start_chainage = models.FloatField(
        "chainage at launch (m)",
        null=True,
        blank=True,
        validators=[MinValueValidator(-10_000_000), MaxValueValidator(10_000_000)],
        help_text="Needed only if the logs begin partway along the drive.",
    )
    ring_length = models.FloatField(
        "length of a ring (m)",
        null=True,
        blank=True,
        validators=[MinValueValidator(0.1), MaxValueValidator(5)],
        help_text="It measures the rings for which the logs have neither chainage nor stroke.",
    )
    lining_diameter = models.FloatField(
        "outer diameter of the lining (m)",
        null=True,
        blank=True,
        validators=[MinValueValidator(0.2), MaxValueValidator(25)],
        help_text="With the machine's diameter, it gives the annulus that grout must fill.",
    )
    first_ring = models.IntegerField(
        "number of the ring at launch",
        null=True,
        blank=True,
        validators=[MinValueValidator(-100), MaxValueValidator(100_000)],
        help_text="If empty, 1.",
    )
    working_days = models.CharField(
        max_length=7,
        default="1234567",
        validators=[WEEKDAYS],
        help_text="From 1 for Monday to 7 for Sunday.",
    )
    state_column = models.CharField(
        max_length=200, blank=True, help_text="The column in which the PLC says why it stands."
    )
    tags = models.JSONField(
        default=dict, blank=True, help_text="A `label` and a `unit` for any header or column."
    )
    ring_columns = models.JSONField(
        default=list, blank=True, help_text="Pairs of column and figure, for the table of rings."
    )
    regular_ratio_from = models.FloatField(
        "least torque ratio of regular advance",
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(10)],
    )
    regular_ratio_to = models.FloatField(
        "greatest torque ratio of regular advance",
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(10)],
    )
    planned_start = models.DateField(null=True, blank=True)
    planned_finish = models.DateField(null=True, blank=True)
    silence_minutes = models.PositiveIntegerField(
        "minutes of silence before an alert",
        default=30,
        validators=[MinValueValidator(1), MaxValueValidator(100_000)],
        help_text="For tunnels that are fed by API.",
    )
    fed_at = models.DateTimeField(null=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True, editable=False)

    # How earlier files were read, kept for the next one.
    mapping = models.JSONField(default=dict, editable=False)
    answers = models.JSONField(default=dict, editable=False)
    # The `clock` by which the stored rows were read. It differs while they wait to be read again.
    rows_clock = models.JSONField(default=dict, editable=False)

    # The store keeps these, under the tunnel's lock.
    order = models.CharField(max_length=20, choices=Order, blank=True, editable=False)
    row_count = models.PositiveBigIntegerField(default=0, editable=False)
    # The stored names, in the order they were first seen.
    columns = models.JSONField(default=list, editable=False)
    # The `ground_class` column holds indices into this list.
    ground_spellings = models.JSONField(default=list, editable=False)
    # Rises whenever rows change, so that whatever is derived from them can tell it is stale.
    revision = models.PositiveBigIntegerField(default=0, editable=False)
    # Rises when rows are removed or read anew, which makes the models fitted on them suspect.
    edition = models.PositiveIntegerField(default=0, editable=False)
    # The same for ground labels that are removed or changed.
    labels_edition = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("tunnel", args=[self.pk])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def clock(self) -> dict[str, Any]:
        """How times that name no zone are to be read."""
        return {"time_zone": self.time_zone, "daylight_saving": self.daylight_saving}

    @property
    def axis(self) -> str:
        """What orders the rows: time, chainage, ring or row."""
        return self.order.rpartition("_")[2] or "time"

    def place(self, axis: str, value: float) -> str:
        """A place on the drive, in words."""
        if axis == "time" and 0 <= value < 2**33:
            return f"{datetime.fromtimestamp(value, self.zone):%-d %b %Y, %H:%M:%S}"
        return f"{axis} {value:.12g}"

    def moment(self, text: str) -> float:
        """An ISO 8601 time as seconds since 1970. Without a zone, it is on the site's clock."""
        try:
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp()
        except ValueError, OverflowError:
            raise Refusal(f"“{text}” is not a time such as 2026-03-01 14:30.") from None

    @property
    def kinds(self) -> dict[str, str]:
        """The channel of each column that has one."""
        return {name: kind for name in self.columns if (kind := kind_of(name))}

    @cached_property
    def headers(self) -> dict[str, str]:
        """What the logs call each stored column."""
        return {entry["name"]: header for header, entry in self.mapping.items() if "name" in entry}

    @cached_property
    def formula_units(self) -> dict[str, str]:
        return dict(self.formulas.values_list("name", "unit")) if self.pk else {}

    @property
    def every_column(self) -> list[str]:
        """The stored ones, and then the formulas."""
        return list(dict.fromkeys([*self.columns, *self.formula_units]))

    def refresh(self) -> None:
        """Every field and relation, deferred ones too. It is quicker than the ORM."""
        for stored in sql.load(Tunnel, "id = %s", [self.pk]):
            vars(self).update(vars(stored))
            return self.forget_names()
        raise Tunnel.DoesNotExist

    def refresh_from_db(self, *arguments: Any, **options: Any) -> None:
        super().refresh_from_db(*arguments, **options)
        self.forget_names()

    def forget_names(self) -> None:
        for name in ("headers", "formula_units", "_tags", "_names"):
            self.__dict__.pop(name, None)

    @cached_property
    def _tags(self) -> dict[str, dict[str, str]]:
        return {header_key(key): tag for key, tag in self.tags.items()}

    def tag(self, name: str) -> dict[str, str]:
        keys = (header_key(key) for key in (self.headers.get(name, name), name))
        return next((self._tags[key] for key in keys if key in self._tags), {})

    @cached_property
    def _names(self) -> dict[str, str]:
        """A later way of naming a column comes before an earlier."""
        names = self.every_column[::-1]
        headers = [self.headers.get(name, name) for name in names]
        ways = ([take_apart(h).name for h in headers], map(self.label, names), headers, names)
        return {
            header_key(said): name for way in ways for said, name in zip(way, names, strict=True)
        }

    def column_called(self, words: str) -> str | None:
        """By its stored name, its label, or its header with or without the unit, in any case."""
        known = words in self.columns or words in self.formula_units
        return words if known else self._names.get(header_key(words))

    def label(self, name: str) -> str:
        """A column's name for people. A counter or an index is known only by its header."""
        if given := self.tag(name).get("label"):
            return given
        if (kind := kind_of(name)) is None or name in self.formula_units:
            return name
        if CHANNELS[kind].several and not CHANNELS[kind].unit:
            return self.headers.get(name, name)
        return f"{CHANNELS[kind].label} {name[len(kind) + 1 :]}".strip()

    def unit(self, name: str) -> str:
        """A channel is stored in its own unit, whatever its tag says."""
        if name in self.formula_units:
            return self.formula_units[name]
        if (kind := kind_of(name)) and CHANNELS[kind].unit:
            return CHANNELS[kind].unit
        return self.tag(name).get("unit") or take_apart(self.headers.get(name, name)).unit or ""

    def title(self, name: str) -> str:
        """The label with the unit."""
        label, unit = self.label(name), self.unit(name)
        return f"{label} ({unit})" if unit and take_apart(label).unit != unit else label
