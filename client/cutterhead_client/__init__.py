"""Cutterhead from Python: `Client().tunnel(3).rings()`."""

from cutterhead_client.client import Client
from cutterhead_client.connection import CutterheadError, Refused, Unavailable
from cutterhead_client.tunnel import Tunnel

__version__ = "0.1.0"
__all__ = ["Client", "CutterheadError", "Refused", "Tunnel", "Unavailable"]
