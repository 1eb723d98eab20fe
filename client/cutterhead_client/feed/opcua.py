"""Readings from an OPC UA server, by browsing, reading and subscribing alone.

What was missed while the feed was away is taken from the server's history, where it keeps one.
"""

import asyncio
import time
from datetime import UTC, datetime
from itertools import batched
from typing import Any

from asyncua import Client, Node, ua

from cutterhead_client.feed.config import OpcUaConfig, Setup
from cutterhead_client.feed.queue import Queue
from cutterhead_client.feed.scans import Reading, Scans, Value, as_value
from cutterhead_client.feed.status import Status

MOST_TAGS = 4999
_HISTORY_WINDOW, _LONGEST_HISTORY = 600, 7 * 86_400
# A PLC's clock that is further than this from its server's is not believed.
_CLOCK_SLACK = 30
# A machine at rest changes no tag. It gets a row this often, so that it is not taken for silent.
_REST_SECONDS = 10
_QUIET_SECONDS = 5
_NODES_A_CALL = 500
_NO_HISTORY = (
    ua.StatusCodes.BadHistoryOperationUnsupported,
    ua.StatusCodes.BadServiceUnsupported,
    ua.StatusCodes.BadNotImplemented,
    ua.StatusCodes.BadNotReadable,
    ua.StatusCodes.BadUserAccessDenied,
    ua.StatusCodes.BadNoData,
)


class SourceError(Exception):
    pass


def follow(source: OpcUaConfig, setup: Setup, queue: Queue, status: Status) -> None:
    asyncio.run(_follow(source, queue, status))


async def _follow(source: OpcUaConfig, queue: Queue, status: Status) -> None:
    client = Client(source.url, timeout=20, watchdog_intervall=10)
    # A feed that is killed must not hold one of a PLC's few sessions for long.
    client.session_timeout = 60_000
    client.application_uri = source.application_uri or client.application_uri
    if source.username:
        client.set_user(source.username)
        client.set_password(source.password)
    await client.set_security_string(source.security)
    async with client:
        tags = {client.get_node_from_string(node): name for name, node in source.tags.items()}
        tags = tags or await _browse(client.get_node_from_string(source.node))
        if not tags:
            raise SourceError(f"there is no variable below {source.node}")
        await _Session(client, tags, queue, status).run(source.interval_seconds)


async def _browse(root: Node) -> dict[Node, str]:
    """Each variable below a node, with its path."""
    tags: dict[Node, str] = {}
    parents, seen = [(root, "")], {root.nodeid}
    for parent, path in parents:
        for child in await parent.get_children_descriptions():
            is_property = child.ReferenceTypeId == ua.NodeId(ua.ObjectIds.HasProperty)
            if child.NodeId in seen or not child.NodeId.NamespaceIndex or is_property:
                continue
            seen.add(child.NodeId)
            node, name = Node(root.session, child.NodeId), f"{path}{child.BrowseName.Name}"
            if child.NodeClass == ua.NodeClass.Variable:
                tags[node] = name
            elif child.NodeClass == ua.NodeClass.Object:
                parents.append((node, f"{name}/"))
        if len(seen) > 4 * MOST_TAGS or len(tags) > MOST_TAGS:
            raise SourceError(f"it has over {MOST_TAGS:,} variables; choose a “node” or “tags”")
    return tags


