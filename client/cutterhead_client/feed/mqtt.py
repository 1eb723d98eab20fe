"""Readings from an MQTT broker. A message is acknowledged only once it is on disk."""

import json
import math
import time
import uuid
from datetime import datetime
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from cutterhead_client.feed.aside import Aside
from cutterhead_client.feed.config import MqttConfig, Setup
from cutterhead_client.feed.queue import Queue, Row
from cutterhead_client.feed.scans import LATE_SECONDS, Reading, Scans, as_value
from cutterhead_client.feed.status import Status

_TIME_KEYS = ("time", "timestamp", "ts", "t", "datetime", "date", "t_stamp", "time_str")
_VALUE_KEYS = ("value", "v", "val")
_QUALITY_KEYS = ("quality", "q")
_MOST_AT_ONCE = 5000


def follow(source: MqttConfig, setup: Setup, queue: Queue, status: Status) -> None:
    inbox: SimpleQueue[MQTTMessage] = SimpleQueue()
    client = _connect(source, setup, queue, status, inbox)
    messages = _Messages(source.topics, queue)
    try:
        while not status.stopping.is_set():
            taken = _take(inbox)
            with queue.transaction():
                messages.store(taken)
            for message in taken:
                client.ack(message.mid, message.qos)
    finally:
        client.disconnect()
        client.loop_stop()


def _connect(
    source: MqttConfig, setup: Setup, queue: Queue, status: Status, inbox: SimpleQueue[MQTTMessage]
) -> Client:
    # Under one name, the broker keeps the feed's messages while it is away.
    name = queue.recall("client_id") or f"cutterhead-{uuid.uuid4().hex[:12]}"
    queue.remember("client_id", name)
    client = Client(CallbackAPIVersion.VERSION2, name, clean_session=False, manual_ack=True)
    address = urlsplit(source.url)
    if secure := address.scheme == "mqtts":
        client.tls_set(str(setup.base / source.ca_file) if source.ca_file else None)
    if source.username:
        client.username_pw_set(source.username, source.password)

    def connected(client: Client, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            status.ails(f"{source.url} refuses the feed: {reason}.")
        else:
            client.subscribe([(topic, 1) for topic in source.topics])

    def subscribed(client: Client, _: Any, mid: int, reasons: Any, properties: Any) -> None:
        denied = any(reason.is_failure for reason in reasons)
        status.ails(f"{source.url} refuses a topic of {', '.join(source.topics)}." * denied)

    def lost(*_: Any) -> None:
        if not status.stopping.is_set():
            status.ails(status.fault or f"No connection to {source.url}.")

    client.on_connect, client.on_subscribe = connected, subscribed
    client.on_connect_fail = client.on_disconnect = lost
    client.on_message = lambda client, _, message: inbox.put(message)
    client.reconnect_delay_set(1, 15)
    client.connect_async(str(address.hostname), address.port or (8883 if secure else 1883), 30)
    client.loop_start()
    return client


def _take(inbox: SimpleQueue[MQTTMessage]) -> list[MQTTMessage]:
    taken: list[MQTTMessage] = []
    try:
        while len(taken) < _MOST_AT_ONCE:
            taken.append(inbox.get(timeout=0.002 if taken else 0.5))
    except Empty:
        pass
    return taken


class _Messages:
    """A message is a row or a list of rows, or else one reading of the tag that its topic names."""

    def __init__(self, topics: list[str], queue: Queue) -> None:
        self._queue, self._scans, self._aside = queue, Scans(queue), Aside(queue.folder)
        self._roots = [topic.partition("#")[0].partition("+")[0] for topic in topics]
        self._heard = self._closed = time.monotonic()
        self._latest, self._unsent = 0.0, True

    def store(self, messages: list[MQTTMessage]) -> None:
        rows: list[Row] = []
        readings: list[Reading] = []
        for message in (message for message in messages if message.payload):
            try:
                self._read(message, rows, readings)
            except (ValueError, RecursionError, OverflowError) as error:
                reason = f"A message on {message.topic} is no reading and no row: {error}"
                self._aside.keep_lines(message.topic, bytes(message.payload), reason[:400])
        self._queue.put_rows(rows)
        self._scans.add(readings)
        now = time.monotonic()
        if readings:
            self._heard, self._latest, self._unsent = now, readings[-1].time, True
        if self._unsent and self._latest and now - self._closed > 0.25:
            self._scans.close(self._latest)
            self._closed = now
        if self._unsent and now - self._heard > LATE_SECONDS:
            self._scans.send_early()
            self._unsent = False

    def _read(self, message: MQTTMessage, rows: list[Row], readings: list[Reading]) -> None:
        text = message.payload.decode("utf-8-sig").strip()
        sent: Any = text
        if text.startswith(("{", "[", '"')) or text in ("true", "false", "null"):
            sent = json.loads(text, parse_constant=lambda _: None, parse_float=_finite)
        fields = {key.lower(): v for key, v in sent.items()} if isinstance(sent, dict) else {}
        if isinstance(sent, list) or (fields and not fields.keys() & set(_VALUE_KEYS)):
            for row in sent if isinstance(sent, list) else [sent]:
                if not isinstance(row, dict):
                    raise ValueError("a list must hold objects")
                if any(key.lower() in _TIME_KEYS for key in row):
                    rows.append(_flat(row))
                elif not message.retain:
                    rows.append(_flat(row) | {"time": round(time.time(), 3)})
            return
        quality = _first(fields, _QUALITY_KEYS, True)
        bad = quality is False or str(quality).lower().startswith(("bad", "uncertain"))
        value = None if bad else as_value(_first(fields, _VALUE_KEYS, sent))
        roots = (
            root for root in self._roots if message.topic.startswith(root) and root != message.topic
        )
        tag = message.topic.removeprefix(max(roots, key=len, default=""))
        if message.retain:
            # The broker repeats a topic's last value to each new subscriber.
            self._scans.held.setdefault(tag, value)
        else:
            readings.append(Reading(_seconds(_first(fields, _TIME_KEYS, None)), tag, value))


def _first(fields: dict[str, Any], keys: tuple[str, ...], otherwise: Any) -> Any:
    return next((fields[key] for key in keys if key in fields), otherwise)


def _finite(number: str) -> float | None:
    return value if math.isfinite(value := float(number)) else None


def _flat(row: Row, path: str = "") -> Row:
    flat: Row = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{path}{key}/")
        else:
            flat[path + key] = int(value) if isinstance(value, bool) else value
    return flat


def _seconds(stamp: Any) -> float:
    """From ISO 8601, or seconds to nanoseconds since 1970. With none, the time of arrival."""
    if stamp is None:
        return round(time.time(), 3)
    if isinstance(stamp, str) and not stamp.replace(".", "", 1).isdecimal():
        return datetime.fromisoformat(stamp).timestamp()
    for per_second in (1, 1e3, 1e6, 1e9) if isinstance(stamp, str | int | float) else ():
        if 6e8 < (seconds := float(stamp) / per_second) < 4.1e9:
            return round(seconds, 6)
    raise ValueError(f"{stamp!r} is no time")
