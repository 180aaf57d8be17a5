"""A partition dropped at any point comes back from Kafka alone, or says why it cannot."""

import asyncio
import contextlib
import dataclasses
import random

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from tests.kafka.reading import read_topic
from tests.kafka.streams import assert_undisturbed, published, stories, submit
from topics.sending import send_records
from topics.setup import CHANGELOG, ensure_topics
from worker.app import changelog, partition, schedule
from worker.app.changelog import CheckpointError
from worker.app.partition import Fetch, Partition
from worker.app.publisher import Publisher

POSTS = stories(6000)


@pytest.fixture
async def records(connection, monkeypatch):
    monkeypatch.setattr(partition, "QUIET_SECONDS", 0)
    monkeypatch.setattr(schedule, "REPLAY_SECONDS", 1e9)
    monkeypatch.setattr(changelog, "CHUNK_BYTES", 4096)
    await ensure_topics(connection, changelog=True)
    await submit(connection, POSTS)
    return await read_topic(connection, connection.submissions_topic)


@contextlib.asynccontextmanager
async def owner(connection, **given):
    async with Publisher.take_over(connection, 0) as publisher:
        held = await Partition.resume(connection, publisher, given, 0, 1)
        try:
            yield held
        finally:
            await held.close()


async def read_to(held, records, stop, quiet=False):
    caught_up = quiet or stop == len(records)
    await held.advance(Fetch(0, held.offset, stop, records[held.offset : stop], caught_up))
    await held._upload.finish()
    await held._commit.finish()


async def live_keys(connection):
    values = {r.key.decode(): r.value for r in await read_topic(connection, connection.changelog_topic)}
    return {key for key, value in values.items() if value is not None}


async def test_owners_that_vanish_change_nothing(connection, records):
    for stops in [(10, 1500), (), (1501, 2600, 3000), (4500,), (6000,)]:
        async with owner(connection) as held:
            for stop in stops:
                await read_to(held, records, stop)
    await assert_undisturbed(connection, POSTS)


class Crash(Exception):
    pass


@pytest.mark.parametrize("saving", [False, True], ids=["step", "snapshot"])
@pytest.mark.parametrize("call", ["send_batch", "send_offsets_to_transaction", "commit_transaction"])
async def test_a_crash_after_each_call_of_a_commit(connection, records, monkeypatch, call, saving):
    real = getattr(AIOKafkaProducer, call)

    async def then_crash(*args, **kwargs):
        await real(*args, **kwargs)
        raise Crash

    async with owner(connection) as held:
        await read_to(held, records, 2500)
        with monkeypatch.context() as patch, pytest.raises(Crash):
            patch.setattr(AIOKafkaProducer, call, then_crash)
            await (held.save() if saving else read_to(held, records, 5000))
    async with owner(connection) as held:
        assert held.offset == (5000 if call == "commit_transaction" and not saving else 2500)
        await read_to(held, records, 6000)
    await assert_undisturbed(connection, POSTS)


async def test_quiet_flushes_are_redone_where_they_fell(connection, records):
    async with owner(connection) as held:
        for stop in (3, 40, 41, 700):
            await read_to(held, records, stop, quiet=True)
        await read_to(held, records, 720)
        before = held.pipeline
    async with owner(connection) as held:
        assert held.pipeline.waiting == before.waiting == 20
        ours, theirs = held.pipeline.flush(), before.flush()
        assert (ours.assignments, ours.events) == (theirs.assignments, theirs.events)
    assert len(await published(connection)) == 700


async def test_a_backlog_is_not_flushed_and_an_overlap_is_not_repeated(connection, records):
    async with owner(connection) as held:
        for start, stop in [(0, 3000), (3000, 3000), (1000, 2000), (2000, 6000)]:
            await held.advance(Fetch(0, start, stop, records[start:stop], stop == 6000))
    await assert_undisturbed(connection, POSTS)


async def test_a_zombie_publishes_nothing(connection, records):
    async with owner(connection) as zombie:
        await read_to(zombie, records, 2500)
        async with owner(connection) as heir:
            with pytest.raises(ConnectionError, match="lost partition 0"):
                await read_to(zombie, records, 5000)
            await read_to(heir, records, 6000)
    await assert_undisturbed(connection, POSTS)


