"""A consumer that no record's envelope can stop. It leans on aiokafka's private parts.

Kafka accepts records that aiokafka cannot decode, such as one with a header key that is not UTF-8, and
aiokafka then raises at every fetch from there on. We use no headers, so such a batch is read without them.
"""

from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from aiokafka import AIOKafkaConsumer
from aiokafka.consumer import fetcher
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.errors import UnsupportedCodecError
from aiokafka.record.default_records import _DefaultRecordBatchPy, _DefaultRecordPy
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import decode_varint

# A batch starts with its offset and then the length of the rest.
_LENGTH_AT, _REST_AT = 8, 12
# These are the machine's faults, not a record's.
_NOT_THE_RECORDS = MemoryError, UnsupportedCodecError

_ours: ContextVar["Consumer | None"] = ContextVar("ours", default=None)


def _without_headers(batch: Any) -> Iterator[Any]:
    batch._maybe_uncompress()
    buffer, at = batch._buffer, batch._pos
    end = at

    def number() -> int:
        nonlocal at
        value, at = decode_varint(buffer, at)
        return int(value)

    def text() -> bytes | None:
        nonlocal at
        if (size := number()) < 0:
            return None
        at += size
        return bytes(buffer[at - size : at])

    for _ in range(batch._num_records):
        length, at = decode_varint(buffer, end)
        end, at = at + length, at + 1  # The attributes are one byte, and unused.
        sent, offset = batch.first_timestamp + number(), batch.base_offset + number()
        sent = batch.max_timestamp if batch.timestamp_type == batch.LOG_APPEND_TIME else sent
        yield _DefaultRecordPy(offset, sent, batch.timestamp_type, text(), text(), [])


def _salvage(data: bytes) -> list[Any]:
    """If the batch will not even unpack, its records come empty, so that each still gets its rejection."""
    batch = _DefaultRecordBatchPy(data)
    try:
        return list(_without_headers(batch))
    except _NOT_THE_RECORDS:
        raise
    except Exception:  # The codecs' errors share no other base.
        offsets = range(batch.base_offset, batch.next_offset)
        return [
            _DefaultRecordPy(at, batch.max_timestamp, batch.timestamp_type, None, b"", []) for at in offsets
        ]


class _Batch:
    """What the fetcher asks of a batch. Copied, since `__getattr__` is slow where each has one record."""

    is_control_batch = False

    def __init__(self, batch: Any, data: memoryview) -> None:
        self._batch, self._data = batch, data
        self.validate_crc, self.next_offset = batch.validate_crc, batch.next_offset
        self.producer_id = batch.producer_id
        if self.producer_id is not None:  # Batches in Kafka's oldest formats have neither.
            self.base_offset, self.is_transactional = batch.base_offset, batch.is_transactional

    def __iter__(self) -> Iterator[Any]:
        try:
            return iter(list(self._batch))
        except _NOT_THE_RECORDS:
            raise
        except Exception:
            return iter(_salvage(bytes(self._data)))


class _Batches:
    """One partition's part of a fetch. A wrong checksum still raises, since the next fetch may be sound."""

    def __init__(self, data: bytes) -> None:
        self._records, self._rest = MemoryRecords(data), memoryview(data)
        self.has_next, self.size_in_bytes = self._records.has_next, self._records.size_in_bytes

    def next_batch(self) -> Any:
        batch, rest = self._records.next_batch(), self._rest
        size = _REST_AT + int.from_bytes(rest[_LENGTH_AT:_REST_AT])
        self._rest = rest[size:]
        return batch if batch.is_control_batch else _Batch(batch, rest[:size])


# A program that uses our client may have consumers of its own, which stay as they are.
fetcher.MemoryRecords = lambda data: _Batches(data) if _ours.get() else MemoryRecords(data)


class _BareRecords(PartitionRecords):  # type: ignore[misc]
    def _consumer_record(self, tp: Any, record: Any) -> Any:
        return record


def _partition_records(*args: Any) -> Any:
    return (_BareRecords if isinstance(_ours.get(), BareConsumer) else PartitionRecords)(*args)


fetcher.PartitionRecords = _partition_records


class Consumer(AIOKafkaConsumer):  # type: ignore[misc]
    async def start(self) -> None:
        token = _ours.set(self)  # The fetching task is made in here, and keeps this context.
        try:
            await super().start()
        finally:
            _ours.reset(token)


class BareConsumer(Consumer):
    """Its records have an offset, a timestamp, a key and a value, and are spared a copy into another kind."""
