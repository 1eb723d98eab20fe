from django.urls import include, path

from cutterhead.health import health

handler404 = "frontend.guards.not_found"
handler403 = "frontend.guards.forbidden"
handler400 = "frontend.guards.bad_request"
handler500 = "frontend.guards.fault"

urlpatterns = [
    path("health/", health, name="health"),
    path("accounts/", include("allauth.urls")),
    path("api/v1/", include("frontend.api.urls")),
    path("", include("frontend.urls")),
]
