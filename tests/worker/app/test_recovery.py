"""A partition dropped at any point comes back from Kafka alone. tests/faults has the crashes."""

import msgspec
import pytest

from pdhp import spool
from pdhp.choices import Choices
from pdhp.errors import UserError
from pdhp.pipeline import Pipeline, sleeping
from pdhp_topics.kafka.questions import group_offsets
from pdhp_topics.kafka.setup import ensure_topics
from pdhp_worker.app import partition, schedule
from pdhp_worker.app.partition import Fetch
from pdhp_worker.checkpoint import changelog, publisher, reading
from pdhp_worker.checkpoint.reading import checkpoint_consumer
from pdhp_worker.checkpoint.recovery import Rehearsal, install
from tests.pdhp.pipeline.support import plain
from tests.support.owning import live_keys, owner, read_to
from tests.support.reading import read_settled, read_topic
from tests.support.streams import assert_undisturbed, published, stories, submit

POSTS = stories(6000)


@pytest.fixture
async def records(connection, monkeypatch):
    monkeypatch.setattr(partition, "QUIET_SECONDS", 0)
    monkeypatch.setattr(schedule, "REPLAY_SECONDS", 1e9)
    monkeypatch.setattr(changelog, "CHUNK_BYTES", 4096)
    await ensure_topics(connection, changelog=True)
    await submit(connection, POSTS)
    return await read_topic(connection, connection.submissions_topic)


async def assert_only_snapshot(connection, number):
    """No live record is left over: opening the checkpoint takes them all."""
    log = await read_settled(connection, connection.changelog_topic)
    live = {key: value for key, value in {r.key: r.value for r in log}.items() if value is not None}
    checkpoint = changelog.assemble(live)
    assert (checkpoint.manifest.number, checkpoint.progress) == (number, [])
    assert {key for key in live if not key.startswith(b"forgotten/%d/" % number)} == {b"barrier"}
    return checkpoint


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
        assert held.finished
    await assert_undisturbed(connection, POSTS)


async def test_a_zombie_publishes_nothing(connection, records):
    async with owner(connection) as zombie:
        await read_to(zombie, records, 2500)
        async with owner(connection) as heir:
            with pytest.raises(ConnectionError, match="lost partition 0"):
                await read_to(zombie, records, 5000)
            await read_to(heir, records, 6000)
    await assert_undisturbed(connection, POSTS)


@pytest.mark.parametrize("since", ["nothing", "steps", "half a snapshot", "a snapshot"])
async def test_a_rehearsal_disturbs_no_owner_and_is_used_until_the_next_snapshot(
    connection, records, monkeypatch, since
):
    monkeypatch.setattr(publisher, "CHUNKS_PER_TRANSACTION", 1)
    async with owner(connection) as held:
        await read_to(held, records, 2500)
        await live_keys(connection)
        await (rehearsal := Rehearsal(connection, Choices(), 0, 1)).task
        rehearsed = rehearsal._pipeline
        if since == "half a snapshot":
            await held._start_snapshot()
        if since != "nothing":
            await held.advance(Fetch(0, 2500, 4000, records[2500:4000], False))
        if since == "a snapshot":
            monkeypatch.setattr(publisher, "CHUNKS_PER_TRANSACTION", 1000)
        await (held.save() if since == "a snapshot" else held.rest())
    monkeypatch.setattr(publisher, "CHUNKS_PER_TRANSACTION", 1000)
    async with owner(connection, rehearsal) as heir:
        assert (heir.pipeline is rehearsed) == (since != "a snapshot")
        await read_to(heir, records, 6000)
        await heir.save()
    await assert_only_snapshot(connection, 2 + (since == "a snapshot"))
    await assert_undisturbed(connection, POSTS)


async def test_settings_come_from_the_checkpoint_unless_they_conflict(connection, records):
    async with owner(connection, seed=5, r=1.5) as held:
        await read_to(held, records, 2500)
    with pytest.raises(UserError, match="seed"):
        async with owner(connection, seed=6):
            pass
    async with owner(connection, seed=5) as held:
        await read_to(held, records, 6000)
    await assert_undisturbed(connection, POSTS, seed=5, r=1.5)


@pytest.mark.parametrize("limit", ["REPLAY_SECONDS", "SNAPSHOT_AGE_SECONDS"])
async def test_a_snapshot_comes_when_due_and_replaces_all_before_it(connection, records, monkeypatch, limit):
    monkeypatch.setattr(schedule, "WORK_PER_SNAPSHOT", 0)
    async with owner(connection) as held:
        await read_to(held, records, 2500)
        assert "progress/1/0" in await live_keys(connection)
        monkeypatch.setattr(schedule, limit, 0)
        await read_to(held, records, 3000)
    await assert_only_snapshot(connection, 2)


async def test_steps_commit_during_a_snapshot_and_one_cut_short_leaves_nothing(
    connection, records, monkeypatch
):
    monkeypatch.setattr(publisher, "CHUNKS_PER_TRANSACTION", 1)
    async with owner(connection) as held:
        await read_to(held, records, 2500)
        await held._start_snapshot()
        await held.advance(Fetch(0, 2500, 4000, records[2500:4000], False))
        await held.rest()
        keys = await live_keys(connection)
        assert {"snapshot/1/0", "progress/1/0", "progress/2/0"} <= keys
        assert any(key.startswith("stream/") for key in keys)
    monkeypatch.setattr(changelog, "CHUNK_BYTES", 1 << 19)
    monkeypatch.setattr(schedule, "WORK_PER_SNAPSHOT", 0)
    async with owner(connection) as held:
        assert held.offset == 4000
        await read_to(held, records, 6000)
    await assert_only_snapshot(connection, 2)
    await assert_undisturbed(connection, POSTS)


