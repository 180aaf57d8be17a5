"""Every write for one input partition, each in a transaction that a previous owner can no longer commit."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable
from typing import Self

import msgspec
from aiokafka import TopicPartition

from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.sending import KeyValue, send_records
from pdhp_topics.kafka.transactions import Transactions
from pdhp_worker.checkpoint import changelog
from pdhp_worker.checkpoint.encoded import Encoded

TRANSACTION_SECONDS = 60
# A snapshot goes in transactions of 8 MB, so that none nears its timeout and steps commit in between.
CHUNKS_PER_TRANSACTION = 32
# A recovery reads all since the oldest live record. Past so many times the state, all is written anew.
READ_PER_STATE = 2


class Publisher:
    def __init__(self, connection: Connection, partition: int, transactions: Transactions) -> None:
        self.transactions = transactions
        self.topic_id = transactions.topic_ids[connection.submissions_topic]
        """Of the input. Nothing is committed once that has another."""
        self._connection = connection
        self.partition = partition
        self._producer = transactions.producer
        self._last_written = 0
        self._offset: int | None = None
        self._start = 0
        self._superseded: set[bytes] = set()
        self._stream_keys: set[bytes] = set()  # of the last snapshot that this owner wrote
        self._logged = self._logged_at_start = 0  # bytes

    @classmethod
    @contextlib.asynccontextmanager
    async def take_over(cls, connection: Connection, partition: int) -> AsyncIterator[Self]:
        """Fence the partition's previous owner. Kafka settles any transaction that it left open."""
        name, topics = f"{connection.group}-{partition}", [connection.submissions_topic]
        fenced = f"this worker stalled, and lost partition {partition} to another or to a timeout"
        async with Transactions.take_over(connection, name, topics, fenced, TRANSACTION_SECONDS) as own:
            yield cls(connection, partition, own)

    def adopt(self, keys: Iterable[bytes], start: int) -> None:
        """Go on from a changelog with these live keys, none of which lies before offset `start`."""
        self._superseded, self._start = set(keys), start

    async def write_barrier(self) -> int:
        """The offset of a new last record in the changelog: who reads that far has missed nothing."""
        async with self.transactions.one():
            await self._log([(changelog.BARRIER, b"")])
        return self._last_written

    async def publish(self, output: Encoded, progress: changelog.Progress) -> None:
        """Commit a step: its output, its progress record and the input offset, or none of them."""
        connection = self._connection
        noted = changelog.progress_records(progress)
        async with self.transactions.one():
            self._superseded.update(key for key, _ in noted)
            self._offset = progress.offset
            await asyncio.gather(
                self._send(connection.assignments_topic, output.assignments()),
                self._send(connection.clusters_topic, output.events()),
                self._send(connection.rejected_topic, output.rejections()),
                self._log(noted),
                self._send_offset(),
            )

    async def write_snapshot(self, manifest: changelog.Manifest, snapshot: changelog.Snapshot) -> None:
        """Replace the checkpoint. Call when its step is committed; later steps may be published meanwhile.

        The last transaction holds the manifest and the tombstones for all that it does not share with
        the snapshot before.
        """
        superseded, self._superseded = self._superseded - {changelog.BARRIER}, set()
        start, self._offset = self._last_written, manifest.offset
        manifest = msgspec.structs.replace(manifest, format=changelog.FORMAT, topic_id=self.topic_id)
        logged, records = self._logged, await asyncio.to_thread(changelog.SnapshotRecords, manifest, snapshot)
        shared = self._stream_keys & records.stream_keys.keys()
        fresh = records.size - sum(map(records.stream_keys.__getitem__, shared))
        if shared and logged - self._logged_at_start + fresh <= READ_PER_STATE * records.size:
            start, logged = self._start, self._logged_at_start
        else:
            shared = set()
        superseded -= shared
        self._superseded |= shared
        for part in changelog.in_parts(records.but_for(shared), CHUNKS_PER_TRANSACTION):
            async with self.transactions.one():
                superseded -= part.keys()
                self._superseded.update(part)
                await self._log(part.items())
                if changelog.MANIFEST in part:
                    await self._log((key, None) for key in superseded)
                    self._start, self._logged_at_start = start, logged
                    await self._send_offset()
        self._stream_keys = set(records.stream_keys)

    async def erase(self) -> None:
        """Leave no checkpoint at all."""
        async with self.transactions.one():
            await self._log((key, None) for key in self._superseded)

    async def _log(self, records: Iterable[KeyValue]) -> None:
        records = list(records)
        self._logged += sum(len(key or b"") + len(value or b"") for key, value in records)
        end = await send_records(self._producer, self._connection.changelog_topic, self.partition, records)
        self._last_written = max(self._last_written, end - 1)

    async def _send(self, topic: str, records: Iterable[KeyValue]) -> None:
        # An output topic that someone else created may have fewer partitions than the input.
        partitions = len(await self._producer.partitions_for(topic))
        await send_records(self._producer, topic, self.partition % partitions, records)

    async def _send_offset(self) -> None:
        # The metadata says where the checkpoint starts, so that a recovery skips what awaits compaction.
        source = TopicPartition(self._connection.submissions_topic, self.partition)
        offsets = {source: (self._offset, str(self._start))}
        await self._producer.send_offsets_to_transaction(offsets, self._connection.group)
