"""Discarding a pipeline's state, so that the next worker starts anew at a chosen place in the input."""

import asyncio
import contextlib
import itertools
import sys
import time
from typing import Any, Literal

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import NewPartitions

from pdhp.errors import UserError
from pdhp.records import Change, ClusterEvent, Forget
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.sending import send_records
from pdhp_topics.kafka.setup import APPEAR_SECONDS, ensure_topics, partition_counts
from pdhp_topics.kafka.spans import held_offsets
from pdhp_worker.admin.inspection import Status, count_workers, read_status
from pdhp_worker.app.sweeper import corrected
from pdhp_worker.checkpoint.changelog import Manifest, Records, Snapshot
from pdhp_worker.checkpoint.changes import in_force_at
from pdhp_worker.checkpoint.encoded import event_records
from pdhp_worker.checkpoint.forgotten import input_requests, stored_requests
from pdhp_worker.checkpoint.publisher import Publisher
from pdhp_worker.checkpoint.reading import checkpoint_consumer, live_records, source_of

Start = Literal["earliest", "latest"] | float
"""A number is a Kafka record time, in seconds since 1970."""


async def plan_reset(connection: Connection, start: Start) -> tuple[Status, list[int]]:
    """The present state, and each partition's new start."""
    status = await read_status(connection)
    _refuse_workers(connection, status.workers)
    async with checkpoint_consumer(connection) as consumer:
        sources = [source_of(connection, p.partition) for p in status.partitions]
        return status, [await _offset_at(consumer, source, start) for source in sources]


async def reset(connection: Connection, offsets: list[int]) -> int:
    """Returns how many clusters were ended. A reset that is cut short can be run again."""
    count = len(offsets)
    async with connection.admin() as admin:
        _refuse_workers(connection, await count_workers(admin, connection.group))
        if 0 < (await partition_counts(admin)).get(connection.changelog_topic, 0) < count:
            await admin.create_partitions({connection.changelog_topic: NewPartitions(count)})
            async with asyncio.timeout(APPEAR_SECONDS):
                while (await partition_counts(admin))[connection.changelog_topic] < count:
                    await asyncio.sleep(0.05)
        await ensure_topics(connection, changelog=True)
        counts = await partition_counts(admin)
    # The changelog has more partitions than the input if that was made again with fewer.
    logs = range(counts[connection.changelog_topic])
    async with contextlib.AsyncExitStack() as stack:
        publishers = [await stack.enter_async_context(Publisher.take_over(connection, n)) for n in logs]
        # All of them for every partition, as streams may have moved.
        forgotten: dict[str, None] = {}
        changes: list[dict[str, Any]] = []
        latest: dict[str, Any] = {}
        for publisher, start in itertools.zip_longest(publishers, offsets):
            ids, at_start, at_end = await _adopt(connection, publisher, start)
            forgotten |= dict.fromkeys(ids)
            # A partition that was added after a change has no record of it.
            changes.append({name: value for name, value in latest.items() if name not in at_end} | at_start)
            latest = at_end | latest
        ended, run = 0, int(time.time())
        for number in range(counts[connection.clusters_topic]):
            events = await _current_events(connection, number)
            await _end_clusters(connection, number, events, set(forgotten))
            ended += sum(event.is_live for event in events)
            run = max([run, *(event.run + 1 for event in events)])
        for publisher, offset, changed in zip(publishers, offsets, changes, strict=False):
            empty = Manifest(
                0, offset, connection.submissions_topic, count, time.time(), run=run, changed=changed
            )
            await publisher.write_snapshot(empty, Snapshot({}, {}, list(forgotten)))
        for publisher in publishers[count:]:
            await publisher.erase()
    return ended


async def _adopt(
    connection: Connection, publisher: Publisher, start: int | None
) -> tuple[list[str], dict[str, Any], dict[str, Any]]:
    """Let the publisher replace a partition's changelog. `start` is None if it has no input any more.

    Returns the posts that must stay forgotten, and what `pdhp set` has given at `start` and at the end.
    """
    log = TopicPartition(connection.changelog_topic, publisher.partition)
    records = await _read_all(connection, log, await publisher.write_barrier() + 1)
    publisher.adopt(records, 0)
    ids, checkpoint = stored_requests(records)
    if start is None:
        return ids, {}, {}
    changed = checkpoint.latest.changed if checkpoint else {}
    unread = read_to = 0
    if checkpoint and checkpoint.manifest.topic_id == publisher.topic_id:
        manifest, read_to = checkpoint.manifest, checkpoint.latest.offset
        # Going back past a change takes the value from before it.
        unread = manifest.offset if manifest.chunks and not (changed and start < read_to) else 0
    requests = await input_requests(connection, source_of(connection, publisher.partition), unread)
    ids += [request.forget for _, request in requests if isinstance(request, Forget)]
    changes = [(offset, request) for offset, request in requests if isinstance(request, Change)]
    return ids, in_force_at(start, changed, read_to, changes), in_force_at(sys.maxsize, changed, 0, changes)


def _refuse_workers(connection: Connection, workers: int) -> None:
    if workers:
        raise UserError(
            f"group {connection.group} has {workers} worker(s): stop them first. "
            "One that was killed is counted for 6 s more"
        )


async def _offset_at(consumer: AIOKafkaConsumer, source: TopicPartition, start: Start) -> int:
    held = await held_offsets(consumer, source)
    if isinstance(start, str):
        return held.start if start == "earliest" else held.stop
    found = (await consumer.offsets_for_times({source: max(int(start * 1000), 0)}))[source]
    return held.stop if found is None else min(int(found.offset), held.stop)


async def _read_all(connection: Connection, part: TopicPartition, end: int | None = None) -> Records:
    async with checkpoint_consumer(connection) as consumer:
        held = await held_offsets(consumer, part)
        return await live_records(consumer, part, range(held.start, end or held.stop))


async def _current_events(connection: Connection, number: int) -> list[ClusterEvent]:
    events = []
    for value in (await _read_all(connection, TopicPartition(connection.clusters_topic, number))).values():
        with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):  # another program's record
            events.append(msgspec.json.decode(bytes(value), type=ClusterEvent))
    return events


async def _end_clusters(
    connection: Connection, number: int, events: list[ClusterEvent], forgotten: set[str]
) -> None:
    """No model will ever end the live clusters, so subscribers would keep them for good."""
    last = []
    for event in events:
        quotes = not forgotten.isdisjoint(event.quoted)
        final = corrected(event, forgotten) if quotes else event
        if event.is_live:
            last.append(
                msgspec.structs.replace(final, event="ended", intensity=0.0, forgotten=None, forecast=None)
            )
        elif quotes:
            last.append(final)
    async with connection.producer() as producer:
        await send_records(producer, connection.clusters_topic, number, event_records(last))
