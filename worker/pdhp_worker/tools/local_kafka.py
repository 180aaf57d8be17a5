"""A real single-node Apache Kafka on loopback."""

import base64
import contextlib
import os
import random
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from pdhp_worker.tools.toolchain import KafkaUnavailable, find_jars, find_java

__all__ = ["KafkaUnavailable", "LocalKafka", "free_port", "new_cluster_id"]

HOST = "127.0.0.1"
START_SECONDS = 120
STOP_SECONDS = 30

# The broker shares its cores with the worker, so it gets the cheap compiler and collector.
JAVA_OPTIONS = ["-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]

SINGLE_NODE = {
    "node.id": "1",
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "share.coordinator.state.topic.min.isr": "1",
}


def free_port(wanted: int = 0) -> int:
    # Below the system's own ports, one of which any new connection might take while Java starts.
    for port in () if wanted else random.SystemRandom().sample(range(12_000, 32_000), 20):
        with contextlib.suppress(OSError):
            return free_port(port)
    try:
        with socket.create_server((HOST, wanted)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        raise OSError(f"cannot listen on {HOST}:{wanted}: {error.strerror}") from error


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class LocalKafka:
    """A broker that runs for the length of a `with` block, at the address `brokers`.

    Port 0 takes a free one. With no `directory` the data is temporary. `properties` are laid over the
    broker's configuration. `listeners` maps the names of further listeners to their security protocols, and
    `addresses` then says where each is. `format_options` go to kafka-storage, such as `--add-scram`.
    `plugins` are folders or jars of further classes, such as a policy.
    Entering raises KafkaUnavailable where Java or Maven is missing.
    """

    def __init__(
        self,
        port: int = 0,
        directory: Path | None = None,
        properties: Mapping[str, str] | None = None,
        announce: Callable[[str], object] = lambda message: None,
        *,
        listeners: Mapping[str, str] | None = None,
        format_options: Sequence[str] = (),
        cluster_id: str | None = None,
        plugins: Sequence[Path] = (),
    ) -> None:
        self.properties = dict(properties or {})
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.addresses = {
            name: f"{HOST}:{free_port(port if name == 'PLAINTEXT' else 0)}" for name in self._protocols
        }
        self._directory = directory
        self._announce = announce
        self._plugins = plugins
        self._format_options = [f"--cluster-id={cluster_id or new_cluster_id()}", *format_options]

    @property
    def brokers(self) -> str:
        return self.addresses["PLAINTEXT"]

    def __enter__(self) -> Self:
        java, classes = find_java(), [find_jars(self._announce) / "*", *self._plugins]
        self._java = [java, *JAVA_OPTIONS, "-cp", os.pathsep.join(map(str, classes))]
        with contextlib.ExitStack() as stack:
            home = self._directory or stack.enter_context(tempfile.TemporaryDirectory(prefix="pdhp-kafka-"))
            folder = Path(home).resolve()
            self._configuration = self._configure(folder)
            self._log = folder / "kafka.log"
            if not (folder / "data" / "meta.properties").exists():
                options = [*self._format_options, "-c", self._configuration]
                if self._spawn("kafka.tools.StorageTool", "format", *options).wait():
                    raise self._failure("could not format its storage")
            stack.callback(self._stop)
            self.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def start(self) -> None:
        """Start the broker on the data and ports that it had, as after `kill`."""
        self._process = self._spawn("kafka.Kafka", self._configuration)
        self._wait_until_started()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def wait(self) -> None:
        """Block while the broker runs. Its ending by itself is an error."""
        raise self._failure(f"stopped with status {self._process.wait()}")

    def _spawn(self, *args: str) -> subprocess.Popen[bytes]:
        with self._log.open("wb") as log:
            return subprocess.Popen([*self._java, *args], stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def _configure(self, folder: Path) -> str:
        properties = {
            **SINGLE_NODE,
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(map(":".join, self._protocols.items())),
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "log.dirs": (folder / "data").as_posix(),
            **self.properties,
        }
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / "server.properties"
        # Java reads this file as Latin-1 with \u escapes.
        path.write_bytes("".join(f"{k}={v}\n" for k, v in properties.items()).encode("raw_unicode_escape"))
        return str(path)

    def _wait_until_started(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while b"Kafka Server started" not in self._log.read_bytes():
            if self._process.poll() is not None:
                raise self._failure("did not start")
            if time.monotonic() > deadline:
                raise self._failure(f"did not start in {START_SECONDS} s")
            time.sleep(0.1)

    def _stop(self) -> None:
        if self._directory is not None:  # Only data that is kept is worth an orderly shutdown.
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(STOP_SECONDS)
        self.kill()

    def _failure(self, what: str) -> OSError:
        lines = self._log.read_text(errors="replace").splitlines()
        causes = [line.strip() for line in lines if "Exception: " in line] or lines or ["its log is empty"]
        return OSError(f"Kafka {what}: {causes[-1]}")
