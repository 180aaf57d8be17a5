"""Posts a second from the submission topic to the assignment topic, exactly once.

    python -m benchmarks.topic_to_topic FILE [--rounds N] [--brokers HOST:PORT]

FILE is ingested once. Each round then times a new worker from joining its group to leaving it: fetching,
clustering, every transaction and the last snapshot. A first round, not counted, loads the compiled model and
warms the broker. Beside it, on the same topic:

    pdhp worker    the whole process, start-up included
    Faust agent    one that only forwards, at least once; timed from its first record, so with no start-up
    aiokafka copy  fetches and sends batches, with no parsing, group or transaction
"""

import asyncio
import logging
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import AsyncIterable, Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import click
import faust
from aiokafka import TopicPartition

from benchmarks.kafka_tools import broker, brokers_option, committed_values, new_connection, pdhp
from topics.connection import Connection
from topics.sending import send_records
from topics.setup import ensure_topics
from worker.app.service import Worker


def worker(connection: Connection, posts: int) -> float:
    async def work() -> None:
        await Worker(connection, {}, stop_at_end=True).run()

    began = time.perf_counter()
    asyncio.run(work())
    return time.perf_counter() - began


def worker_command(connection: Connection, posts: int) -> float:
    began = time.perf_counter()
    pdhp(connection, "worker", "--stop-at-end", "--web-port=0")
    return time.perf_counter() - began


def aiokafka_copy(connection: Connection, posts: int) -> float:
    async def copy() -> None:
        source, left = TopicPartition(connection.submissions_topic, 0), posts
        options = {"max_partition_fetch_bytes": 4 << 20, "fetch_max_wait_ms": 20}
        async with connection.consumer(**options) as consumer, connection.producer() as producer:
            consumer.assign([source])
            while left:
                records = (await consumer.getmany(timeout_ms=100)).get(source, ())
                await send_records(
                    producer, connection.assignments_topic, 0, ((r.key, r.value) for r in records)
                )
                left -= len(records)

    began = time.perf_counter()
    asyncio.run(copy())
    return time.perf_counter() - began


def faust_agent(connection: Connection, posts: int) -> float:
    """In a process of its own, so that it has none of our settings and leaves no tasks behind."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_run_faust_agent, connection, posts).result()


def _run_faust_agent(connection: Connection, posts: int) -> float:
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        return asyncio.new_event_loop().run_until_complete(_forward(connection, posts, folder))


async def _forward(connection: Connection, posts: int, folder: str) -> float:
    options: dict[str, Any] = {"web_enabled": False, "topic_disable_leader": True, "topic_partitions": 1}
    app = faust.App(connection.group, broker=f"kafka://{connection.brokers}", datadir=folder, **options)
    source, sink = (
        app.topic(name, value_serializer="raw")
        for name in (connection.submissions_topic, connection.assignments_topic)
    )
    done: asyncio.Future[float] = asyncio.get_running_loop().create_future()

    @app.agent(source)
    async def forward(stream: AsyncIterable[bytes]) -> None:
        began, left = 0.0, posts
        async for value in stream:
            began, left = began or time.perf_counter(), left - 1
            sent = await sink.send(value=value)
            if not left:
                await sent
                done.set_result(time.perf_counter() - began)

    await app.start()
    seconds = await done
    await app.stop()
    return seconds


def measure(name: str, source: Connection, posts: int, work: Callable[[Connection, int], float]) -> float:
    connection = new_connection(source.brokers, source)
    asyncio.run(ensure_topics(connection, changelog=True))
    seconds = work(connection, posts)
    outcomes = len(committed_values(connection, connection.assignments_topic))
    if outcomes != posts:
        raise click.ClickException(f"{name}: {posts:,} posts went in and {outcomes:,} records came out")
    click.echo(f"{name:<14} {posts:>10,} posts {seconds:>7.2f} s {posts / seconds:>10,.0f} posts/s")
    return posts / seconds


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@brokers_option
def main(file: Path, rounds: int, brokers: str | None) -> None:
    with broker(brokers) as address:
        pdhp(source := new_connection(address), "ingest", str(file))
        posts = len(committed_values(source, source.submissions_topic))
        measure("warm-up", source, posts, worker)
        ours = statistics.median(measure(f"round {n + 1}", source, posts, worker) for n in range(rounds))
        measure("pdhp worker", source, posts, worker_command)
        peer = measure("Faust agent", source, posts, faust_agent)
        floor = statistics.median(
            measure("aiokafka copy", source, posts, aiokafka_copy) for _ in range(rounds)
        )
    click.echo(
        f"median of {rounds} rounds: {ours:,.0f} posts/s, {ours / peer:.1f} times the Faust agent "
        f"and {ours / floor:.0%} of the aiokafka copy"
    )


if __name__ == "__main__":
    main()
