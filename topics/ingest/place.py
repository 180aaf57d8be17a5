"""How many of an input's posts the topic has, committed in the same transaction as those posts.

The count is stored as the offset of a consumer group named after the input's content. So it needs no topic or
file of its own, does not depend on a file's name, and goes when the submission topic is deleted.
"""

import hashlib

from aiokafka import AIOKafkaProducer, TopicPartition

from topics.connection import Connection


class Place:
    def __init__(self, connection: Connection, fingerprint: str) -> None:
        topic = connection.submissions_topic
        # Also the transactional id, so that a second run fences the first and aborts what it left open.
        self.name = "pdhp-ingest-v1-" + hashlib.sha256(f"{topic} {fingerprint}".encode()).hexdigest()[:24]
        self._connection = connection
        self._partition = TopicPartition(topic, 0)

    async def read(self) -> int:
        """Call this once the producer has started: only then is the last run's transaction settled."""
        # Unlike the admin client, a consumer waits for a coordinator that is still starting.
        async with self._connection.consumer(group_id=self.name) as consumer:
            return await consumer.committed(self._partition) or 0

    async def write(self, producer: AIOKafkaProducer, sent: int) -> None:
        await producer.send_offsets_to_transaction({self._partition: sent}, self.name)
