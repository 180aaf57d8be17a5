"""What the benchmarks of the worker share."""

import contextlib
import dataclasses
import os
import subprocess
import sys
import uuid
from collections.abc import Iterator

import click
from aiokafka import TopicPartition

from deploy.local_kafka import LocalKafka
from topics.connection import Connection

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
    lines = []
    while text not in (line := process.stderr.readline()):
        if not line:
            raise click.ClickException(f"the worker ended: {''.join(lines)}")
        lines.append(line)
    return str(line)


async def committed_records(connection: Connection, topic: str) -> int:
    part, count = TopicPartition(topic, 0), 0
    async with connection.consumer(fetch_max_wait_ms=20) as consumer:
        consumer.assign([part])
        end = (await consumer.end_offsets([part]))[part]
        while await consumer.position(part) < end:
            count += len((await consumer.getmany(timeout_ms=100)).get(part, ()))
    return count
