"""Rebuilding a partition's pipeline from Kafka alone: load the snapshot, then redo the published steps."""

import bisect
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from topics.connection import Connection
from worker.app import changelog
from worker.app.changelog import CheckpointError
from worker.app.publisher import Publisher
from worker.pipeline import Pipeline

START_AFRESH = "To cluster the topic's posts afresh, start the worker with a new --group"


class Recovered(NamedTuple):
    pipeline: Pipeline
    step: int
    offset: int
    replayed: int | None
    """Steps redone after the snapshot; None where there was no snapshot."""


async def recover(
    connection: Connection, publisher: Publisher, given: Mapping[str, Any], partition: int, partitions: int
) -> Recovered:
    """The state after the last committed step. Nothing is published on the way."""
    barrier = await publisher.write_barrier()
    source = TopicPartition(connection.submissions_topic, partition)
    options = {"group_id": connection.group, "auto_offset_reset": "none", "fetch_max_wait_ms": 10}
    async with connection.consumer(**options) as consumer:
        records = await _read_changelog(
            consumer, TopicPartition(connection.changelog_topic, partition), barrier
        )
        publisher.superseded = set(records) - {changelog.BARRIER}
        consumer.assign([source])
        first = (await consumer.beginning_offsets([source]))[source]
        end = (await consumer.end_offsets([source]))[source]
        committed = await consumer.committed(source)
        try:
            checkpoint = changelog.assemble(records)
            if checkpoint is None:
                if committed is not None:
                    raise CheckpointError(f"it is gone, though the group has read to offset {committed}")
                return Recovered(Pipeline(given, partition, partitions), 0, first, None)
            _check(checkpoint, source.topic, partitions, range(first, end), committed)
            pipeline = Pipeline.restore(checkpoint.sections, given, partition, partitions)
            checkpoint.sections.clear()
            consumer.seek(source, checkpoint.manifest.offset)
            await _replay(consumer, source, pipeline, checkpoint.progress)
        except ValueError as error:
            raise CheckpointError(
                f"cannot resume partition {partition} from the checkpoint of group {connection.group}: "
                f"{str(error).rstrip('.')}. {START_AFRESH}"
            ) from error
    return Recovered(pipeline, checkpoint.latest.step, checkpoint.latest.offset, len(checkpoint.progress))


async def _read_changelog(consumer: AIOKafkaConsumer, log: TopicPartition, barrier: int) -> changelog.Records:
    consumer.assign([log])
    consumer.seek(log, (await consumer.beginning_offsets([log]))[log])
    live: changelog.Records = {}
    while await consumer.position(log) <= barrier:
        for record in (await consumer.getmany(timeout_ms=100)).get(log, ()):
            if record.value is None:
                live.pop(record.key, None)
            else:
                live[record.key] = record.value
    return live


def _check(
    checkpoint: changelog.Checkpoint, topic: str, partitions: int, held: range, committed: int | None
) -> None:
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


async def _replay(
    consumer: AIOKafkaConsumer,
    source: TopicPartition,
    pipeline: Pipeline,
    steps: Sequence[changelog.Progress],
) -> None:
    ahead: list[ConsumerRecord] = []
    for step in steps:
        while await consumer.position(source) < step.offset:
            ahead += (await consumer.getmany(timeout_ms=100)).get(source, ())
        count = bisect.bisect_left(ahead, step.offset, key=lambda record: record.offset)
        if count != step.records:
            raise CheckpointError(
                f"step {step.step} read {step.records} records where {source.topic} now has {count} "
                "(the topic must not be compacted)"
            )
        if step.fed is not None:
            pipeline.replay(ahead[:count], step.fed)
        if step.flushed is not None:
            pipeline.replay_flush(step.flushed)
        del ahead[:count]
