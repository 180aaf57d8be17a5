"""A forgotten post leaves the current records and the checkpoint, and stays gone."""

import asyncio
import json
import os
import re
import subprocess

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from pdhp.errors import UserError
from pdhp.pipeline import Output
from pdhp.records import RecentPost
from pdhp.records.forgetting import named_post
from pdhp.records.partitioning import home_partition
from pdhp.zstd import zstd
from pdhp_topics.client import subscribe
from pdhp_topics.kafka.setup import CHANGELOG, CLUSTERS, ensure_topics
from pdhp_worker.app.sweeper import Sweeper
from pdhp_worker.checkpoint.encoded import event_keys
from tests.support.reading import read_topic
from tests.support.streams import published, submit
from tests.topics.reading.support import PDHP
from tests.topics.subscribers.support import event, publish

DAY = 86_400
# Dies when the request is committed and the search has begun, before any correction or snapshot.
DIES_SWEEPING = """
import os
from pdhp_worker.app import sweeper
async def die(*args): os._exit(9)
sweeper._search = die
from pdhp_worker.cli import main
main()
"""


def post(name, time, title):
    fields = {
        "id": name,
        "created_utc": 1_600_000_000 + time,
        "title": title,
        "url": f"https://example.com/{name}",
    }
    return json.dumps(fields).encode()


@pytest.fixture
def pdhp(connection_env):
    def run(*args, program=PDHP, status=0, text=None):
        options = {"capture_output": True, "text": True, "timeout": 240, "input": text}
        done = subprocess.run([*program, *args], env=os.environ | connection_env, **options)
        assert done.returncode == status, done.stderr
        return done.stderr

    return run


def unpacked(value):
    """A record, and what each compressed frame in it holds."""
    starts = [found.start() for found in re.finditer(re.escape(b"\x28\xb5\x2f\xfd"), value)]
    return b"".join([value, *(zstd.ZstdDecompressor().decompress(value[start:]) for start in starts)])


async def holds_secret(connection, topic, current):
    records = await read_topic(connection, topic)
    values = {r.key: r.value for r in records}.values() if current else [r.value for r in records]
    return any(
        b"Secret" in value or b"example.com/gone" in value for value in map(unpacked, filter(None, values))
    )


async def test_forgotten_posts_stay_gone_through_a_crash_a_repeat_and_compaction(connection, pdhp):
    topics = {connection.clusters_topic: CLUSTERS, connection.changelog_topic: CHANGELOG}
    await ensure_topics(connection, changelog=True)
    # The same settings, with every delay cut to a moment.
    soon = {"min.compaction.lag.ms": "0", "max.compaction.lag.ms": "100", "min.cleanable.dirty.ratio": "1"}
    async with connection.admin() as admin:
        for topic, settings in topics.items():
            assert "max.compaction.lag.ms" in settings
            configs = {key: str(value) for key, value in settings.items()} | soon
            await admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, topic, configs)])
    posts = [
        post("gone1", 0, "Secret, An Ended Story"),
        *(post(f"kept{day}", day * DAY, f"Bakers protest flour tax {day}") for day in (2, 4, 5)),
        post("gone2", 5 * DAY + 1, "Secret, A Live Story"),
    ]
    await submit(connection, posts)
    pdhp("worker", "--stop-at-end")
    assert all([await holds_secret(connection, topic, current=True) for topic in topics])

    await submit(connection, [post("gone3", 5 * DAY + 2, "Secret, Still Waiting")])
    pdhp("forget", "t3_gone1", "gone2", "gone3", "gone4")
    pdhp("worker", "--stop-at-end", program=[PDHP[0], "-c", DIES_SWEEPING], status=9)
    await submit(connection, [posts[-1], post("gone4", 5 * DAY + 3, "Secret, Yet To Come")])
    pdhp("worker", "--stop-at-end")
    assert not any([await holds_secret(connection, topic, current=True) for topic in topics])
    current = {each["cluster"]: each for each in await published(connection, "clusters")}
    assert (current["gone1"]["event"], current["gone1"]["forgotten"]) == ("ended", ["gone1"])
    assert any("Bakers" in (each["headline"] or "") for each in current.values())
    skips = sorted((each["id"], each["skipped"] or "") for each in await published(connection))
    assert skips[:5] == [
        ("gone1", ""),
        ("gone2", ""),
        ("gone2", "duplicate"),
        ("gone3", ""),
        ("gone4", "removed"),
    ]
    assert not await published(connection, "rejected")

    await submit(connection, [post("later", 6 * DAY, "Comet seen")])
    pdhp("worker", "--stop-at-end")
    async with asyncio.timeout(90):
        while any([await holds_secret(connection, topic, current=False) for topic in topics]):
            await asyncio.sleep(0.2)