async def test_recovery_skips_old_snapshots_and_needs_no_hint_to_be_right(connection, records, monkeypatch):
    async with owner(connection) as held:
        for stop in (1000, 2000, 3000):
            await read_to(held, records, stop)
            await held.save()
    await live_keys(connection)
    log = await read_topic(connection, connection.changelog_topic)
    async with connection.client() as client:
        start = int((await group_offsets(client, connection.group, connection.submissions_topic))[0].metadata)
    written = {r.key.split(b"/")[1] for r in log if r.offset >= start and r.value and b"snapshot/" in r.key}
    assert written == {b"4"}
    monkeypatch.setattr(reading, "_start_hint", lambda _: log[-1].offset)
    async with owner(connection) as held:
        await read_to(held, records, 6000)
    await assert_undisturbed(connection, POSTS)


async def test_a_snapshot_writes_the_streams_that_changed_and_now_and_then_all(connection, monkeypatch):
    monkeypatch.setattr(partition, "QUIET_SECONDS", 0)
    monkeypatch.setattr(schedule.Schedule, "is_due", False)
    names = [f"s{n % 6}" for n in range(120)] + ["s0"] * 12
    posts = [
        {"id": f"p{n}", "created_utc": 1_600_000_000 + n, "title": f"Title{n}x", "stream": name}
        for n, name in enumerate(names)
    ]
    await ensure_topics(connection, changelog=True)
    await submit(connection, map(msgspec.json.encode, [*posts[:121], {"forget": "p3"}, *posts[121:]]))
    records = await read_topic(connection, connection.submissions_topic)
    async with owner(connection) as held:
        for number, stop in enumerate(range(120, 134), 2):
            await read_to(held, records, stop, quiet=True)
            await held.save()
            if stop == 122:
                sections = (await assert_only_snapshot(connection, number)).snapshot.sections
                assert b"Title9x" in plain(sections["stream/s3"])
                assert b"Title3x" not in plain(sections["stream/s3"])
                async with checkpoint_consumer(connection) as consumer:
                    stored = await reading.read_stored(connection, consumer, 0, 1)
                assert stored.start > 0, "the hint leads to the shared records too"
        before = held.pipeline.snapshot()
    written = [0]
    for record in await read_settled(connection, connection.changelog_topic):
        written[-1] += bool(record.key.startswith(b"stream/") and record.value)
        written += [0] * (record.key == b"manifest")
    assert written[:3] == [0, 12, 2]
    assert 1 <= written[3:].count(12) <= 4
    async with owner(connection) as held:
        assert held.pipeline.clocks().keys() == set(names)
        assert all(held.pipeline.snapshot()[f"model/{name}"] == before[f"model/{name}"] for name in names)


async def test_streams_that_wait_on_disk_are_saved_and_recovered(connection, monkeypatch):
    monkeypatch.setattr(partition, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sleeping, "MOST_AWAKE", 2)
    monkeypatch.setattr(sleeping, "MOST_IN_MEMORY", 0)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    posts = [
        msgspec.json.encode(msgspec.json.decode(p) | {"stream": f"s{n % 9}"})
        for n, p in enumerate(POSTS[:400])
    ]
    await ensure_topics(connection, changelog=True)
    await submit(connection, posts)
    records, undisturbed = await read_topic(connection, connection.submissions_topic), Pipeline()
    expected = []
    for stop in range(100, 500, 100):
        undisturbed.feed_records(records[stop - 100 : stop])
        expected += undisturbed.flush().assignments
        async with owner(connection) as held:
            await read_to(held, records, stop, quiet=True)
            if stop != 200:
                await held.save()
            assert held.pipeline._streams.spool._file is not None
    found = await read_settled(connection, connection.assignments_topic)
    assert [record.value for record in found] == list(map(msgspec.json.encode, expected))


async def test_an_idle_owner_writes_so_that_kafka_can_compact(connection, records, monkeypatch):
    monkeypatch.setattr(partition, "IDLE_SECONDS", 0)
    async with owner(connection) as held:
        await read_to(held, records, 0)
    await live_keys(connection)
    assert sum(r.key == b"barrier" for r in await read_topic(connection, connection.changelog_topic)) == 2


async def test_installed_state_is_resumed_and_never_replaces_any(connection, records):
    pipeline = Pipeline(Choices.of(seed=4))
    pipeline.feed_records(records[:3000])
    await install(connection, 0, 1, pipeline.snapshot(), 3000)
    async with owner(connection) as held:
        assert (held.offset, held.pipeline.settings.seed) == (3000, 4)
        with pytest.raises(UserError, match="already has a checkpoint"):
            await install(connection, 0, 1, pipeline.snapshot(), 0)
        await read_to(held, records, 6000)


@pytest.mark.parametrize("value", [b"noise", b""])
def test_a_damaged_record_of_a_stream_is_named(value):
    snapshot = changelog.Snapshot({"partition": b"shared", "model/a": b"one", "model/b": b"two"}, {})
    stored = dict(changelog.SnapshotRecords(changelog.Manifest(0, 0, "topic", 1, 0), snapshot).but_for())
    with pytest.raises(changelog.CheckpointError, match="'model/b' is missing or altered"):
        changelog.assemble({key: value if old == b"two" else old for key, old in stored.items()})
