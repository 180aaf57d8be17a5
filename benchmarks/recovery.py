"""How soon a killed worker's replacement publishes again, and what snapshots cost.

    python -m benchmarks.recovery FILE [--state file|streams|large] [--brokers HOST:PORT]

    file     the state of FILE, with 50 snapshots behind it
    streams  FILE dealt out to 10,000 streams
    large    made-up posts, each its own story with a long link, until the state is --megabytes

The state is built in this process. A `pdhp worker` then takes more posts and is killed, and another is
started at once. The time runs from the kill until a subscriber reads a new assignment: the session timeout,
start-up, loading and replay are all in it.

With `file`, a worker on the usual schedule then takes copies of the input for --seconds. The snapshots' share
is the processor time of taking and sending one, times their number, over the time that the worker ran.
"""

import asyncio
import base64
import contextlib
import itertools
import random
import time
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import click
import msgspec
from aiokafka import TopicPartition

from benchmarks.kafka_tools import (
    await_line,
    broker,
    brokers_option,
    fill,
    ingested,
    new_connection,
    worker_process,
)
from topics.connection import Connection
from topics.records import Post
from worker.app.inspection import read_status
from worker.app.partition import Partition
from worker.app.service import Worker

LINK_BYTES = 1400
POSTS_AFTER_SNAPSHOT = 20_000


def copies(posts: list[Post], streams: int) -> Iterator[bytes]:
    """The posts over and over, each time with new ids and later dates. Many streams are all kept alive."""
    first, span = posts[0].created_utc, posts[-1].created_utc - posts[0].created_utc + 1
    for lap in itertools.count():
        for number, post in enumerate(posts):
            age = (post.created_utc - first + lap * span) / (1 if streams == 1 else 20)
            copy = Post(f"{post.id}x{lap}", 10**9 + int(age), post.title, post.subreddit, post.url)
            copy.stream = f"stream{number % streams}"
            yield msgspec.json.encode(copy)


def one_offs() -> Iterator[bytes]:
    rng = random.Random(0)
    for number in itertools.count():
        title = " ".join("".join(rng.choices("bdfgklmnprtvz", k=9)) for _ in range(5))
        link = f"https://example.org/{base64.urlsafe_b64encode(rng.randbytes(LINK_BYTES)).decode()}"
        yield msgspec.json.encode(Post(f"p{number}", 10**9 + number, title, url=link))


@contextlib.asynccontextmanager
async def running(connection: Connection) -> AsyncIterator[tuple[Worker, Partition]]:
    worker = Worker(connection, {})
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(worker.run())
        while not worker.models.held:
            await asyncio.sleep(0.01)
        yield worker, worker.models.held[0]
        worker.stop()


async def build(connection: Connection, values: Iterator[bytes], posts: int, snapshots: int) -> float:
    """Returns the processor seconds that the last snapshot took."""
    async with running(connection) as (worker, partition):
        for _ in range(snapshots):
            goal = partition.offset + (count := posts // snapshots)
            await asyncio.to_thread(fill, connection, itertools.islice(values, count))
            while partition.offset < goal:
                await asyncio.sleep(0.01)
            async with worker.models._busy:
                await partition.rest()
                partition._schedule.note_step()
                began = time.process_time()
                await partition.save()
                cost = time.process_time() - began
    return cost


async def end_of_assignments(connection: Connection, beyond: int = 0) -> int:
    """Wait until a subscriber can read an assignment at or past this offset."""
    output = TopicPartition(connection.assignments_topic, 0)
    async with connection.consumer(fetch_max_wait_ms=20) as consumer, asyncio.timeout(300):
        consumer.assign([output])
        consumer.seek(output, beyond)
        await consumer.getone()
        return int((await consumer.end_offsets([output]))[output])


async def caught_up(connection: Connection) -> None:
    source = TopicPartition(connection.submissions_topic, 0)
    async with connection.consumer(group_id=connection.group) as consumer, asyncio.timeout(300):
        while await consumer.committed(source) != (await consumer.end_offsets([source]))[source]:
            await asyncio.sleep(0.1)
    await asyncio.sleep(1)  # for the last flush


def time_replacement(connection: Connection, values: Iterator[bytes]) -> None:
    with worker_process(connection) as victim:
        await_line(victim, "resumed")
        fill(connection, itertools.islice(values, POSTS_AFTER_SNAPSHOT))
        asyncio.run(caught_up(connection))
        end = asyncio.run(end_of_assignments(connection))
    killed = time.perf_counter()
    with worker_process(connection) as heir:
        fill(connection, itertools.islice(values, 100))
        asyncio.run(end_of_assignments(connection, end))
        seconds = time.perf_counter() - killed
        recovery = await_line(heir, "resumed").split(": ")[-1].strip()
        click.echo(f"published again {seconds:.1f} s after the kill ({recovery})")
        heir.terminate()
        heir.wait()


async def time_snapshots(connection: Connection, cost: float, seconds: float) -> None:
    async with running(connection) as (worker, partition):
        began = time.perf_counter()
        while time.perf_counter() - began < seconds and not (partition.finished and partition.stats.posts):
            await asyncio.sleep(0.05)
        stats, seconds = partition.stats, time.perf_counter() - began
        if worker.models.held.get(0) is not partition:
            raise click.ClickException("the worker was thrown out of its group")
        click.echo(
            f"{stats.posts / seconds:,.0f} posts/s for {seconds:.1f} s with {stats.snapshots} snapshot(s), "
            f"which took {stats.snapshots * cost / seconds:.1%} of the time; the worker kept its partition"
        )


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--state", type=click.Choice(["file", "streams", "large"]), default="file", show_default=True)
@click.option("--megabytes", type=click.IntRange(1), default=300, show_default=True)
@click.option("--seconds", type=click.IntRange(0), default=15, show_default=True)
@brokers_option
def main(file: Path, state: str, megabytes: int, seconds: int, brokers: str | None) -> None:
    with broker(brokers) as address:
        if state == "large":
            values, count = one_offs(), megabytes * 1_000_000 // LINK_BYTES
        else:
            posts = [msgspec.json.decode(value, type=Post) for value in ingested(address, file)]
            values, count = copies(posts, 10_000 if state == "streams" else 1), len(posts)
        connection, snapshots = new_connection(address), 50 if state == "file" else 1
        cost = asyncio.run(build(connection, values, count, snapshots))
        (status,) = asyncio.run(read_status(connection)).partitions
        click.echo(
            f"{len(status.clocks):,} stream(s), {status.checkpoint_bytes / 1e6:,.1f} MB, {snapshots} "
            f"snapshot(s) written; one takes {cost:.2f} s of processor time"
        )
        time_replacement(connection, values)
        if seconds and state == "file":
            fill(connection, itertools.islice(values, 40_000 * seconds))
            asyncio.run(time_snapshots(connection, cost, seconds))


if __name__ == "__main__":
    main()
