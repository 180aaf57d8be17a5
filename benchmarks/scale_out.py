"""Many small streams in one worker, one worker against two, and the router.

    python benchmarks/scale_out.py [--streams N] [--each N] [--posts N] [--brokers HOST:PORT]

Titles are made up: ten words each, half from a story and half from a Zipf law over 20,000. Every run is of
real `pdhp` processes. They start on an empty topic, the posts then appear at once as a transaction commits,
and the time runs until the last has its outcome. Memory is a process's peak, its last snapshot included.
"""

import asyncio
import contextlib
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator

import aiohttp
import click
import msgspec
from aiokafka.admin import NewTopic
from prometheus_client.parser import text_string_to_metric_families

from deploy.local_kafka import LocalKafka, free_port
from topics.connection import Connection
from topics.partitioning import home_partition
from topics.records import Post
from topics.sending import send_records
from topics.setup import ensure_topics
from worker.app.stats import SURVEY_SECONDS

LARGE_STREAMS = 8
SOURCE_PARTITIONS = 6
DAY = 86_400


def made_up(streams: list[str], count: int, days: int) -> Iterator[Post]:
    rng = random.Random(0)
    words = ["".join(rng.choices("bcdfghklmnprtvwz", k=7)) for _ in range(20_000)]
    zipf = list(itertools.accumulate(1 / rank for rank in range(50, 50 + len(words))))
    for number in range(count):
        turn, stream = divmod(number, len(streams))
        story = 8 * (turn // 5 + rng.randrange(10) + 997 * stream) % len(words)
        title = rng.sample(words[story : story + 8], 5) + rng.choices(words, cum_weights=zipf, k=5)
        created = 1_600_000_000 + number * days * DAY // count
        link = f"https://example.com/{number}"
        yield Post(f"{number:x}", created, " ".join(title), streams[stream], link, stream=streams[stream])


class Service:
    """A `pdhp` command, watched through its metrics."""

    def __init__(self, connection: Connection, *args: str) -> None:
        self._port, self._log = free_port(), tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-c", "from worker.cli import main; main()", *args, f"--web-port={self._port}"],
            env=os.environ | {f"PDHP_{name.upper()}": value for name, value in vars(connection).items()},
            stderr=self._log,
        )

    async def metric(self, name: str) -> float:
        if self.process.poll() is not None:
            raise self._failure()
        try:
            async with aiohttp.request("GET", f"http://127.0.0.1:{self._port}/metrics") as response:
                families = text_string_to_metric_families(await response.text())
        except aiohttp.ClientConnectionError:
            return 0
        return sum(sample.value for family in families for sample in family.samples if sample.name == name)

    def stop(self) -> float:
        """Its peak memory in MB."""
        self.process.terminate()
        _, status, usage = os.wait4(self.process.pid, 0)
        if status:
            raise self._failure()
        return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)

    def _failure(self) -> click.ClickException:
        self._log.seek(0)
        return click.ClickException(self._log.read())


async def until(condition: Callable[[], Awaitable[bool]]) -> None:
    async with asyncio.timeout(600):
        while not await condition():
            await asyncio.sleep(0.1)


async def total(services: list[Service], name: str) -> float:
    return sum([await service.metric(name) for service in services])


