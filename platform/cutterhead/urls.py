from allauth.account import urls as allauth
from django.urls import include, path

from cutterhead.health import health

handler404 = "frontend.guards.not_found"
handler403 = "frontend.guards.forbidden"
handler400 = "frontend.guards.bad_request"
handler500 = "frontend.guards.fault"

# The rest of allauth would let an account claim an address that it has not proved.
_OFFERED = ("login", "logout", "inactive", "change_password", "set_password", "reset_password")
account_routes = [
    route
    for route in allauth.urlpatterns
    if route.name.removeprefix("account_").startswith(_OFFERED)
]

urlpatterns = [
    path("health/", health, name="health"),
    path("accounts/", include(account_routes)),
    path("api/v1/", include("frontend.api.urls")),
    path("", include("frontend.urls")),
]
