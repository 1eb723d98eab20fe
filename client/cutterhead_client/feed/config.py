"""cutterhead-feed.toml, checked."""

import socket
import tomllib
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, get_origin, get_type_hints
from urllib.parse import urlsplit


class ConfigError(Exception):
    pass


@dataclass(frozen=True)
class FolderConfig:
    path: str
    pattern: str = "*"
    # A file that has not changed for this long is taken to be finished.
    quiet_seconds: float = 30
    # How often a growing file is sent whole, where its lines are not each a row.
    resend_minutes: float = 15


@dataclass(frozen=True)
class OpcUaConfig:
    url: str
    node: str = "i=85"  # the Objects folder
    tags: dict[str, str] = field(default_factory=dict)
    interval_seconds: float = 1
    username: str = ""
    password: str = ""
    security: str = ""
    application_uri: str = ""


@dataclass(frozen=True)
class MqttConfig:
    url: str
    topics: list[str]
    username: str = ""
    password: str = ""
    ca_file: str = ""


SOURCES = {"folder": FolderConfig, "opcua": OpcUaConfig, "mqtt": MqttConfig}
_SCHEMES = {"": ("http", "https"), "opcua": ("opc.tcp",), "mqtt": ("mqtt", "mqtts")}


@dataclass(frozen=True)
class Config:
    url: str
    token: str
    tunnel: int
    name: str = field(default_factory=socket.gethostname)
    queue: str = ""
    mapping: dict[str, Any] = field(default_factory=dict)
    confirmed: bool = False


@dataclass(frozen=True)
class Setup:
    config: Config
    kind: str
    source: FolderConfig | OpcUaConfig | MqttConfig
    # The folder of the configuration file, from which its paths count, and that of the queue.
    base: Path
    queue: Path


def load(path: Path) -> Setup:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(
            f"{path} cannot be read ({error.strerror}). The tunnel's live feed page gives one."
        ) from error
    except ValueError as error:
        raise ConfigError(
            f"{path} is not TOML in UTF-8: {error}. Put a Windows path in single quotes."
        ) from error
    kinds = [kind for kind in SOURCES if kind in table]
    if len(kinds) != 1:
        raise ConfigError(f"{path} needs exactly one of [folder], [opcua] and [mqtt].")
    source = _checked(SOURCES[kinds[0]], table.pop(kinds[0]), kinds[0])
    config, base = _checked(Config, table, ""), path.resolve().parent
    return Setup(config, kinds[0], source, base, base / (config.queue or f"{path.stem}-queue"))


def _checked(kind: type, table: Any, section: str) -> Any:
    where = f"[{section}]" if section else "The file"
    if not isinstance(table, dict):
        raise ConfigError(f"{where} must be a section.")
    types = get_type_hints(kind)
    for key, value in table.items():
        if key not in types:
            raise ConfigError(
                f"{where} has the unknown setting “{key}”. It knows {', '.join(types)}."
            )
        wanted = get_origin(types[key]) or types[key]
        fits = isinstance(value, (int, float) if wanted is float else wanted)
        if not fits or (wanted is float and not value > 0):
            words = "a number above 0" if wanted is float else f"of type {wanted.__name__}"
            raise ConfigError(f"“{key}” must be {words}.")
    for setting in fields(kind):
        if setting.default is setting.default_factory is MISSING and not table.get(setting.name):
            raise ConfigError(f"{where} needs “{setting.name}”.")
    if section in _SCHEMES:
        _check_url(table["url"], _SCHEMES[section])
    if not str(table.get("token", "")).isascii():
        raise ConfigError("“token” is not one of Cutterhead's.")
    return kind(**table)


def _check_url(url: str, schemes: tuple[str, ...]) -> None:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ConfigError(f"“{url}” is not an address such as {schemes[-1]}://host:port.")