@contextlib.asynccontextmanager
async def workers(connection: Connection, count: int, partitions: int) -> AsyncIterator[list[Service]]:
    """So many, each holding its share of the partitions."""
    await ensure_topics(connection, partitions)
    services = [Service(connection, "worker") for _ in range(count)]

    async def settled() -> bool:
        return all([await each.metric("pdhp_partitions") == partitions // count for each in services])

    try:
        await until(settled)
        yield services
    finally:
        for service in services:
            service.process.kill()


async def measure(
    name: str,
    connection: Connection,
    topic: str,
    records: list[list[bytes]],
    services: list[Service],
    done: str,
) -> float:
    """Time the services on `records`, a list for each partition. `done` names their counter."""
    count = sum(map(len, records))
    options = {"transactional_id": connection.group, "transaction_timeout_ms": 600_000}
    async with connection.producer(**options) as producer, producer.transaction():
        for partition, values in enumerate(records):
            await send_records(producer, topic, partition, ((None, value) for value in values))
        idle_cpu = await total(services, "process_cpu_seconds_total")
        began = time.perf_counter()

    async def finished() -> bool:
        return await total(services, done) == count

    await until(finished)
    seconds = time.perf_counter() - began
    cpu = await total(services, "process_cpu_seconds_total") - idle_cpu  # Known on Linux only.
    await asyncio.sleep(SURVEY_SECONDS + 0.5)  # A worker counts its streams only so often.
    streams = await total(services, "pdhp_streams")
    memory = max(service.stop() for service in services)
    click.echo(
        f"{name:<14} {streams:>8,.0f} {count:>9,} {seconds:>8.1f} {count / seconds:>9,.0f} "
        f"{count / cpu if cpu else 0:>12,.0f} {memory:>8,.0f}"
    )
    return count / seconds


def fresh(brokers: str) -> Connection:
    group = f"benchmark-{uuid.uuid4().hex[:8]}"
    topics = {f"{t}_topic": f"{group}.{t}" for t in ("submissions", "assignments", "clusters", "rejected")}
    return Connection(brokers=brokers, group=group, **topics)


async def small_streams(brokers: str, count: int, each: int) -> None:
    connection, names = fresh(brokers), [f"small{number}" for number in range(count)]
    values = list(map(msgspec.json.encode, made_up(names, count * each, days=1)))
    async with workers(connection, 1, 1) as services:
        topic = connection.submissions_topic
        await measure("small streams", connection, topic, [values], services, "pdhp_posts_total")
    async with workers(connection, 1, 1) as (successor,):
        seconds = await successor.metric("pdhp_recovery_seconds")
        size = await successor.metric("pdhp_checkpoint_bytes") / 1e6
        click.echo(
            f"  restart: {size:,.0f} MB of snapshot in {seconds:.1f} s, peak {successor.stop():,.0f} MB"
        )


async def one_against_two(brokers: str, posts: list[Post]) -> float:
    halves: list[list[bytes]] = [[], []]
    for post in posts:
        halves[home_partition(post.stream, 2)].append(msgspec.json.encode(post))
    rates = []
    for name, count in ("one worker", 1), ("two workers", 2):
        connection = fresh(brokers)
        async with workers(connection, count, 2) as services:
            topic = connection.submissions_topic
            rates.append(await measure(name, connection, topic, halves, services, "pdhp_posts_total"))
    return rates[1] / rates[0]


async def router(brokers: str, posts: list[Post]) -> None:
    connection = fresh(brokers)
    source, values = f"{connection.group}.source", list(map(msgspec.json.encode, posts))
    async with connection.admin() as admin:
        await admin.create_topics([NewTopic(source, SOURCE_PARTITIONS, 1)])
    service = Service(connection, "route", source, "--stream-by=subreddit", "--partitions=2")

    async def routing() -> bool:
        return await service.metric("pdhp_router_partitions") == SOURCE_PARTITIONS

    try:
        await until(routing)
        spread = [values[partition::SOURCE_PARTITIONS] for partition in range(SOURCE_PARTITIONS)]
        await measure("router", connection, source, spread, [service], "pdhp_router_records_total")
    finally:
        service.process.kill()


async def run(brokers: str, streams: int, each: int, count: int) -> None:
    click.echo(f"{'':<14} {'streams':>8} {'posts':>9} {'seconds':>8} {'posts/s':>9} posts/CPU s  peak MB")
    await small_streams(brokers, streams, each)
    names = [f"large{number}" for number in range(100)]
    even = [
        [name for name in names if home_partition(name, 2) == home][: LARGE_STREAMS // 2] for home in (0, 1)
    ]
    posts = list(made_up(even[0] + even[1], count, days=30))
    ratio = await one_against_two(brokers, posts)
    await router(brokers, posts)
    click.echo(f"two workers do {ratio:.2f} times the work of one, on {os.cpu_count()} cores with the broker")


@click.command(help=__doc__)
@click.option("--streams", type=click.IntRange(1), default=10_000, show_default=True, help="Small ones.")
@click.option("--each", type=click.IntRange(1), default=20, show_default=True, help="Posts in a small one.")
@click.option(
    "--posts", type=click.IntRange(100), default=300_000, show_default=True, help="In the large ones."
)
@click.option("--brokers", help="A running broker, where the topics are left. By default one is started.")
def main(streams: int, each: int, posts: int, brokers: str | None) -> None:
    with contextlib.ExitStack() as stack:
        asyncio.run(run(brokers or stack.enter_context(LocalKafka()).brokers, streams, each, posts))


if __name__ == "__main__":
    main()
