"""A pipeline's condition as seen from outside, with or without a worker running."""

import asyncio
from typing import Any

import msgspec
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError, for_code

from pdhp.errors import DamagedStateError, UserError
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.setup import APPEAR_SECONDS, partition_counts
from pdhp_topics.kafka.spans import held_offsets
from pdhp_worker.checkpoint.changelog import Rejections
from pdhp_worker.checkpoint.reading import checkpoint_consumer, read_stored, source_of


class PartitionStatus(msgspec.Struct):
    """Offsets are the submission topic's. Times are in seconds since 1970."""

    partition: int
    offset: int
    end: int
    lag: int
    waiting: int = 0
    checkpoint_utc: float | None = None
    checkpoint_bytes: int = 0
    steps_to_replay: int = 0
    clocks: dict[str, float] = {}
    rejected: Rejections | None = None
    problem: str | None = None
    damaged: bool = False
    """The problem is one that only discarding the state may solve."""
    settings: dict[str, Any] = {}
    """All that are in force, once a worker has started."""
    changed: dict[str, Any] = {}
    """Those that `pdhp set` gave."""


class Status(msgspec.Struct):
    group: str
    workers: int
    partitions: list[PartitionStatus]


async def read_status(connection: Connection) -> Status:
    """Writes nothing and creates no topic."""
    async with connection.admin() as admin:
        counts = await partition_counts(admin, connection.submissions_topic, connection.changelog_topic)
        workers = await count_workers(admin, connection.group)
    if not (count := counts.get(connection.submissions_topic)):
        raise UserError(f"Kafka at {connection.brokers} has no topic {connection.submissions_topic}")
    logs, partitions = counts.get(connection.changelog_topic, 0), []
    async with checkpoint_consumer(connection) as consumer:
        for number in range(count):
            if number >= logs:
                held = await held_offsets(consumer, source_of(connection, number))
                partitions.append(status := PartitionStatus(number, held.start, held.stop, len(held)))
                if logs:
                    status.problem, status.damaged = "it was added after the pipeline's first start", True
                continue
            checkpoint, problem, _, _, committed, held, *_ = await read_stored(
                connection, consumer, number, count, in_use=bool(workers)
            )
            offset = checkpoint.latest.offset if checkpoint else committed or held.start
            status = PartitionStatus(number, offset, held.stop, max(held.stop - offset, 0))
            if problem:
                status.problem, status.damaged = str(problem), isinstance(problem, DamagedStateError)
            if checkpoint:
                status.changed = checkpoint.latest.changed
                status.settings = (
                    checkpoint.manifest.settings and checkpoint.manifest.settings | status.changed
                )
            if checkpoint and checkpoint.manifest.chunks:
                manifest, status.clocks = checkpoint.manifest, checkpoint.clocks
                status.checkpoint_utc, status.checkpoint_bytes = manifest.time, manifest.size
                status.waiting, status.steps_to_replay = checkpoint.latest.waiting, len(checkpoint.progress)
                status.rejected = checkpoint.latest.rejections
            partitions.append(status)
    return Status(connection.group, workers, partitions)


async def count_workers(admin: AIOKafkaAdminClient, group: str) -> int:
    deadline = asyncio.get_running_loop().time() + APPEAR_SECONDS
    while True:
        try:
            (reply,) = await admin.describe_consumer_groups([group])
            (described,) = reply.to_object()["groups"]
            if described["error_code"]:
                raise for_code(described["error_code"])(f"cannot describe group {group}")
            return len(described["members"])
        except KafkaError as error:  # A new or restarted cluster takes a moment to have a coordinator.
            if not error.retriable or asyncio.get_running_loop().time() > deadline:
                raise
        await asyncio.sleep(0.2)
