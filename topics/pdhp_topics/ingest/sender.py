"""Files go in transactions that record their place; pipes go as they arrive."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import msgspec
from aiokafka import AIOKafkaProducer

from pdhp.records import Post
from pdhp.records.partitioning import home_partition
from pdhp_topics.ingest.backfill import Cutoffs, read_cutoffs
from pdhp_topics.ingest.fingerprint import Fingerprint
from pdhp_topics.ingest.pacing import Pace
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.places import Place
from pdhp_topics.kafka.questions import group_offsets
from pdhp_topics.kafka.sending import KeyValue, send_records
from pdhp_topics.reading import Input, ReadOptions, Report, open_input
from pdhp_topics.reading.sources import StrPath

_BATCHES_PER_TRANSACTION = 4
_OLD_POSTS_HELD = 2_000  # more than a poller's first pages, which reach back as far as they reach

_encode = msgspec.json.Encoder().encode


@dataclass(frozen=True)
class IngestOptions:
    horizon: float | None  # the worker's, in hours; None sends posts however old they are
    speed: float | None = None
    again: bool = False


@dataclass
class Sent:
    now: int = 0
    earlier: int = 0  # by a former run on the same posts


def ingest(
    connection: Connection,
    partitions: int,
    paths: Iterable[StrPath],
    reading: ReadOptions,
    report: Report,
    options: IngestOptions,
) -> Sent:
    """Send the posts to the submission topic, which exists and has so many partitions."""
    sender, fingerprint = _Sender(connection, partitions, options), Fingerprint()
    with open_input(paths, reading, report, lambda _, batch: fingerprint.add(batch)) as posts:
        if len(posts.sorted):
            asyncio.run(sender.send_files(posts, fingerprint))
        if posts.has_pipes:
            asyncio.run(sender.send_pipes(posts))
    return sender.sent


class _Sender:
    def __init__(self, connection: Connection, partitions: int, options: IngestOptions) -> None:
        self.sent = Sent()
        self._connection = connection
        self._partitions = partitions
        self._options = options
        self._pace = Pace(options.speed) if options.speed else None

    async def send_files(self, posts: Input, fingerprint: Fingerprint) -> None:
        """The place is the count of posts sent. It is named after the posts, not after their files."""
        topic = self._connection.submissions_topic
        digest = hashlib.sha256(f"{topic} {fingerprint}".encode()).hexdigest()
        name = f"pdhp-ingest-v1-{digest[:24]}"
        fenced = "another ingest of the same posts took over, or this one stalled"
        async with Place.take_over(self._connection, name, [topic], fenced, int) as place:
            skip = self.sent.earlier = 0 if self._options.again else await self._sent_before(place, name)
            if skip == len(posts.sorted):
                return
            cutoffs = await self._cutoffs(posts.streams)
            cutoffs.check(islice(posts.sorted, skip, None), len(posts.sorted) - skip)
            batches = posts.from_files(skip)
            step = 1 if self._pace else _BATCHES_PER_TRANSACTION
            while batch := list(chain.from_iterable(islice(batches, step))):
                async for due in self._paced(batch):
                    async with place.moving_to(skip + self.sent.now + len(due)):
                        await self._send(place.producer, due)

    async def _sent_before(self, place: Place[int], name: str) -> int:
        if place.stored is None:
            # Release 0.1 kept the count as a group's offset, which Kafka deletes with the topic.
            kept = await group_offsets(place.producer.client, name, self._connection.submissions_topic)
            if 0 in kept:
                await place.move_to(kept[0].offset)
        return 0 if place.replaced else place.stored or 0

    async def send_pipes(self, posts: Input) -> None:
        async with self._connection.producer() as producer:
            async for batch in self._unless_backfill(posts.from_pipes()):
                async for due in self._paced(batch):
                    await self._send(producer, due)

    async def _unless_backfill(self, batches: Iterator[list[Post]]) -> AsyncIterator[list[Post]]:
        """A pipe cannot be read ahead, so old posts at its start wait for one that is not too old."""
        cutoffs: Cutoffs | None = None
        held: list[Post] = []
        is_current = False
        for batch in batches:
            if not batch:
                await asyncio.sleep(0.001)  # Waiting for a pipe blocks the loop; let it see to Ctrl-C.
            elif is_current:
                yield batch
            else:
                cutoffs = cutoffs or await self._cutoffs({post.stream for post in batch})
                held += batch
                is_current = not all(map(cutoffs.is_old, held[:_OLD_POSTS_HELD]))
                if is_current:
                    yield held
                elif len(held) >= _OLD_POSTS_HELD:
                    break
        if cutoffs and not is_current:
            raise cutoffs.refusal(held[0])

    async def _cutoffs(self, streams: set[str]) -> Cutoffs:
        if self._options.horizon is None:
            return Cutoffs({})
        return await read_cutoffs(self._connection, self._partitions, streams, self._options.horizon)

    async def _paced(self, batch: list[Post]) -> AsyncIterator[list[Post]]:
        if self._pace is None:
            yield batch
        else:
            async for due in self._pace.release(batch):
                yield due

    async def _send(self, producer: AIOKafkaProducer, posts: list[Post]) -> None:
        await send_posts(producer, self._connection.submissions_topic, self._partitions, posts)
        self.sent.now += len(posts)


async def send_posts(producer: AIOKafkaProducer, topic: str, partitions: int, posts: Iterable[Post]) -> None:
    """Each to its stream's partition, and without its labels."""
    records: dict[int, list[KeyValue]] = defaultdict(list)
    for post in posts:
        post.label = post.saga = None
        records[home_partition(post.stream, partitions)].append((post.stream.encode(), _encode(post)))
    await asyncio.gather(*(send_records(producer, topic, *each) for each in records.items()))
