from django.urls import include, path

from cutterhead.health import health

urlpatterns = [
    path("health/", health, name="health"),
    path("accounts/", include("allauth.urls")),
    path("api/v1/", include("frontend.api.urls")),
    path("", include("frontend.urls")),
]
