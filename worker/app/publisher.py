"""Every write for one input partition, each in a transaction that a previous owner can no longer commit."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Self

import msgspec
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import ProducerFenced

from topics.connection import Connection
from topics.sending import KeyValue, send_records
from worker.app import changelog

if TYPE_CHECKING:
    from worker.pipeline import Output

TRANSACTION_SECONDS = 60

_encode = msgspec.json.Encoder().encode


class Publisher:
    def __init__(self, connection: Connection, partition: int, producer: AIOKafkaProducer) -> None:
        self._connection = connection
        self._partition = partition
        self._producer = producer
        self.superseded: set[bytes] = set()
        """The changelog keys that the next snapshot makes useless."""

    @classmethod
    @contextlib.asynccontextmanager
    async def take_over(cls, connection: Connection, partition: int) -> AsyncIterator[Self]:
        """Fence the partition's previous owner. Kafka settles any transaction that it left open."""
        async with connection.producer(
            transactional_id=f"{connection.group}-{partition}",
            transaction_timeout_ms=TRANSACTION_SECONDS * 1000,
            retry_backoff_ms=20,
        ) as producer:
            yield cls(connection, partition, producer)

    async def write_barrier(self) -> int:
        """The offset of a new last record in the changelog: who reads that far has missed nothing."""
        async with self._transaction():
            written = await self._producer.send_and_wait(
                self._connection.changelog_topic, b"", changelog.BARRIER, self._partition
            )
        return int(written.offset)

    async def publish(self, outputs: Sequence["Output"], progress: changelog.Progress) -> None:
        """Commit a step: its output, its progress record and the input offset, or none of them."""
        connection = self._connection
        records: dict[str, Iterable[KeyValue]] = {
            connection.assignments_topic: (
                (outcome.stream.encode(), _encode(outcome)) for out in outputs for outcome in out.assignments
            ),
            connection.clusters_topic: (
                (f"{event.stream}/{event.cluster}".encode(), _encode(event))
                for out in outputs
                for event in out.events
            ),
            connection.rejected_topic: ((None, _encode(cause)) for out in outputs for cause in out.rejected),
            connection.changelog_topic: self._noting(changelog.progress_records(progress)),
        }
        async with self._transaction():
            await asyncio.gather(*(self._send(topic, records[topic]) for topic in records))
            await self._send_offset(progress.offset)

    async def write_snapshot(self, manifest: changelog.Manifest, sections: Mapping[str, bytes]) -> None:
        """Replace the whole checkpoint: chunks, manifest, then tombstones for all that came before."""
        tombstones = [(key, None) for key in self.superseded if key != changelog.MANIFEST]
        self.superseded = set()
        records = itertools.chain(self._noting(changelog.snapshot_records(manifest, sections)), tombstones)
        async with self._transaction():
            await self._send(self._connection.changelog_topic, records)
            await self._send_offset(manifest.offset)

    def _noting(self, records: Iterable[tuple[bytes, bytes]]) -> Iterator[KeyValue]:
        for key, value in records:
            self.superseded.add(key)
            yield key, value

    async def _send(self, topic: str, records: Iterable[KeyValue]) -> None:
        # An output topic that someone else created may have fewer partitions than the input.
        partitions = len(await self._producer.partitions_for(topic))
        await send_records(self._producer, topic, self._partition % partitions, records)

    async def _send_offset(self, offset: int) -> None:
        source = TopicPartition(self._connection.submissions_topic, self._partition)
        await self._producer.send_offsets_to_transaction({source: offset}, self._connection.group)

    @contextlib.asynccontextmanager
    async def _transaction(self) -> AsyncIterator[None]:
        # No abort on failure: the process ends, and the next owner's take-over aborts for it.
        try:
            async with asyncio.timeout(TRANSACTION_SECONDS):
                await self._producer.begin_transaction()
                yield
                await self._producer.commit_transaction()
        except ProducerFenced as error:
            raise ConnectionError(
                f"this worker stalled, and lost partition {self._partition} to another or to a timeout; "
                "nothing is lost or repeated, and it can be started again"
            ) from error
        except TimeoutError as error:
            raise ConnectionError(
                f"Kafka at {self._connection.brokers} finished no transaction in {TRANSACTION_SECONDS} s"
            ) from error