@pytest.mark.parametrize("limit", ["REPLAY_SECONDS", "SNAPSHOT_AGE_SECONDS"])
async def test_a_snapshot_comes_when_due_and_replaces_all_before_it(connection, records, monkeypatch, limit):
    monkeypatch.setattr(schedule, "WORK_PER_SNAPSHOT", 0)
    async with owner(connection) as held:
        await read_to(held, records, 2500)
        assert "progress/1/0" in await live_keys(connection)
        monkeypatch.setattr(schedule, limit, 0)
        await read_to(held, records, 3000)
    async with Publisher.take_over(connection, 0):  # Waits for the last commit to show.
        keys = await live_keys(connection)
    assert {key for key in keys if not key.startswith("snapshot/2/")} == {"manifest", "barrier"}


async def test_recovery_from_a_compacted_changelog(connection, records):
    eager = {key: str(value) for key, value in CHANGELOG.items()} | {"segment.ms": "50"}
    async with connection.admin() as admin:
        await admin.alter_configs(
            [ConfigResource(ConfigResourceType.TOPIC, connection.changelog_topic, eager)]
        )
    for stop in (1500, 2500, 3500):
        async with owner(connection) as held:
            await read_to(held, records, stop)
            await asyncio.sleep(0.1)
    async with asyncio.timeout(60):
        while any(
            record.key.startswith(b"snapshot/1/") and record.value
            for record in await read_topic(connection, connection.changelog_topic)
        ):
            await asyncio.sleep(0.2)
    async with owner(connection) as held:
        await read_to(held, records, 6000)
    await assert_undisturbed(connection, POSTS)


async def test_settings_come_from_the_checkpoint_unless_they_conflict(connection, records):
    async with owner(connection, seed=5, r=1.5) as held:
        await read_to(held, records, 2500)
    with pytest.raises(CheckpointError, match="seed"):
        async with owner(connection, seed=6):
            pass
    async with owner(connection, seed=5) as held:
        await read_to(held, records, 6000)
    await assert_undisturbed(connection, POSTS, seed=5, r=1.5)


async def overwrite(connection, key, value):
    async with connection.producer() as producer:
        await send_records(producer, connection.changelog_topic, 0, [(key.encode(), value)])


async def damage_a_chunk(connection):
    chunk = min(key for key in await live_keys(connection) if key.startswith("snapshot/"))
    await overwrite(connection, chunk, random.Random(0).randbytes(50))


async def lose_the_changelog(connection):
    for key in await live_keys(connection):
        await overwrite(connection, key, None)


async def delete_input(connection):
    async with connection.admin() as admin:
        await admin.delete_records({TopicPartition(connection.submissions_topic, 0): RecordsToDelete(100)})


async def reset_the_offset(connection):
    async with connection.consumer(group_id=connection.group) as consumer:
        consumer.assign([source := TopicPartition(connection.submissions_topic, 0)])
        await consumer.commit({source: 7})


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (damage_a_chunk, "snapshot is damaged"),
        (lose_the_changelog, "it is gone"),
        (delete_input, "offsets 0 to 99 .* deleted"),
        (reset_the_offset, "the group's offset is 7"),
        (lambda connection: overwrite(connection, "manifest", None), "no manifest"),
        (lambda connection: overwrite(connection, "manifest", b"\x81\xa6format\x02"), "later release"),
        (lambda connection: overwrite(connection, "progress/1/0", None), "progress record 1 is missing"),
        (lambda connection: overwrite(connection, "progress/2/0", b"\xc1"), "progress record is damaged"),
    ],
)
async def test_an_unusable_checkpoint_names_its_cause_and_a_way_out(connection, records, harm, cause):
    async with owner(connection) as held:
        await read_to(held, records, 200)
        await read_to(held, records, 300)
    async with Publisher.take_over(connection, 0):
        await harm(connection)
    with pytest.raises(CheckpointError, match=f"{cause}.*new --group"):
        async with owner(connection):
            pass
    afresh = dataclasses.replace(connection, group=f"{connection.group}-2")
    await ensure_topics(afresh, changelog=True)
    async with owner(afresh) as held:
        assert held.offset == (100 if harm is delete_input else 0)
