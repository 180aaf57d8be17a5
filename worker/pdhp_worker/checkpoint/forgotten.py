"""Requests outlive a pipeline's state: finding them all before a reset."""

import msgspec
from aiokafka import TopicPartition

from pdhp.errors import UserError
from pdhp.pipeline.packing import unpack
from pdhp.records import Change, Forget
from pdhp.records.boundary import read_record
from pdhp.records.changing import MARK
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.spans import held_offsets, read_span
from pdhp_worker.checkpoint import changelog
from pdhp_worker.checkpoint.reading import checkpoint_consumer


class _Ids(msgspec.Struct):
    ids: dict[str, msgspec.Raw] = {}


class _Section(msgspec.Struct):
    """Only what is needed of a snapshot's `partition`, so that the rest may be unusable."""

    forgotten: _Ids = msgspec.field(default_factory=_Ids)


def stored_requests(records: changelog.Records) -> tuple[list[str], changelog.Checkpoint | None]:
    """The ids in a changelog's live records, and its checkpoint if that can be read."""
    ids = changelog.forgotten_in(records)
    try:
        if (checkpoint := changelog.assemble(records)) is None or not checkpoint.manifest.chunks:
            return ids, checkpoint
        # The snapshot has them too, and in format 1 it alone has.
        section = unpack(checkpoint.snapshot.sections["partition"], _Section, "the snapshot")
    except UserError:
        return ids, None
    return [*ids, *section.forgotten.ids], checkpoint


async def input_requests(
    connection: Connection, source: TopicPartition, start: int
) -> list[tuple[int, Forget | Change]]:
    """The requests that a partition of the input holds from offset `start` on, with their offsets."""
    requests: list[tuple[int, Forget | Change]] = []
    async with checkpoint_consumer(connection) as consumer:
        held = await held_offsets(consumer, source)
        async for records in read_span(consumer, source, max(start, held.start), held.stop):
            for record in records:
                likely = record.value and (b'"forget' in record.value or MARK in record.value)
                if likely and isinstance(request := read_record(record.value), Forget | Change):
                    requests.append((record.offset, request))
    return requests
