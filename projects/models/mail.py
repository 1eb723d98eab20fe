from django.db import models
from django.db.models.functions import Now


class Mail(models.Model):
    """One message to one person. It holds no secret: a password link is made as it is sent."""

    class Kind(models.TextChoices):
        INVITATION = "invitation"
        PASSWORD = "password", "Password link"
        ALERT = "alert"
        REPORT = "report"

    class Status(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        FAILED = "failed"

    # Null for a password link, which is no project's business.
    project = models.ForeignKey("projects.Project", models.CASCADE, null=True, related_name="mail")
    user = models.ForeignKey("projects.User", models.CASCADE, related_name="mail")
    kind = models.CharField(max_length=10, choices=Kind)
    subject = models.TextField()
    text = models.TextField()
    # The page that it links to. Blank for the link that sets the recipient's password.
    path = models.TextField(blank=True)
    # Its files are attached.
    report = models.ForeignKey(
        "projects.IssuedReport", models.CASCADE, null=True, related_name="mail"
    )
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True, help_text="Why the latest attempt failed.")
    due_at = models.DateTimeField(db_default=Now())
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["due_at"], condition=models.Q(status="waiting"), name="mail_due")
        ]

    def __str__(self) -> str:
        return self.subject
