"""Posts a second from the submission topic to the assignment topic, exactly once.

    python benchmarks/topic_to_topic.py FILE [--rounds N] [--brokers HOST:PORT]

Each round ingests FILE into topics of its own and then times a worker from joining its group to leaving it:
fetching, clustering, every transaction and the last snapshot. A first round, not counted, loads the compiled
model and warms the broker. A last one times the whole `pdhp worker` process, start-up included.
"""

import asyncio
import contextlib
import os
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import click
from aiokafka import TopicPartition

from deploy.local_kafka import LocalKafka
from topics.connection import Connection
from worker.app.service import Worker


def pdhp(connection: Connection, *args: str) -> None:
    settings = {f"PDHP_{name.upper()}": value for name, value in vars(connection).items()}
    command = [sys.executable, "-c", "from worker.cli import main; main()", *args]
    result = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    if result.returncode:
        raise click.ClickException(result.stderr)


async def committed_records(connection: Connection, topic: str) -> int:
    part, count = TopicPartition(topic, 0), 0
    async with connection.consumer() as consumer:
        consumer.assign([part])
        end = (await consumer.end_offsets([part]))[part]
        while await consumer.position(part) < end:
            count += len((await consumer.getmany(timeout_ms=100)).get(part, ()))
    return count


def in_this_process(connection: Connection) -> None:
    async def work() -> None:
        await Worker(connection, {}, stop_at_end=True).run()

    asyncio.run(work())


def as_a_command(connection: Connection) -> None:
    pdhp(connection, "worker", "--stop-at-end")


def measure(name: str, brokers: str, file: Path, work: Callable[[Connection], None]) -> float:
    group = f"benchmark-{uuid.uuid4().hex[:8]}"
    topics = {f"{t}_topic": f"{group}.{t}" for t in ("submissions", "assignments", "clusters", "rejected")}
    connection = Connection(brokers=brokers, group=group, **topics)
    pdhp(connection, "ingest", str(file))
    posts = asyncio.run(committed_records(connection, connection.submissions_topic))
    began = time.perf_counter()
    work(connection)
    seconds = time.perf_counter() - began
    outcomes = asyncio.run(committed_records(connection, connection.assignments_topic))
    if outcomes != posts:
        raise click.ClickException(f"{posts:,} posts went in and {outcomes:,} outcomes came out")
    click.echo(f"{name:<14} {posts:>10,} posts {seconds:>7.2f} s {posts / seconds:>10,.0f} posts/s")
    return posts / seconds


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--brokers", help="A running broker, where the topics are left. By default one is started.")
def main(file: Path, rounds: int, brokers: str | None) -> None:
    with contextlib.ExitStack() as stack:
        brokers = brokers or stack.enter_context(LocalKafka()).brokers
        measure("warm-up", brokers, file, in_this_process)
        rates = [measure(f"round {n + 1}", brokers, file, in_this_process) for n in range(rounds)]
        measure("with start-up", brokers, file, as_a_command)
    click.echo(f"median of {rounds} rounds: {statistics.median(rates):,.0f} posts/s")


if __name__ == "__main__":
    main()
