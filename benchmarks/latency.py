"""How soon a subscriber can read a post's assignment, on a quiet stream.

    python -m benchmarks.latency FILE [--rate 20] [--seconds 60] [--brokers HOST:PORT]

A worker first clusters all of FILE but its end, so that its state is real. The rest is then sent one post
at a time, at random moments. Each is timed from just before its sending until a subscriber has it.
"""

import asyncio
import random
import time
from pathlib import Path

import click
import msgspec
import numpy as np
from aiokafka import TopicPartition

from benchmarks.kafka_tools import (
    await_line,
    broker,
    brokers_option,
    fill,
    ingested,
    new_connection,
    pdhp,
    worker_process,
)
from topics.connection import Connection
from topics.records import Assignment


async def measure(connection: Connection, values: list[bytes], rate: float) -> list[float]:
    sent: dict[str, list[float]] = {}
    delays: list[float] = []
    output = TopicPartition(connection.assignments_topic, 0)
    async with connection.producer() as producer, connection.consumer() as consumer:
        consumer.assign([output])
        await consumer.seek_to_end(output)

        async def send() -> None:
            rng, due = random.Random(0), time.perf_counter()
            for value in values:
                due += rng.expovariate(rate)
                await asyncio.sleep(due - time.perf_counter())
                sent.setdefault(msgspec.json.decode(value)["id"], []).append(time.perf_counter())
                await producer.send(connection.submissions_topic, value, partition=0)

        async with asyncio.timeout(2 * len(values) / rate + 60), asyncio.TaskGroup() as tasks:
            tasks.create_task(send())
            while len(delays) < len(values):
                outcome = msgspec.json.decode((await consumer.getone()).value, type=Assignment)
                delays.append(time.perf_counter() - sent[outcome.id].pop(0))
    return delays


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--rate", type=click.FloatRange(0.1), default=20, show_default=True, help="Posts a second.")
@click.option("--seconds", type=click.IntRange(1), default=60, show_default=True)
@brokers_option
def main(file: Path, rate: float, seconds: int, brokers: str | None) -> None:
    with broker(brokers) as address:
        values, count = ingested(address, file), max(round(rate * seconds), 1)
        fill(connection := new_connection(address), values[:-count])
        pdhp(connection, "worker", "--stop-at-end", "--web-port=0")
        with worker_process(connection) as worker:
            await_line(worker, "resumed")
            delays = np.array(asyncio.run(measure(connection, values[-count:], rate)))
    median, high = np.percentile(delays, [50, 99])
    click.echo(
        f"{len(delays):,} posts at {rate:g} a second: median {median:.3f} s, 99% within {high:.3f} s, "
        f"longest {delays.max():.3f} s; {np.mean(delays <= 1):.1%} within one second"
    )


if __name__ == "__main__":
    main()
