"""Prints the largest live clusters, using Kafka and JSON alone. The same steps work in any language.

python examples/plain_consumer.py [BROKERS [TOPIC]]
"""

import asyncio
import json
import sys
from typing import Any

from aiokafka import AIOKafkaConsumer


async def main(brokers: str = "127.0.0.1:9092", topic: str = "pdhp.clusters") -> None:
    live: dict[bytes, Any] = {}
    async with AIOKafkaConsumer(
        topic,
        bootstrap_servers=brokers.split(","),
        isolation_level="read_committed",  # or you also get what a crashed worker never committed
        auto_offset_reset="earliest",  # the topic is compacted: read all of it for the present state
    ) as consumer:
        for partition, end in (await consumer.end_offsets(list(consumer.assignment()))).items():
            while await consumer.position(partition) < end:
                for record in (await consumer.getmany(partition, timeout_ms=200)).get(partition, []):
                    event = json.loads(record.value)
                    if event["event"] in ("ended", "merged"):
                        live.pop(record.key, None)
                    else:  # any other kind, those of later versions too, is a live cluster's whole state
                        live[record.key] = event
    for event in sorted(live.values(), key=lambda event: -event["size"])[:10]:
        # As JSON, a headline cannot steer the terminal.
        print(json.dumps({name: event[name] for name in ("stream", "cluster", "size", "headline")}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
