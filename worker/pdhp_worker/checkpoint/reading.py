"""Reading a partition's checkpoint, and the group's place in the input, out of Kafka."""

import asyncio
import contextlib
from collections.abc import Iterable
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition

from pdhp.errors import UserError
from pdhp.spool import Spool
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.questions import NO_ID, TopicIds, group_offsets, is_another
from pdhp_topics.kafka.spans import held_offsets, read_span
from pdhp_worker.checkpoint import changelog
from pdhp_worker.checkpoint.changelog import Checkpoint, CheckpointError


class Stored(NamedTuple):
    """What Kafka holds for one input partition. `problem` says why there is no `checkpoint` to be had."""

    checkpoint: Checkpoint | None
    problem: UserError | None
    keys: set[bytes]
    start: int
    """The changelog offset before which none of those live keys lies."""
    committed: int | None
    held: range
    """The input's offsets."""
    end: int = 0
    log_id: str = NO_ID
    """It was read to offset `end` of the changelog with this topic id."""

    @property
    def has_state(self) -> bool:
        """A reset leaves a checkpoint that has none, only an offset."""
        return bool(self.problem or (self.checkpoint and self.checkpoint.manifest.chunks))


def source_of(connection: Connection, number: int) -> TopicPartition:
    return TopicPartition(connection.submissions_topic, number)


def checkpoint_consumer(connection: Connection) -> contextlib.AbstractAsyncContextManager[AIOKafkaConsumer]:
    return connection.consumer(
        auto_offset_reset="none",
        fetch_max_wait_ms=10,
        retry_backoff_ms=20,  # Each first question about a topic is asked twice.
        max_partition_fetch_bytes=4 << 20,
    )


async def read_stored(
    connection: Connection,
    consumer: AIOKafkaConsumer,
    number: int,
    partitions: int,
    barrier: int | None = None,
    in_use: bool = False,
    earlier: Stored | None = None,
) -> Stored:
    """Read up to the owner's `barrier`, or else to the end. If it is `in_use`, a worker may be writing.

    If no snapshot has come since an `earlier` reading, only the rest is read, and `snapshot` is that one's.
    """
    source = source_of(connection, number)
    log = TopicPartition(connection.changelog_topic, number)
    first = (await consumer.beginning_offsets([log]))[log]
    async with connection.client() as client:
        committed, note = (await group_offsets(client, connection.group, source.topic)).get(
            number, (None, "")
        )
        ids = await TopicIds(client).of_existing(source.topic, log.topic)
    end = (await consumer.end_offsets([log]))[log] if barrier is None else barrier + 1

    async def judged(records: changelog.Records, start: int, known: Checkpoint | None = None) -> Stored:
        keys, held = set(records), await held_offsets(consumer, source)
        try:
            checkpoint = await asyncio.to_thread(changelog.assemble, records, known)
            if checkpoint is None:
                if committed is not None:
                    raise CheckpointError(f"it is gone, though the group has read to offset {committed}")
            else:
                await _check_topic(consumer, source, checkpoint, ids[source.topic], committed)
                _check(checkpoint, source.topic, partitions, held, None if in_use else committed)
        except UserError as error:
            return Stored(None, error.with_traceback(None), keys, start, committed, held)
        return Stored(checkpoint, None, keys, start, committed, held, end, ids[log.topic])

    # The short cuts only save time: whatever is wrong after one is judged again on the whole changelog.
    if earlier and earlier.log_id == ids[log.topic] != NO_ID and first <= earlier.start <= earlier.end <= end:
        records = await live_records(consumer, log, range(earlier.end, end), earlier.keys)
        same = records.get(changelog.MANIFEST) == b"" and earlier.keys <= records.keys()
        if same and not (stored := await judged(records, earlier.start, earlier.checkpoint)).problem:
            return stored
    for start in max(first, _start_hint(note)), first:
        if not (stored := await judged(await live_records(consumer, log, range(start, end)), start)).problem:
            break
    return stored


async def live_records(
    consumer: AIOKafkaConsumer, part: TopicPartition, offsets: range, before: Iterable[bytes] = ()
) -> changelog.Records:
    """The last value of each key that is not tombstoned. Keys that were live `before` start out empty."""
    live: changelog.Records = dict.fromkeys(before, b"")
    spool = Spool()
    async for records in read_span(consumer, part, offsets.start, offsets.stop):
        for record in records:
            if (value := record.value) is None:
                live.pop(record.key, None)
            elif record.key is not None:
                live[record.key] = spool.keep(value)
    return live


def _start_hint(note: str | None) -> int:
    return int(note) if note and note.isdecimal() else 0


async def _check_topic(
    consumer: AIOKafkaConsumer,
    source: TopicPartition,
    checkpoint: Checkpoint,
    topic_id: str,
    committed: int | None,
) -> None:
    """Refuse a checkpoint that was made from another topic, even one of the same name."""
    manifest, topic = checkpoint.manifest, source.topic
    if manifest.topic != topic:
        raise CheckpointError(f"it was made from topic {manifest.topic}, not {topic}")
    if is_another(manifest.topic_id, topic_id):
        raise CheckpointError(f"topic {topic} was deleted and made again after it was written")
    if NO_ID in (manifest.topic_id, topic_id) and committed is None:
        # A group's offset goes with its topic, but also expires. A new topic has only new records.
        newer = (await consumer.offsets_for_times({source: int(manifest.time * 1000)}))[source]
        oldest = (await consumer.offsets_for_times({source: 0}))[source]
        if newer is not None and newer == oldest and newer.offset < checkpoint.latest.offset:
            raise CheckpointError(
                f"topic {topic} seems to have been deleted and made again: the group's offset is gone, and "
                "no record is older than the snapshot "
                f"(if it was not, set the offset to {checkpoint.latest.offset})"
            )


def _check(checkpoint: Checkpoint, topic: str, partitions: int, held: range, committed: int | None) -> None:
    """Refuse a checkpoint that does not fit the input, of which Kafka now has the offsets `held`."""
    manifest, offset = checkpoint.manifest, checkpoint.latest.offset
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
