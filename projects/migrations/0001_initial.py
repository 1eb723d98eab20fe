import datetime
import uuid
from typing import Any

import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models

import projects.models.tunnels

# These blobs are compressed already, and are read in slices.
UNCOMPRESSED: list[Any] = [
    f"ALTER TABLE projects_{table} ALTER COLUMN {column} SET STORAGE EXTERNAL"
    for table, column in [
        ("chunk", "data"),
        ("logpart", "data"),
        ("outline", "data"),
        ("livemodel", "state"),
    ]
]
IMMUTABLE_RUNS: list[Any] = [
    """CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'A run never changes.'; END $$""",
    "CREATE TRIGGER immutable BEFORE UPDATE ON projects_run EXECUTE FUNCTION refuse_change()",
    "CREATE TRIGGER immutable BEFORE UPDATE ON projects_result EXECUTE FUNCTION refuse_change()",
]


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Project",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "tariff",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="price of a kWh",
                    ),
                ),
                ("currency", models.CharField(blank=True, help_text="Such as EUR.", max_length=10)),
                ("code", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("simulated", models.BooleanField(default=False, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("deleted_at", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "task",
                    models.CharField(
                        choices=[
                            ("torque", "Torque"),
                            ("ground", "Ground"),
                            ("torque_study", "Torque study"),
                        ],
                        max_length=20,
                    ),
                ),
                ("settings", models.JSONField()),
                ("sources", models.JSONField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Tunnel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "time_zone",
                    models.CharField(
                        default="UTC",
                        help_text="Times in logs that name no zone are read in this one.",
                        max_length=64,
                        validators=[projects.models.tunnels.validate_time_zone],
                    ),
                ),
                ("ground_scheme", models.CharField(blank=True, max_length=20)),
                (
                    "day_starts",
                    models.TimeField(
                        default=datetime.time(6, 0),
                        validators=[projects.models.tunnels.on_quarter],
                        verbose_name="first shift starts at",
                    ),
                ),
                (
                    "shifts_a_day",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "1"), (2, "2"), (3, "3")], default=2
                    ),
                ),
                (
                    "length",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(200000),
                        ],
                        verbose_name="length to bore (m)",
                    ),
                ),
                (
                    "start_chainage",
                    models.FloatField(
                        blank=True,
                        help_text="Needed only if the logs begin partway along the drive.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-10000000),
                            django.core.validators.MaxValueValidator(10000000),
                        ],
                        verbose_name="chainage at launch (m)",
                    ),
                ),
                ("planned_start", models.DateField(blank=True, null=True)),
                ("planned_finish", models.DateField(blank=True, null=True)),
                (
                    "silence_minutes",
                    models.PositiveIntegerField(
                        default=30,
                        help_text="For tunnels that are fed by API.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                        verbose_name="minutes of silence before an alert",
                    ),
                ),
                ("fed_at", models.DateTimeField(editable=False, null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("deleted_at", models.DateTimeField(editable=False, null=True)),
                ("mapping", models.JSONField(default=dict, editable=False)),
                ("answers", models.JSONField(default=dict, editable=False)),
                (
                    "order",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("time", "Time"),
                            ("rising_chainage", "rising chainage"),
                            ("falling_chainage", "falling chainage"),
                            ("ring", "Ring"),
                            ("row", "Row"),
                        ],
                        editable=False,
                        max_length=20,
                    ),
                ),
                ("row_count", models.PositiveBigIntegerField(default=0, editable=False)),
                ("columns", models.JSONField(default=list, editable=False)),
                ("ground_spellings", models.JSONField(default=list, editable=False)),
                ("revision", models.PositiveBigIntegerField(default=0, editable=False)),
                ("edition", models.PositiveIntegerField(default=0, editable=False)),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("is_active", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            ("email", django.db.models.functions.text.Lower("email"))
                        ),
                        name="lower_email",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Log",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("file", "Log"),
                            ("feed", "Rows sent by API"),
                            ("mapped", "Ground mapped at the face"),
                            ("design", "Design profile"),
                        ],
                        default="file",
                        max_length=10,
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("size", models.PositiveBigIntegerField(default=0)),
                ("sha256", models.CharField(blank=True, max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("preview", "Waiting for your check"),
                            ("importing", "Importing"),
                            ("imported", "Imported"),
                            ("failed", "Not imported"),
                        ],
                        default="importing",
                        max_length=10,
                    ),
                ),
                ("mapping", models.JSONField(default=dict)),
                ("answers", models.JSONField(default=dict)),
                ("report", models.JSONField(null=True)),
                ("first", models.FloatField(null=True)),
                ("last", models.FloatField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("import", "Import"),
                            ("remove", "Remove a log"),
                            ("reread", "Read the logs again"),
                            ("go_live", "Make a run live"),
                            ("run", "Run"),
                            ("tune", "Tune a classifier"),
                            ("gains", "Measure the gain from transfer"),
                        ],
                        max_length=10,
                    ),
                ),
                ("queue", models.CharField(max_length=10)),
                ("arguments", models.JSONField(default=dict)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("progress", models.FloatField(default=0, help_text="From 0 to 1.")),
                ("message", models.TextField(blank=True)),
                (
                    "question",
                    models.JSONField(help_text="What a failed import needs to be told.", null=True),
                ),
                ("turn", models.PositiveIntegerField(default=0)),
                ("crashes", models.PositiveSmallIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("heartbeat_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="projects.job",
                    ),
                ),
                ("waits_for", models.ManyToManyField(related_name="+", to="projects.job")),
                (
                    "log",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="jobs",
                        to="projects.log",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="LogPart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("format", models.PositiveSmallIntegerField(db_default=1)),
                ("data", models.BinaryField()),
                (
                    "log",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="projects.log",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Machine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "type",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("epb", "Earth pressure balance"),
                            ("slurry", "Slurry shield"),
                            ("gripper", "Gripper"),
                            ("single_shield", "Single shield"),
                            ("double_shield", "Double shield"),
                            ("multi_mode", "Multi-mode"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "diameter",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.3),
                            django.core.validators.MaxValueValidator(25),
                        ],
                        verbose_name="diameter (m)",
                    ),
                ),
                (
                    "max_torque",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(300000),
                        ],
                        verbose_name="maximum torque (kN·m)",
                    ),
                ),
                (
                    "max_thrust",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(100),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="maximum thrust (kN)",
                    ),
                ),
                (
                    "idle_torque",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(50000),
                        ],
                        verbose_name="idle torque (kN·m)",
                    ),
                ),
                (
                    "motors",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(60),
                        ],
                        verbose_name="drive motors",
                    ),
                ),
                (
                    "motor_power",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(5000),
                        ],
                        verbose_name="rated power of each motor (kW)",
                    ),
                ),
                (
                    "cutters",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(2000),
                        ],
                        verbose_name="cutters",
                    ),
                ),
                (
                    "cutter_radius",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(50),
                            django.core.validators.MaxValueValidator(400),
                        ],
                        verbose_name="disc cutter radius (mm)",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="machines",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "ordering": ["name", "id"],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("who", models.CharField(max_length=400)),
                ("what", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="result",
                        serialize=False,
                        to="projects.run",
                    ),
                ),
                ("format", models.PositiveSmallIntegerField(default=1)),
                ("span", models.JSONField()),
                ("versions", models.JSONField()),
                ("report", models.JSONField()),
                ("sources", models.JSONField(default=list)),
                ("method", models.CharField(max_length=100)),
                ("score", models.FloatField(null=True)),
                ("baseline", models.FloatField(null=True)),
                (
                    "skill",
                    models.FloatField(
                        help_text="The share of the baseline's error saved.", null=True
                    ),
                ),
                ("scored_on", models.CharField(db_index=True, max_length=12)),
                ("series", models.BinaryField()),
                ("fitted", models.BinaryField()),
                ("state", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="StudyPlan",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="projects.run",
                    ),
                ),
                ("span", models.JSONField()),
                ("sources", models.JSONField()),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="job",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.RESTRICT, related_name="run", to="projects.job"
            ),
        ),
        migrations.CreateModel(
            name="Summary",
            fields=[
                (
                    "tunnel",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="summary",
                        serialize=False,
                        to="projects.tunnel",
                    ),
                ),
                ("revision", models.PositiveBigIntegerField(default=0)),
                ("watched_revision", models.PositiveBigIntegerField(default=0)),
                ("basis", models.TextField(blank=True)),
                ("drive", models.JSONField(default=dict)),
                ("watched_position", models.FloatField(null=True)),
                ("ground_ahead", models.JSONField(default=list)),
                ("outlined", models.JSONField(default=dict)),
            ],
        ),
        migrations.AddField(
            model_name="tunnel",
            name="machine",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="tunnels",
                to="projects.machine",
            ),
        ),
        migrations.AddField(
            model_name="tunnel",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tunnels",
                to="projects.project",
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="tunnel",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="runs",
                to="projects.tunnel",
            ),
        ),
        migrations.AddField(
            model_name="log",
            name="tunnel",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="logs",
                to="projects.tunnel",
            ),
        ),
        migrations.CreateModel(
            name="LiveModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "task",
                    models.CharField(
                        choices=[
                            ("torque", "Torque"),
                            ("ground", "Ground"),
                            ("torque_study", "Torque study"),
                        ],
                        max_length=20,
                    ),
                ),
                ("state", models.BinaryField()),
                ("position", models.FloatField()),
                ("rows_at_position", models.PositiveIntegerField()),
                ("revision", models.PositiveBigIntegerField(default=0)),
                ("rows_since_fit", models.PositiveBigIntegerField(default=0)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="live_models",
                        to="projects.run",
                    ),
                ),
                (
                    "tunnel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="live_models",
                        to="projects.tunnel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Knowledge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "task",
                    models.CharField(
                        choices=[
                            ("torque", "Torque"),
                            ("ground", "Ground"),
                            ("torque_study", "Torque study"),
                        ],
                        max_length=20,
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("description", models.JSONField()),
                ("sha256", models.CharField(max_length=64)),
                ("data", models.BinaryField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="knowledge",
                        to="projects.project",
                    ),
                ),
                (
                    "run",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="knowledge",
                        to="projects.run",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="knowledge",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.AddField(
            model_name="job",
            name="tunnel",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="jobs",
                to="projects.tunnel",
            ),
        ),
        migrations.CreateModel(
            name="GroundInterval",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[("mapped", "Mapped at the face"), ("design", "Design profile")],
                        default="mapped",
                        max_length=10,
                    ),
                ),
                (
                    "axis",
                    models.CharField(
                        choices=[("chainage", "Chainage"), ("ring", "Ring"), ("time", "Time")],
                        default="chainage",
                        max_length=10,
                    ),
                ),
                ("start", models.FloatField()),
                ("end", models.FloatField()),
                ("spelling", models.CharField(max_length=100)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "log",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="intervals",
                        to="projects.log",
                    ),
                ),
                (
                    "tunnel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="ground",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Gain",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("gain", models.FloatField(null=True)),
                (
                    "knowledge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gains",
                        to="projects.knowledge",
                    ),
                ),
                (
                    "tunnel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="gains",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Chunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first", models.FloatField()),
                ("last", models.FloatField()),
                ("rows", models.PositiveIntegerField()),
                (
                    "positions",
                    models.PositiveIntegerField(help_text="Distinct positions among the rows."),
                ),
                (
                    "names",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                (
                    "offsets",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), size=None
                    ),
                ),
                ("data", models.BinaryField()),
                ("statistics", models.BinaryField()),
                ("summarised", models.BooleanField(db_default=False)),
                (
                    "tunnel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="projects.tunnel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("near_limit", "Torque near the limit"),
                            ("forecast", "Torque may pass the limit"),
                            ("departure", "Torque far from expected"),
                            ("ground", "Change of ground ahead"),
                            ("threshold", "Threshold passed"),
                            ("silence", "Feed gone silent"),
                        ],
                        max_length=12,
                    ),
                ),
                ("cause", models.CharField(blank=True, max_length=100)),
                ("message", models.TextField()),
                ("opened_at", models.DateTimeField(auto_now_add=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("mail_due", models.BooleanField(default=False)),
                ("acknowledged_at", models.DateTimeField(null=True)),
                ("acknowledged_by", models.CharField(blank=True, max_length=254)),
                ("note", models.TextField(blank=True, max_length=2000)),
                (
                    "tunnel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Threshold",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("column", models.CharField(max_length=200)),
                ("above", models.FloatField(blank=True, null=True)),
                ("below", models.FloatField(blank=True, null=True)),
                (
                    "while_boring",
                    models.BooleanField(default=True, verbose_name="only while boring"),
                ),
                (
                    "tunnel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="thresholds",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("read_only", models.BooleanField(default=False)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="projects.project",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(max_length=40)),
                ("state", models.CharField(max_length=10)),
                ("score", models.FloatField(null=True)),
                ("record", models.JSONField()),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="trials",
                        to="projects.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("viewer", "Viewer"), ("editor", "Editor"), ("owner", "Owner")],
                        default="viewer",
                        max_length=10,
                    ),
                ),
                ("alerts_by_mail", models.BooleanField(default=False)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("project"), models.F("user"), name="one_role_per_project"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Share",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                (
                    "knowledge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shares",
                        to="projects.knowledge",
                    ),
                ),
                (
                    "recipient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="received",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("withdrawn_at", None)),
                        fields=("knowledge", "recipient"),
                        name="shared_once",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Stretch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.FloatField()),
                ("ring", models.FloatField(null=True)),
                ("figures", models.BinaryField()),
                (
                    "tunnel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stretches",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["tunnel", "position"], name="projects_st_tunnel__aff84e_idx"
                    ),
                    models.Index(fields=["tunnel", "ring"], name="projects_st_tunnel__a66795_idx"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Shift",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rows", models.PositiveIntegerField()),
                ("boring_rows", models.PositiveIntegerField()),
                ("steady_rows", models.PositiveIntegerField()),
                ("cycles", models.PositiveIntegerField()),
                ("start_time", models.FloatField(null=True)),
                ("end_time", models.FloatField(null=True)),
                ("start_chainage", models.FloatField(null=True)),
                ("end_chainage", models.FloatField(null=True)),
                ("metres", models.FloatField(null=True)),
                ("boring_hours", models.FloatField(null=True)),
                ("stopped_hours", models.FloatField(null=True)),
                ("energy", models.FloatField(help_text="Cutterhead work, in kWh.", null=True)),
                ("torque_mean", models.FloatField(null=True)),
                ("torque_max", models.FloatField(null=True)),
                ("thrust_mean", models.FloatField(null=True)),
                ("rpm_mean", models.FloatField(null=True)),
                ("advance_speed_mean", models.FloatField(null=True)),
                ("penetration_mean", models.FloatField(null=True)),
                ("contact_force_mean", models.FloatField(null=True)),
                ("chamber_pressure_mean", models.FloatField(null=True)),
                ("start", models.FloatField()),
                ("rings", models.IntegerField(help_text="Rings begun.", null=True)),
                (
                    "tunnel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shifts",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["start"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("tunnel"), models.F("start"), name="one_row_per_shift"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Ring",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rows", models.PositiveIntegerField()),
                ("boring_rows", models.PositiveIntegerField()),
                ("steady_rows", models.PositiveIntegerField()),
                ("cycles", models.PositiveIntegerField()),
                ("start_time", models.FloatField(null=True)),
                ("end_time", models.FloatField(null=True)),
                ("start_chainage", models.FloatField(null=True)),
                ("end_chainage", models.FloatField(null=True)),
                ("metres", models.FloatField(null=True)),
                ("boring_hours", models.FloatField(null=True)),
                ("stopped_hours", models.FloatField(null=True)),
                ("energy", models.FloatField(help_text="Cutterhead work, in kWh.", null=True)),
                ("torque_mean", models.FloatField(null=True)),
                ("torque_max", models.FloatField(null=True)),
                ("thrust_mean", models.FloatField(null=True)),
                ("rpm_mean", models.FloatField(null=True)),
                ("advance_speed_mean", models.FloatField(null=True)),
                ("penetration_mean", models.FloatField(null=True)),
                ("contact_force_mean", models.FloatField(null=True)),
                ("chamber_pressure_mean", models.FloatField(null=True)),
                ("ring", models.FloatField()),
                ("first_position", models.FloatField()),
                ("last_position", models.FloatField()),
                ("energy_per_metre", models.FloatField(help_text="In kWh/m.", null=True)),
                ("specific_energy", models.FloatField(null=True)),
                ("fpi", models.FloatField(null=True)),
                ("tpi", models.FloatField(null=True)),
                ("torque_ratio", models.FloatField(null=True)),
                (
                    "tunnel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="rings",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "ordering": ["ring"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("tunnel"), models.F("ring"), name="one_row_per_ring"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Outline",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("data", models.BinaryField()),
                (
                    "tunnel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outlines",
                        to="projects.tunnel",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("tunnel"), models.F("name"), name="one_outline_per_column"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="log",
            index=models.Index(fields=["tunnel", "name"], name="projects_lo_tunnel__318334_idx"),
        ),
        migrations.AddConstraint(
            model_name="livemodel",
            constraint=models.UniqueConstraint(
                models.F("tunnel"), models.F("task"), name="one_live_model_per_task"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("status__in", ["queued", "running"])),
                fields=["status", "tunnel"],
                name="open_jobs",
            ),
        ),
        migrations.AddConstraint(
            model_name="groundinterval",
            constraint=models.CheckConstraint(
                condition=models.Q(("start__lte", models.F("end"))), name="interval_runs_forward"
            ),
        ),
        migrations.AddConstraint(
            model_name="gain",
            constraint=models.UniqueConstraint(
                models.F("tunnel"), models.F("knowledge"), name="one_gain_per_pair"
            ),
        ),
        migrations.AddIndex(
            model_name="chunk",
            index=models.Index(fields=["tunnel", "last"], name="projects_ch_tunnel__76efdb_idx"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("mail_due", True)), fields=["id"], name="alerts_to_mail"
            ),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at", None)),
                fields=("tunnel", "kind", "cause"),
                name="one_alert_per_episode",
            ),
        ),
        migrations.RunSQL(UNCOMPRESSED, migrations.RunSQL.noop),
        migrations.RunSQL(IMMUTABLE_RUNS, "DROP FUNCTION refuse_change CASCADE"),
    ]
