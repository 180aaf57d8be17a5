"""Reading a partition's checkpoint, and the group's place in the input, out of Kafka."""

import asyncio
import contextlib
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from topics.connection import Connection
from worker.app import changelog
from worker.app.changelog import Checkpoint, CheckpointError


class Stored(NamedTuple):
    """What Kafka holds for one input partition. `problem` says why there is no `checkpoint` to be had."""

    checkpoint: Checkpoint | None
    problem: str | None
    keys: set[bytes]
    start: int
    """The changelog offset before which none of those live keys lies."""
    committed: int | None
    held: range
    """The input's offsets."""


def source_of(connection: Connection, number: int) -> TopicPartition:
    return TopicPartition(connection.submissions_topic, number)


def checkpoint_consumer(connection: Connection) -> contextlib.AbstractAsyncContextManager[AIOKafkaConsumer]:
    """It sees the group's offsets and does not join the group."""
    return connection.consumer(
        group_id=connection.group,
        auto_offset_reset="none",
        fetch_max_wait_ms=10,
        max_partition_fetch_bytes=8 << 20,
    )


async def read_stored(
    connection: Connection,
    consumer: AIOKafkaConsumer,
    number: int,
    partitions: int,
    barrier: int | None = None,
    in_use: bool = False,
) -> Stored:
    """Read up to the owner's `barrier`, or else to the end. If it is `in_use`, a worker may be writing."""
    source = source_of(connection, number)
    log = TopicPartition(connection.changelog_topic, number)
    consumer.assign([log])
    first = (await consumer.beginning_offsets([log]))[log]
    # The hint only saves time: whatever is wrong after following it is judged again on the whole changelog.
    for start in max(first, await _start_hint(connection, source)), first:
        committed = await consumer.committed(source)
        end = (await consumer.end_offsets([log]))[log] if barrier is None else barrier + 1
        records = await live_records(consumer, log, range(start, end))
        keys, held = set(records), await held_offsets(consumer, source)
        try:
            checkpoint = await asyncio.to_thread(changelog.assemble, records)
            if checkpoint is None:
                if committed is not None:
                    raise CheckpointError(f"it is gone, though the group has read to offset {committed}")
            else:
                _check(checkpoint, source.topic, partitions, held, None if in_use else committed)
            return Stored(checkpoint, None, keys, start, committed, held)
        except ValueError as error:
            problem = str(error)
    return Stored(None, problem, keys, first, committed, held)


async def held_offsets(consumer: AIOKafkaConsumer, part: TopicPartition) -> range:
    return range((await consumer.beginning_offsets([part]))[part], (await consumer.end_offsets([part]))[part])


async def live_records(consumer: AIOKafkaConsumer, part: TopicPartition, offsets: range) -> changelog.Records:
    """The last value of each key that is not tombstoned."""
    live: changelog.Records = {}
    if offsets:
        consumer.seek(part, offsets.start)
    while offsets and await consumer.position(part) < offsets.stop:
        for record in (await consumer.getmany(part, timeout_ms=20)).get(part, ()):
            if record.value is None:
                live.pop(record.key, None)
            elif record.key is not None:
                live[record.key] = record.value
    return live


async def _start_hint(connection: Connection, source: TopicPartition) -> int:
    async with connection.admin() as admin:
        with contextlib.suppress(KafkaError, KeyError, ValueError):
            return int((await admin.list_consumer_group_offsets(connection.group))[source].metadata or 0)
    return 0


def _check(checkpoint: Checkpoint, topic: str, partitions: int, held: range, committed: int | None) -> None:
    """Refuse a checkpoint that does not fit the input, of which Kafka now has the offsets `held`."""
    manifest, offset = checkpoint.manifest, checkpoint.latest.offset
    if manifest.topic != topic:
        raise CheckpointError(f"it was made from topic {manifest.topic}, not {topic}")
    if manifest.partitions != partitions:
        raise CheckpointError(f"{topic} had {manifest.partitions} partitions and now has {partitions}")
    if held.start > manifest.offset:
        raise CheckpointError(
            f"it needs offsets {manifest.offset} to {held.start - 1} of {topic}, which Kafka has deleted "
            "(raise the topic's retention.ms)"
        )
    if held.stop < offset:
        raise CheckpointError(f"it has read to offset {offset}, but {topic} now ends at {held.stop}")
    # None is no fault: Kafka forgets the offsets of a group that stays empty for a week.
    if committed not in (None, offset):
        raise CheckpointError(
            f"it has read to offset {offset}, but the group's offset is {committed} "
            "(if that was reset, set it back)"
        )
