"""A site on loopback: a real OPC UA server, a real Mosquitto, a feed, and a link to cut."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from asyncua import Server, ua
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from cutterhead.local import programs
from cutterhead.local.supervisor import signal_when_orphaned

CLIENT = Path(__file__).parents[2] / "client"
HOST = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def eventually(holds: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Not so after {seconds} s.")
        time.sleep(0.1)


def scan(number: int, tags: int) -> dict[str, float]:
    """Every tag has another value in every scan."""
    return {f"Tag{tag:03}": round(number + tag / 1000, 3) for tag in range(tags)}


class Feed:
    """`cutterhead-feed` in a process of its own."""

    def __init__(self, config: Path) -> None:
        self.config, self._output = config, config.with_suffix(".out")
        self.command = [
            sys.executable,
            "-c",
            "from cutterhead_client.feed.command import main; main()",
            str(config),
        ]
        self.environment = os.environ | {"PYTHONPATH": str(CLIENT), "no_proxy": "*"}
        self.start()

    @classmethod
    def of(cls, config: Path, url: str, token: str, tunnel: int, source: str) -> Feed:
        config.write_text(f'url = "{url}"\ntoken = "{token}"\ntunnel = {tunnel}\n{source}\n')
        return cls(config)

    def start(self) -> None:
        with self._output.open("a") as output:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                stdout=output,
                stderr=output,
                preexec_fn=signal_when_orphaned(signal.SIGKILL),
            )

    @property
    def output(self) -> str:
        return self._output.read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


class _Loop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def _do(self, work: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(120)


class Plc(_Loop):
    """Its tags are read-only to clients, and have a history if asked."""

    def __init__(self, tags: int, history: bool = True) -> None:
        super().__init__()
        self.port, self.tags = free_port(), tags
        self.url = f"opc.tcp://{HOST}:{self.port}"
        self._do(self._start(history))

    async def _start(self, history: bool) -> None:
        self._server = Server()
        await self._server.init()
        self._server.set_endpoint(self.url)
        self._server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        space = await self._server.register_namespace("urn:tbm")
        self._nodes = {}
        for name, value in scan(-1, self.tags).items():
            self._nodes[name] = await self._server.nodes.objects.add_variable(space, name, value)
        await self._server.start()
        for node in self._nodes.values() if history else ():
            await self._server.historize_node_data_change(node, count=0)

    def is_followed(self) -> bool:
        """Whether a client has a subscription, beside the history's own."""
        subscriptions = self._server.iserver.subscription_service.subscriptions.values()
        return any(each.pub_request_callback for each in subscriptions)

    def write(self, number: int, moment: float) -> None:
        self._do(self._write(number, datetime.fromtimestamp(moment, UTC)))

    async def _write(self, number: int, stamp: datetime) -> None:
        for name, value in scan(number, self.tags).items():
            sent = ua.DataValue(
                ua.Variant(float(value), ua.VariantType.Double),
                SourceTimestamp=stamp,
                ServerTimestamp=stamp,
            )
            await self._server.write_attribute_value(self._nodes[name].nodeid, sent)

    def stop(self) -> None:
        self._do(self._server.stop())


class Broker:
    """Mosquitto, and a publisher with a topic for each tag."""

    def __init__(self, folder: Path, tags: int) -> None:
        self.port, self.tags, self._log = free_port(), tags, folder / "mosquitto.out"
        self.url = f"mqtt://{HOST}:{self.port}"
        (settings := folder / "mosquitto.conf").write_text(
            f"listener {self.port} {HOST}\nallow_anonymous true\nmax_queued_messages 0\n"
            f"set_tcp_nodelay true\nlog_type subscribe\nlog_type information\nuser root\n"
        )
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [programs.install("mosquitto") / "sbin" / "mosquitto", "-c", settings],
                stdout=log,
                stderr=log,
                preexec_fn=signal_when_orphaned(signal.SIGKILL),
            )
        eventually(lambda: "running" in self._log.read_text())
        self.publisher = Client(CallbackAPIVersion.VERSION2)
        self.publisher.connect(HOST, self.port)
        self.publisher.loop_start()

    def is_followed(self) -> bool:
        return "cutterhead-" in self._log.read_text()

    def write(self, number: int, moment: float) -> None:
        for name, value in scan(number, self.tags).items():
            sent = self.publisher.publish(
                f"tbm/{name}", json.dumps({"value": value, "time": moment}), 1
            )
        sent.wait_for_publish(60)

    def stop(self) -> None:
        self.publisher.disconnect()
        self.publisher.loop_stop()
        self._process.kill()
        self._process.wait()


class Link(_Loop):
    """Passes TCP on to a port, until it is cut."""

    def __init__(self, to: int) -> None:
        super().__init__()
        self.port, self._to, self._up = free_port(), to, True
        self._open: set[asyncio.StreamWriter] = set()
        self._do(asyncio.start_server(self._serve, HOST, self.port))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            if self._up:
                far_reader, far_writer = await asyncio.open_connection(HOST, self._to)
                await asyncio.gather(self._pass(reader, far_writer), self._pass(far_reader, writer))
        writer.close()

    async def _pass(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._open.add(writer)
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()
        self._open.discard(writer)
        writer.close()

    def cut(self) -> None:
        self._up = False
        for writer in list(self._open):
            self._loop.call_soon_threadsafe(writer.transport.abort)

    def mend(self) -> None:
        self._up = True
