"""Reads a topic from its beginning, as a subscriber does."""

import asyncio
from collections.abc import AsyncIterator

from aiokafka import TopicPartition

from topics.connection import Connection
from topics.setup import partition_counts


async def follow(connection: Connection, topic: str, *, stop_at_end: bool) -> AsyncIterator[list[bytes]]:
    """Yield the committed values in batches, which are empty while nothing comes.

    A topic that does not exist yet is waited for. With `stop_at_end`, stop where it ended at the start.
    """
    async with connection.admin() as admin:
        while not (count := (await partition_counts(admin)).get(topic)):
            if stop_at_end:
                raise ValueError(
                    f"Kafka at {connection.brokers} has no topic {topic}; `pdhp worker` makes it"
                )
            yield []
            await asyncio.sleep(0.5)
    partitions = [TopicPartition(topic, number) for number in range(count)]
    async with connection.consumer() as consumer:
        consumer.assign(partitions)
        ends = await consumer.end_offsets(partitions)
        while not stop_at_end or any([await consumer.position(each) < end for each, end in ends.items()]):
            fetched = await consumer.getmany(timeout_ms=250)
            yield [record.value for records in fetched.values() for record in records if record.value]
