"""Rebuilding a partition's pipeline from Kafka alone: load the snapshot, then redo the published steps."""

import asyncio
import bisect
import contextlib
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from pdhp.choices import Choices
from pdhp.errors import DamagedStateError, UserError
from pdhp.pipeline import Pipeline
from pdhp.spool import Section, Spool
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.setup import START_AFRESH
from pdhp_worker.checkpoint.changelog import Checkpoint, CheckpointError, Manifest, Progress, Snapshot
from pdhp_worker.checkpoint.changes import hand_on
from pdhp_worker.checkpoint.publisher import Publisher
from pdhp_worker.checkpoint.reading import Stored, checkpoint_consumer, read_stored, source_of
from pdhp_worker.serving.thread import in_pipeline_thread


class Recovered(NamedTuple):
    pipeline: Pipeline
    manifest: Manifest
    """Of the snapshot that was loaded. It has no chunks where the pipeline is new."""
    latest: Manifest | Progress


class Rehearsal:
    """A recovery that starts before the partition is ours, while the group waits for a dead worker.

    It writes nothing and fences nobody. Whatever stands in its way is left for `recover` to report.
    """

    def __init__(self, connection: Connection, choices: Choices, partition: int, partitions: int) -> None:
        self.stored: Stored | None = None
        self._pipeline: Pipeline | None = None
        self.task = asyncio.create_task(self._run(connection, choices, partition, partitions))

    def pipeline_for(self, checkpoint: Checkpoint | None) -> tuple[Pipeline, Checkpoint] | None:
        """Ends it. If the checkpoint has only grown since, gives its pipeline and how far that is."""
        pipeline, done = self._pipeline, self.stored and self.stored.checkpoint
        self._pipeline = self.stored = None
        if pipeline and done and checkpoint and done.snapshot is checkpoint.snapshot:
            return pipeline, done
        return None

    async def _run(self, connection: Connection, choices: Choices, partition: int, partitions: int) -> None:
        with contextlib.suppress(Exception):
            async with checkpoint_consumer(connection) as consumer:
                stored = await read_stored(connection, consumer, partition, partitions, in_use=True)
                if (checkpoint := stored.checkpoint) and checkpoint.manifest.chunks:
                    pipeline = await _restore(checkpoint, choices, partition, partitions)
                    source = source_of(connection, partition)
                    await _replay(consumer, source, pipeline, checkpoint.manifest.offset, checkpoint.progress)
                    self.stored, self._pipeline = stored, pipeline


async def recover(
    connection: Connection,
    publisher: Publisher,
    choices: Choices,
    partition: int,
    partitions: int,
    rehearsal: Rehearsal | None = None,
) -> Recovered:
    """The state after the last committed step. Nothing is published on the way."""
    source = source_of(connection, partition)
    async with checkpoint_consumer(connection) as consumer:
        if rehearsal:
            await rehearsal.task
        earlier = rehearsal.stored if rehearsal else None
        stored = await _adopt(connection, consumer, publisher, partition, partitions, earlier)
        checkpoint = stored.checkpoint
        rehearsed = rehearsal and rehearsal.pipeline_for(checkpoint)
        try:
            if stored.problem:
                raise stored.problem
            if checkpoint is None or not checkpoint.manifest.chunks:
                start = (
                    checkpoint.manifest if checkpoint else _first(connection, partitions, stored.held.start)
                )
                pipeline = await in_pipeline_thread(Pipeline, choices, partition, partitions)
                pipeline.spool_sleepers()
                if checkpoint:
                    await in_pipeline_thread(hand_on, pipeline, checkpoint.manifest.changed)
                    await in_pipeline_thread(pipeline.forget, checkpoint.snapshot.forgotten)
                return Recovered(pipeline, start, start)
            if rehearsed:
                pipeline, done = rehearsed
            else:
                pipeline = await _restore(checkpoint, choices, partition, partitions)
                done = checkpoint._replace(progress=[])
            steps = checkpoint.progress[len(done.progress) :]
            await _replay(consumer, source, pipeline, done.latest.offset, steps)
        except DamagedStateError as error:
            raise CheckpointError(
                f"cannot resume partition {partition} from the checkpoint of group {connection.group}: "
                f"{str(error).rstrip('.')}. {START_AFRESH}"
            ) from error
        except UserError as error:
            raise UserError(
                f"cannot start partition {partition} of group {connection.group}: {error}"
            ) from error
    return Recovered(pipeline, checkpoint.manifest, checkpoint.latest)


