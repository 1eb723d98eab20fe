import os
from typing import Any, Self

from cutterhead_client.connection import Connection, CutterheadError
from cutterhead_client.tunnel import Tunnel


class Client:
    """`url` and `token` default to CUTTERHEAD_URL and CUTTERHEAD_TOKEN.

    A call to a busy server is repeated, after its Retry-After, for up to `patience` seconds.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, patience: float = 120
    ) -> None:
        url = url or os.environ.get("CUTTERHEAD_URL")
        token = token or os.environ.get("CUTTERHEAD_TOKEN")
        if not (url and token):
            raise CutterheadError(
                "Give a url and a token, or set CUTTERHEAD_URL and CUTTERHEAD_TOKEN."
            )
        self._connection = Connection(url, token, patience)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    def call(self, method: str, path: str, **options: Any) -> Any:
        """Any call of the API. `path` is below /api/v1/, and `options` are httpx's."""
        return self._connection.call(method, path, **options)

    def tunnel(self, tunnel_id: int) -> Tunnel:
        return Tunnel(self._connection, tunnel_id)

    def add_project(self, name: str) -> int:
        return int(self.call("POST", "projects/", json={"name": name})["id"])

    def add_tunnel(self, project: int, name: str, **settings: Any) -> Tunnel:
        made = self.call("POST", "tunnels/", json={"project": project, "name": name, **settings})
        return self.tunnel(made["id"])
