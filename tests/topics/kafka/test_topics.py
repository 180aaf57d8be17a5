"""The connection, topic set-up and batched sending."""

import random
import socket

import pytest
from aiokafka.admin import NewPartitions
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from pdhp.errors import UserError
from pdhp.records.partitioning import home_partition
from pdhp_topics.kafka import connection as connection_module
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.sending import send_records
from pdhp_topics.kafka.setup import ensure_topics, partition_counts
from tests.support.reading import read_topic


async def test_topics_are_created_once_and_follow_the_input(connection):
    assert await ensure_topics(connection, partitions=3) == 3
    assert await ensure_topics(connection, changelog=True) == 3
    policies = {}
    async with connection.admin() as admin:
        for topic, partitions in (await partition_counts(admin)).items():
            if topic.startswith(connection.group):
                assert partitions == 3
                wanted = ConfigResource(ConfigResourceType.TOPIC, topic, {"cleanup.policy": None})
                (reply,) = await admin.describe_configs([wanted])
                policies[topic] = reply.to_object()["resources"][0]["config_entries"][0]["config_value"]
    assert policies == {
        connection.submissions_topic: "delete",
        connection.assignments_topic: "delete",
        connection.rejected_topic: "delete",
        connection.clusters_topic: "compact,delete",
        connection.changelog_topic: "compact",
    }


async def test_added_partitions_are_noticed(connection):
    await ensure_topics(connection, changelog=True)
    async with connection.admin() as admin:
        await admin.create_partitions({connection.submissions_topic: NewPartitions(2)})
        while (await partition_counts(admin))[connection.submissions_topic] < 2:
            pass
    with pytest.raises(ValueError, match="streams have moved"):
        await ensure_topics(connection, changelog=True)


async def test_records_of_many_batches_arrive_in_order(connection):
    rng = random.Random(0)
    pairs = [(b"%d" % number, rng.randbytes(rng.choice([0, 100, 3000]))) for number in range(3000)]
    pairs[1000] = (b"larger than a batch", rng.randbytes(1_000_000))
    await ensure_topics(connection)
    async with connection.producer() as producer:
        await send_records(producer, connection.submissions_topic, 0, pairs)
    assert [(r.key, r.value) for r in await read_topic(connection, connection.submissions_topic)] == pairs


async def test_a_record_that_kafka_refuses_is_an_error(connection):
    await ensure_topics(connection)
    with pytest.raises(UserError, match=r"too large: raise its max\.message\.bytes"):
        async with connection.producer() as producer:
            await send_records(producer, connection.submissions_topic, 0, [(None, random.randbytes(2 << 20))])


async def test_a_streams_home_is_where_a_keyed_record_goes(connection):
    await ensure_topics(connection, partitions=5)
    async with connection.producer() as producer:
        for stream in ["all", "news", "science", "ニュース"]:
            sent = await producer.send_and_wait(connection.submissions_topic, b"", stream.encode())
            assert sent.partition == home_partition(stream, 5)


@pytest.mark.parametrize("client", ["producer", "consumer", "admin"])
async def test_a_closed_or_silent_port_is_no_broker(client, dead_brokers, monkeypatch):
    monkeypatch.setattr(connection_module, "CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for brokers in (dead_brokers, f"127.0.0.1:{silent.getsockname()[1]}"):
            with pytest.raises(ConnectionError, match=f"no Kafka broker answers at {brokers}"):
                async with getattr(Connection(brokers=brokers), client)():
                    pass


@pytest.mark.parametrize(
    "wrong",
    [
        {"brokers": ""},
        {"brokers": "127.0.0.1:port"},
        {"brokers": "127.0.0.1:70000"},
        {"brokers": "kafka://127.0.0.1:9092"},
        {"group": "two words"},
        {"assignments_topic": "reddit.submissions"},
    ],
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(ValueError):
        Connection(**wrong)
