"""Sending many records at the cost of one await per batch, not per record.

It leans on aiokafka's private parts.
"""

import asyncio
import sys
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import Any

from aiokafka import AIOKafkaProducer, codec
from aiokafka.errors import MessageSizeTooLargeError, RecordListTooLargeError, UnknownError
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.structs import RecordMetadata

from pdhp.errors import UserError
from pdhp.zstd import zstd

ACKNOWLEDGE_SECONDS = 60
# Kafka's own default for max.message.bytes, which our batches are made to fit.
DEFAULT_MESSAGE_BYTES = 1_048_588
# On our records it takes two thirds of the time of aiokafka's level 3, for 7% more bytes.
ZSTD_LEVEL = 1

KeyValue = tuple[bytes | None, bytes | None]

_ours = ContextVar("ours", default=False)


def _at_our_level(payload: bytes) -> bytes:
    return zstd.compress(payload, ZSTD_LEVEL) if _ours.get() else bytes(codec.zstd_encode(payload))


# aiokafka has no option for the level. A program that uses our client may have producers of its own.
sys.modules[DefaultRecordBatchBuilder.__module__].zstd_encode = _at_our_level  # type: ignore[attr-defined]


class Producer(AIOKafkaProducer):  # type: ignore[misc]
    async def start(self) -> None:
        token = _ours.set(True)  # The sending task is made in here, and keeps this context.
        try:
            await super().start()
        finally:
            _ours.reset(token)


def _batches(producer: AIOKafkaProducer, records: Iterable[KeyValue]) -> Iterator[tuple[Any, bool]]:
    """Each with whether it has a record without a key. They are filled past aiokafka's Python wrapper."""
    now, headers = int(time.time() * 1000), list[Any]()
    batch, count, keyless = producer.create_batch(), 0, False
    append = batch._builder.append
    for key, value in records:
        # An empty batch takes a record of any size, so this repeats at most once.
        while append(count, now, key, value, headers) is None:
            batch._relative_offset = count
            yield batch, keyless
            batch, count, keyless = producer.create_batch(), 0, False
            append = batch._builder.append
        count += 1
        if key is None:
            keyless = True
    if count:
        batch._relative_offset = count
        yield batch, keyless


async def send_records(
    producer: AIOKafkaProducer, topic: str, partition: int, records: Iterable[KeyValue]
) -> int:
    """Append (key, value) pairs to a partition in order, and return once Kafka has them all.

    The result is the offset after the last of them, or 0 if there were none. Their record time is the
    present. Calls for different partitions may run at once.
    """
    acknowledgements: list[asyncio.Future[RecordMetadata]] = []
    last_count, keyless = 0, False
    try:
        async with asyncio.timeout(None) as deadline:
            for batch, lacks_keys in _batches(producer, records):
                last_count, keyless = batch.record_count(), keyless or lacks_keys
                deadline.reschedule(asyncio.get_running_loop().time() + ACKNOWLEDGE_SECONDS)
                acknowledgements.append(await producer.send_batch(batch, topic, partition=partition))
            written = await asyncio.gather(*acknowledgements)
            return int(written[-1].offset + last_count) if written else 0
    except TimeoutError as error:
        raise ConnectionError(f"Kafka took no records for {topic} in {ACKNOWLEDGE_SECONDS} s") from error
    except (MessageSizeTooLargeError, RecordListTooLargeError) as error:
        limit = "max.message.bytes" if isinstance(error, MessageSizeTooLargeError) else "segment.bytes"
        raise UserError(
            f"topic {topic} refused a batch of records as too large: raise its {limit} to "
            f"{DEFAULT_MESSAGE_BYTES} or more, and start again"
        ) from error
    except UnknownError as error:  # aiokafka has no name for Kafka's INVALID_RECORD.
        if not keyless:
            raise ConnectionError(f"Kafka refused records for {topic}: see the broker's log") from error
        raise UserError(
            f"topic {topic} refused records that have no key, as a compacted topic does: "
            "set its cleanup.policy to delete, and start again"
        ) from error
    finally:
        # After a failure the other batches fail too; one error is enough.
        asyncio.gather(*acknowledgements, return_exceptions=True)
