"""What the benchmarks of the worker share."""

import asyncio
import contextlib
import dataclasses
import os
import subprocess
import sys
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from deploy.local_kafka import LocalKafka
from topics.connection import Connection
from topics.following import follow
from topics.sending import send_records
from topics.setup import ensure_topics

PDHP = [sys.executable, "-c", "from worker.cli import main; main()"]

brokers_option = click.option(
    "--brokers", help="A running broker, where the topics are left. By default one is started."
)


@contextlib.contextmanager
def broker(address: str | None) -> Iterator[str]:
    with contextlib.ExitStack() as stack:
        yield address or stack.enter_context(LocalKafka()).brokers


def new_connection(brokers: str, source: Connection | None = None) -> Connection:
    """A group and topics of its own, except for the submission topic of `source`."""
    group = f"benchmark-{uuid.uuid4().hex[:8]}"
    return Connection(
        brokers=brokers,
        group=group,
        submissions_topic=source.submissions_topic if source else f"{group}.submissions",
        assignments_topic=f"{group}.assignments",
        clusters_topic=f"{group}.clusters",
        rejected_topic=f"{group}.rejected",
    )


def environment(connection: Connection) -> dict[str, str]:
    names = [field.name for field in dataclasses.fields(connection) if field.name.endswith("_topic")]
    given = {f"PDHP_{name.upper()}": getattr(connection, name) for name in ["brokers", "group", *names]}
    return os.environ | given


def pdhp(connection: Connection, *args: str) -> None:
    result = subprocess.run([*PDHP, *args], env=environment(connection), capture_output=True, text=True)
    if result.returncode:
        raise click.ClickException(result.stderr)


@contextlib.contextmanager
def worker_process(connection: Connection) -> Iterator[subprocess.Popen[str]]:
    """`pdhp worker`, killed on the way out. Its log is on `stderr`."""
    command = [*PDHP, "worker", "--web-port=0"]
    with subprocess.Popen(command, env=environment(connection), stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def await_line(process: subprocess.Popen[str], text: str) -> str:
    assert process.stderr is not None
    lines: list[str] = []
    while text not in (line := process.stderr.readline()):
        if not line:
            raise click.ClickException(f"the worker ended: {''.join(lines)}")
        lines.append(line)
    return str(line)


def committed_values(connection: Connection, topic: str) -> list[bytes]:
    async def read() -> list[bytes]:
        return [value async for values in follow(connection, topic, stop_at_end=True) for value in values]

    return asyncio.run(read())


def ingested(brokers: str, file: Path) -> list[bytes]:
    """The records that `pdhp ingest` makes of a file."""
    pdhp(connection := new_connection(brokers), "ingest", str(file))
    return committed_values(connection, connection.submissions_topic)


def fill(connection: Connection, values: Iterable[bytes]) -> None:
    """Append to the submission topic, which is created if need be."""

    async def send() -> None:
        await ensure_topics(connection, changelog=True)
        async with connection.producer() as producer:
            await send_records(producer, connection.submissions_topic, 0, ((None, value) for value in values))

    asyncio.run(send())
