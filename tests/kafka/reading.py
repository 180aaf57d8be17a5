"""Reading topics as a subscriber does."""

import asyncio

from aiokafka import TopicPartition


async def read_topic(connection, topic, partitions=1, **options):
    """Every committed record that the topic holds now."""
    async with connection.consumer(fetch_max_wait_ms=50, **options) as consumer:
        parts = [TopicPartition(topic, number) for number in range(partitions)]
        consumer.assign(parts)
        records = []
        for part, end in (await consumer.end_offsets(parts)).items():
            while await consumer.position(part) < end:
                records += (await consumer.getmany(part, timeout_ms=100)).get(part, [])
        return records


async def read_settled(connection, topic, partitions=1):
    """As `read_topic`, with no writer at work. A commit is acknowledged a moment before it is visible."""
    parts = [TopicPartition(topic, number) for number in range(partitions)]
    async with (
        connection.consumer(isolation_level="read_uncommitted") as raw,
        connection.consumer() as reader,
    ):
        async with asyncio.timeout(120):
            while await reader.end_offsets(parts) != await raw.end_offsets(parts):
                await asyncio.sleep(0.1)
    return await read_topic(connection, topic, partitions)