class _Session:
    def __init__(self, client: Client, tags: dict[Node, str], queue: Queue, status: Status) -> None:
        self._client, self._tags, self._queue, self._status = client, tags, queue, status
        self._scans = Scans(queue)
        self._inbox: list[tuple[str, ua.DataValue]] = []
        self._started: set[str] = set()
        self._ended: Any = None

    def datachange_notification(self, node: Node, value: Any, data: Any) -> None:
        self._inbox.append((self._tags[node], data.monitored_item.Value))

    def status_change_notification(self, change: Any) -> None:
        self._ended = change.Status.name

    async def run(self, interval: float) -> None:
        recorded = await self._subscribe(interval)
        now = await self._server_time()
        await self._catch_up(recorded, now)
        heard = time.monotonic()
        while not self._status.stopping.is_set():
            await asyncio.sleep(0.25)
            if self._ended:
                raise SourceError(f"it ended the subscription ({self._ended})")
            if self._inbox:
                heard = time.monotonic()
                self._store(now)
            elif time.monotonic() - heard > _QUIET_SECONDS + interval:
                now = await self._server_time()
                self._rest(now)
                await asyncio.sleep(1)

    async def _subscribe(self, interval: float) -> list[Node]:
        """Returns the nodes of which the server keeps a history."""
        subscription = await self._client.create_subscription(min(interval, 1) * 500, self)
        recorded, unknown = [], []
        for nodes in batched(self._tags, _NODES_A_CALL, strict=False):
            made = await subscription.subscribe_data_change_many(
                list(nodes), queuesize=100, sampling_interval=interval * 1000
            )
            levels = await self._client.read_attributes(nodes, ua.AttributeIds.AccessLevel)
            for node, result, level in zip(nodes, made, levels, strict=True):
                if isinstance(result, ua.UaStatusCodeError):
                    unknown.append(self._tags[node])
                elif int(_value(level) or 0) & ua.AccessLevel.HistoryRead.mask:
                    recorded.append(node)
        self._status.ails(
            f"The OPC UA server does not give {', '.join(unknown[:5])}." * bool(unknown)
        )
        return recorded

    async def _server_time(self) -> float:
        clock = self._client.get_node(ua.NodeId(ua.ObjectIds.Server_ServerStatus_CurrentTime))
        return float((await clock.read_value()).timestamp())

    async def _catch_up(self, recorded: list[Node], now: float) -> None:
        scans = self._scans
        if not (recorded and now - _LONGEST_HISTORY < scans.until < now):
            scans.close()
            scans.held, scans.until = (
                {},
                max(now, scans.until) if scans.until < now + _CLOCK_SLACK else now,
            )
            return
        # Nobody knows what the other tags did meanwhile.
        scans.held = {tag: scans.held.get(tag) for tag in map(self._tags.__getitem__, recorded)}
        start = scans.until
        while start < now and not self._status.stopping.is_set():
            end = min(start + _HISTORY_WINDOW, now)
            span = [datetime.fromtimestamp(moment, UTC) for moment in (start, end + 2)]
            for nodes in batched(recorded, 20, strict=False):
                histories = await asyncio.gather(*(self._history(node, *span) for node in nodes))
                scans.add(
                    reading
                    for history in histories
                    for reading in history
                    if reading.time > scans.until
                )
            scans.close(start := end)

    async def _history(self, node: Node, start: datetime, end: datetime) -> list[Reading]:
        try:
            values = await node.read_raw_history(start, end, return_bounds=False)
        except ua.UaStatusCodeError as error:
            if error.code not in _NO_HISTORY:
                raise
            return []
        return [Reading(_stamp(each, True) or 0, self._tags[node], _value(each)) for each in values]

    def _store(self, now: float) -> None:
        scans, readings = self._scans, []
        arrived, self._inbox = self._inbox, []
        for tag, sent in arrived:
            first = tag not in self._started
            self._started.add(tag)
            stamp = _stamp(sent, first) or max(now, time.time())
            if first and (stamp <= scans.until or (tag not in scans.held and stamp <= now)):
                # A subscription opens with each tag's present value, however old that is.
                scans.held[tag] = _value(sent)
            else:
                readings.append(Reading(stamp, tag, _value(sent)))
        with self._queue.transaction():
            scans.add(readings)
            if readings:
                scans.close(readings[-1].time)

    def _rest(self, now: float) -> None:
        if self._inbox:
            return
        self._scans.close()
        while self._scans.held and (due := self._scans.until + _REST_SECONDS) < now - _CLOCK_SLACK:
            self._scans.repeat(max(due, now - 3 * _CLOCK_SLACK))


def _stamp(sent: ua.DataValue, may_be_old: bool = False) -> float | None:
    """The PLC's time of a reading, or else the server's."""
    source, server = (
        t.timestamp() if t else None for t in (sent.SourceTimestamp, sent.ServerTimestamp)
    )
    if not (source and server):
        return source or server
    return (
        source
        if abs(source - server) < _CLOCK_SLACK or (may_be_old and source < server)
        else server
    )


def _value(sent: ua.DataValue) -> Value:
    good = sent.StatusCode is None or sent.StatusCode.is_good()
    if not (good and sent.Value):
        return None
    value = as_value(sent.Value.Value)
    # A single-precision 2.1 would otherwise arrive as 2.0999999046325684.
    single = sent.Value.VariantType == ua.VariantType.Float and isinstance(value, float)
    return float(f"{value:.7g}") if single else value
