from django.db import models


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
