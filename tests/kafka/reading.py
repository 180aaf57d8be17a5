"""Reading topics as a subscriber does."""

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
