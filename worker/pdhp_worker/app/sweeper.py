"""Takes forgotten posts out of the current cluster records, by publishing those again without them.

The pipeline drops a cluster when it ends, yet its last record stays for the topic's retention. So the topic
itself is searched: that costs no memory, and serves live, merged and ended clusters alike.
"""

import asyncio
import time
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from aiokafka import TopicPartition

from pdhp.pipeline import Output
from pdhp.pipeline.sources import earliest, less
from pdhp.pipeline.titles import headline_among
from pdhp.pipeline.vouching import in_titles
from pdhp.records import ClusterEvent
from pdhp.records.partitioning import home_partition
from pdhp.spread import domain_of
from pdhp_topics.client import decode_event
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.setup import partition_counts
from pdhp_worker.checkpoint.encoded import event_keys

# The rest after a sweep, as a multiple of its length. Requests that come meanwhile share the next one.
REST_PER_SWEEP = 10
_RECORDS_A_TURN = 5000


class _Id(msgspec.Struct, gc=False):
    id: str


class _Quoted(msgspec.Struct, gc=False):
    """A record's ids alone, which decode several times as fast as all of it."""

    headline_id: str | None
    posts: list[_Id]
    first: _Id | None = None

    def has_any(self, ids: set[str]) -> bool:
        posts = [*self.posts, self.first] if self.first else self.posts
        return self.headline_id in ids or not ids.isdisjoint([post.id for post in posts])


_decode_quoted = msgspec.json.Decoder(_Quoted).decode


def corrected(event: ClusterEvent, ids: set[str]) -> ClusterEvent:
    """The same state without these posts. It must not look like a second opening or a second trend."""
    posts = [post for post in event.posts if post.id not in ids]
    gone = {post for post in (event.first, *event.posts) if post and post.id in ids}
    complete = event.first in event.posts
    event = msgspec.structs.replace(event, posts=posts, forgotten=sorted(ids & event.quoted))
    event.domains = less(event.domains, [domain_of(post.url) for post in gone])
    event.subreddits = less(event.subreddits, [post.subreddit for post in gone])
    if event.first in gone:
        event.first = earliest(posts) if complete else None
    if event.is_live:
        event.event = "updated"
    if event.headline_id in ids:
        headline = headline_among(posts)
        event.headline, event.headline_id = (headline.title, headline.id) if headline else (None, None)
    event.words = in_titles(event.words, [event.headline or "", *(post.title for post in posts)])
    return event


async def _search(connection: Connection, number: int, count: int, ids: set[str]) -> list[ClusterEvent]:
    """Corrections to the records of input partition `number` of `count`."""
    topic = connection.clusters_topic
    async with connection.admin() as admin:
        place = TopicPartition(topic, number % (await partition_counts(admin))[topic])
    # The committed end may not have passed the latest transaction yet.
    async with connection.consumer(isolation_level="read_uncommitted") as consumer:
        end = (await consumer.end_offsets([place]))[place]
    quoting: dict[bytes, bytes] = {}
    async with connection.consumer(fetch_max_wait_ms=10) as consumer:
        consumer.assign([place])
        while await consumer.position(place) < end:
            fetched = await consumer.getmany(timeout_ms=20, max_records=_RECORDS_A_TURN)
            for record in fetched.get(place, ()):
                quoting.pop(record.key, None)
                try:
                    quoted = _decode_quoted(record.value or b"")
                except msgspec.DecodeError:
                    continue  # another program's record
                if quoted.has_any(ids):
                    quoting[record.key] = record.value
            await asyncio.sleep(0)
    events = map(decode_event, quoting.values())
    return [corrected(event, ids) for event in events if home_partition(event.stream, count) == number]


class _Sweep(NamedTuple):
    search: asyncio.Task[list[ClusterEvent]]
    requests: int
    began: float
    renewed: set[bytes]
    """The keys published since it began. Those records are clean, and newer than any correction."""


class Sweeper:
    """Searches beside the clustering. A sweep that a crash cuts short is done again, to the same effect.

    `unswept` is the pipeline's own list, so its snapshots hold what is still to do.
    """

    def __init__(self, connection: Connection, number: int, count: int, unswept: list[str]) -> None:
        self._place = connection, number, count
        self._unswept = unswept
        self._committed = len(unswept)
        self._sweep: _Sweep | None = None
        self._rests_until = 0.0
        self._uncommitted: Output | None = None

    @property
    def busy(self) -> bool:
        return bool(self._unswept)

    def note(self, outputs: Iterable[Output], keys: Iterable[bytes]) -> None:
        """Call with each step's outputs, corrections too, and its events' keys, once they are committed."""
        for output in outputs:
            if output is self._uncommitted:
                self._uncommitted = None
            self._committed += output.forgets
        if self._sweep is not None:
            self._sweep.renewed.update(keys)

    def poll(self) -> bool:
        """Start a sweep if one is due, and say whether `corrections` are ready."""
        # A search must see the last corrections, or its own would put back what those took out.
        idle = self._sweep is None and self._uncommitted is None
        if idle and self._committed and (now := time.monotonic()) >= self._rests_until:
            search = asyncio.create_task(_search(*self._place, set(self._unswept[: self._committed])))
            self._sweep = _Sweep(search, self._committed, now, set())
        return self._sweep is not None and self._sweep.search.done()

    def corrections(self) -> Output:
        """Ask with no step under way. Publish them before anything else, and then write a snapshot."""
        sweep, now = self._sweep, time.monotonic()
        assert sweep is not None
        found = sweep.search.result()
        events = [
            event for event, key in zip(found, event_keys(found), strict=True) if key not in sweep.renewed
        ]
        del self._unswept[: sweep.requests]
        self._committed -= sweep.requests
        self._sweep, self._rests_until = None, now + REST_PER_SWEEP * (now - sweep.began)
        self._uncommitted = Output(events=events)
        return self._uncommitted

    def cancel(self) -> None:
        if self._sweep is not None:
            self._sweep.search.cancel()