async def install(
    connection: Connection, partition: int, partitions: int, sections: Mapping[str, Section], offset: int
) -> None:
    """Make a pipeline's sections the partition's first checkpoint, to go on at input `offset`.

    Raises UserError, and fences no worker, if the group has state there already.
    """

    def refuse_state(stored: Stored) -> None:
        if stored.has_state:
            raise UserError(
                f"group {connection.group} already has a checkpoint for partition {partition}: "
                "go on from that, or give another --group"
            )

    pipeline = await in_pipeline_thread(Pipeline.restore, sections, Choices(), partition, partitions)
    async with checkpoint_consumer(connection) as consumer:
        refuse_state(await read_stored(connection, consumer, partition, partitions, in_use=True))
        async with Publisher.take_over(connection, partition) as publisher:
            refuse_state(stored := await _adopt(connection, consumer, publisher, partition, partitions))
            manifest = _first(connection, partitions, offset, pipeline.waiting)
            if reset := stored.checkpoint:
                manifest = msgspec.structs.replace(manifest, run=reset.manifest.run)
                if reset.snapshot.forgotten or reset.manifest.changed:
                    await in_pipeline_thread(hand_on, pipeline, reset.manifest.changed)
                    await in_pipeline_thread(pipeline.forget, reset.snapshot.forgotten)
                    sections = await in_pipeline_thread(pipeline.snapshot, Spool())
            snapshot = Snapshot(dict(sections), pipeline.clocks(), pipeline.forgotten)
            await publisher.write_snapshot(with_settings(manifest, pipeline), snapshot)


def with_settings(manifest: Manifest, pipeline: Pipeline) -> Manifest:
    settings = msgspec.structs.asdict(pipeline.settings)
    return msgspec.structs.replace(manifest, settings=settings, changed=pipeline.changed)


def _first(connection: Connection, partitions: int, offset: int, waiting: int = 0) -> Manifest:
    return Manifest(0, offset, connection.submissions_topic, partitions, time.time(), waiting)


async def _adopt(
    connection: Connection,
    consumer: AIOKafkaConsumer,
    publisher: Publisher,
    partition: int,
    partitions: int,
    earlier: Stored | None = None,
) -> Stored:
    barrier = await publisher.write_barrier()
    stored = await read_stored(connection, consumer, partition, partitions, barrier, earlier=earlier)
    publisher.adopt(stored.keys, stored.start)
    return stored


async def _restore(checkpoint: Checkpoint, choices: Choices, partition: int, partitions: int) -> Pipeline:
    sections = checkpoint.snapshot.sections
    # An option may have been brought into line with a change that the snapshot has yet to meet.
    named = tuple(name for name in choices.named if name not in checkpoint.latest.changed)
    choices = msgspec.structs.replace(choices, named=named)
    pipeline = await in_pipeline_thread(Pipeline.restore, sections, choices, partition, partitions)
    pipeline.spool_sleepers()
    sections.clear()
    return pipeline


async def _replay(
    consumer: AIOKafkaConsumer,
    source: TopicPartition,
    pipeline: Pipeline,
    offset: int,
    steps: Sequence[Progress],
) -> None:
    if not steps:
        return
    consumer.assign([source])
    consumer.seek(source, offset)
    ahead: list[ConsumerRecord] = []
    for step in steps:
        while await consumer.position(source) < step.offset:
            ahead += (await consumer.getmany(timeout_ms=100, max_records=16_384)).get(source, ())
        count = bisect.bisect_left(ahead, step.offset, key=lambda record: record.offset)
        if count != step.records:
            raise CheckpointError(
                f"step {step.step} read {step.records} records where {source.topic} now has {count} "
                "(the topic must not be compacted)"
            )
        if step.fed is not None:
            await in_pipeline_thread(pipeline.replay, ahead[:count], step.fed)
        if step.flushed is not None:
            await in_pipeline_thread(pipeline.replay, (), step.flushed)
        del ahead[:count]
