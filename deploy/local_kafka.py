"""A real single-node Apache Kafka on loopback."""

import base64
import contextlib
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from deploy.toolchain import KafkaUnavailable, find_jars, find_java

__all__ = ["KafkaUnavailable", "LocalKafka"]

HOST = "127.0.0.1"
START_SECONDS = 120
STOP_SECONDS = 30

# The broker shares its cores with the worker, so it gets the cheap compiler and collector.
JAVA_OPTIONS = ["-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]

SINGLE_NODE = {
    "node.id": "1",
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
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


class LocalKafka:
    """A broker that runs for the length of a `with` block, at the address `brokers`.

    Port 0 takes a free one. With no `directory` the data is temporary. `properties` are laid over the
    broker's configuration. Entering raises KafkaUnavailable where Java or Maven is missing.
    """

    def __init__(
        self,
        port: int = 0,
        directory: Path | None = None,
        properties: Mapping[str, str] | None = None,
        announce: Callable[[str], object] = lambda message: None,
    ) -> None:
        self.port = port
        self._directory = directory
        self._properties = properties or {}
        self._announce = announce

    @property
    def brokers(self) -> str:
        return f"{HOST}:{self.port}"

    def __enter__(self) -> Self:
        java = [find_java(), *JAVA_OPTIONS, "-cp", str(find_jars(self._announce) / "*")]
        with contextlib.ExitStack() as stack:
            home = self._directory or stack.enter_context(tempfile.TemporaryDirectory(prefix="pdhp-kafka-"))
            folder = Path(home).resolve()
            configuration = self._configure(folder)
            self._log = folder / "kafka.log"
            log = stack.enter_context(self._log.open("wb"))
            if not (folder / "data" / "meta.properties").exists():
                cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
                tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "-c", configuration]
                if subprocess.run([*java, *tool], stdout=log, stderr=log).returncode:
                    raise self._failure("could not format its storage")
            self._process = subprocess.Popen(
                [*java, "kafka.Kafka", configuration], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            stack.callback(self._stop)
            self._wait_until_started()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def wait(self) -> None:
        """Block while the broker runs. Its ending by itself is an error."""
        raise self._failure(f"stopped with status {self._process.wait()}")

    def _configure(self, folder: Path) -> str:
        try:
            with socket.create_server((HOST, self.port)) as client, socket.create_server((HOST, 0)) as quorum:
                self.port = client.getsockname()[1]
                controller = f"{HOST}:{quorum.getsockname()[1]}"
        except OSError as error:
            raise OSError(f"cannot listen on {self.brokers}: {error.strerror}") from error
        properties = {
            **SINGLE_NODE,
            "listeners": f"PLAINTEXT://{self.brokers},CONTROLLER://{controller}",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": (folder / "data").as_posix(),
            **self._properties,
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
        self._process.kill()
        self._process.wait()

    def _failure(self, what: str) -> OSError:
        lines = self._log.read_text(errors="replace").splitlines()
        causes = [line.strip() for line in lines if "Exception: " in line] or lines or ["its log is empty"]
        return OSError(f"Kafka {what}: {causes[-1]}")