async def test_a_sweep_corrects_its_own_current_records_and_none_renewed_meanwhile(connection, monkeypatch):
    monkeypatch.setattr("pdhp_worker.app.sweeper.REST_PER_SWEEP", 0)
    ours, theirs = (next(name for name in "abcdefgh" if home_partition(name, 2) == n) for n in (0, 1))
    posts = [RecentPost("x", 2, "Secret", None, None), RecentPost("y", 1, "Kept", None, None)]

    def quoting(kind, cluster, stream=ours, **fields):
        return event(kind, cluster, "Secret", stream=stream, headline_id="x", posts=posts, **fields)

    await publish(
        connection,
        quoting("trending", "live"),
        quoting("merged", "merged", into="live"),
        quoting("opened", "replaced"),
        event("updated", "replaced", stream=ours),
        quoting("opened", "renewed"),
        quoting("opened", "other", theirs),
    )
    unswept = ["x"]
    sweeper = Sweeper(connection, 0, 2, unswept)
    assert not sweeper.poll()
    unswept.append("y")
    sweeper.note([Output(forgets=1)], event_keys([event("ended", "renewed", stream=ours)]))
    while not sweeper.poll():
        await asyncio.sleep(0.01)
    corrections = sweeper.corrections()
    events = corrections.events
    assert [(e.cluster, e.event, e.into) for e in events] == [
        ("live", "updated", None),
        ("merged", "merged", "live"),
    ]
    assert all((e.headline, e.posts, e.forgotten) == ("Kept", posts[1:], ["x"]) for e in events)
    assert unswept == ["y"]

    assert not sweeper.poll()
    await asyncio.sleep(0.3)  # a slow commit
    await publish(connection, *events)
    sweeper.note([corrections], event_keys(corrections.events))
    while not sweeper.poll():
        await asyncio.sleep(0.01)
    [second] = [each for each in sweeper.corrections().events if each.cluster == "live"]
    assert (second.headline, second.posts, second.forgotten) == (None, [], ["y"])
    async with subscribe(connection) as subscriber:
        assert (await subscriber.catch_up()).live[ours, "live"].headline == "Kept"


async def test_the_command_sends_ids_and_links_to_every_partition(connection, pdhp):
    assert "has no topic" in pdhp("forget", "a", status=1)
    await ensure_topics(connection, partitions=3)
    assert "holds no post's id" in pdhp("forget", "a", "https://example.com/story", status=1)
    assert "is not one id" in pdhp("forget", "-", text="a\nb,c\n", status=1)
    assert "is the id of a comment" in pdhp("forget", "a", "t1_ekz9", status=1)
    lines = "\ufeffb\r\n\r\nhttps://www.reddit.com/r/news/comments/c3/title/\r\nhttps://redd.it/d\r\na"
    assert "4 posts on 3 partitions" in pdhp("forget", "t3_a", "-", text=lines)
    records = await read_topic(connection, connection.submissions_topic, 3)
    sent = sorted((record.partition, json.loads(record.value)["forget"]) for record in records)
    assert sent == [(partition, name) for partition in range(3) for name in ("a", "b", "c3", "d")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("T1_ekz9", "the id of a comment"),
        ("t5_2qh3l", "the id of a subreddit"),
        ("https://www.reddit.com/r/news/s/AbC123xyz", "a share link"),
        ("reddit.com/r/news/s/AbC123xyz/?utm_source=share", "a share link"),
        ("https://www.reddit.com/r/news/comments/c3/fire/ekz9/?context=3", "a link to a comment.*give c3"),
        ("https://www.reddit.com/r/news/comments/c3/comment/ekz9", "a link to a comment"),
        ("/r/news/comments/c3//ekz9", "a link to a comment"),
        ("https://old.reddit.com/comments/c3?sort=top&comment=ekz9", "a link to a comment"),
        ("www.reddit.com/r/news", "holds no post's id"),
        ("v.redd.it/abc", "holds no post's id"),
    ],
)
def test_what_names_no_post_is_refused_by_name(text, cause):
    with pytest.raises(UserError, match=cause):
        named_post(text)


@pytest.mark.parametrize(
    "rest", ["", "/", "/fire", "/fire/", "/fire/.json", "/fire/?utm=a/b", "/?a=b/c", "/s/"]
)
def test_a_posts_link_in_any_form_names_it(rest):
    assert named_post(f"https://www.reddit.com/r/s/comments/c3{rest}") == "c3"
