"""Sorts a partition's Kafka records into posts, requests to forget and rejections."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from topics.forgetting import parse_forget
from topics.parsing import parse_post
from topics.partitioning import home_partition
from topics.records import Post, Rejected
from worker.pipeline.stream import HOUR
from worker.pipeline.titles import LONGEST_QUOTE

# How far a post's date may be ahead of the time at which it was sent.
SKEW = HOUR


class Record(Protocol):
    """A Kafka record. Its timestamp is in milliseconds."""

    @property
    def value(self) -> bytes | None: ...
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int | None: ...


class Batch(NamedTuple):
    posts: list[Post]
    latest: list[float]  # the latest date that each can truly have
    forgets: list[tuple[int, str]]  # how many of the posts came before each request, and its id


def sort_records(records: Iterable[Record], number: int, count: int) -> tuple[Batch, dict[int, Rejected]]:
    """For partition `number` of `count`. Rejections are given by their place among the records."""
    posts, latest, forgets = batch = Batch([], [], [])
    rejected = {}
    for place, record in enumerate(records):
        value = record.value or b""
        try:
            try:
                post = parse_post(value)
            except ValueError:
                if (post_id := parse_forget(value)) is None:
                    raise
                forgets.append((len(posts), post_id))
                continue
            if count > 1 and home_partition(post.stream, count) != number:
                raise ValueError(
                    f"stream {post.stream!r} belongs on partition {home_partition(post.stream, count)}: "
                    "key each record by its stream and use the murmur2 partitioner"
                )
        except ValueError as error:
            rejected[place] = Rejected(str(error)[:LONGEST_QUOTE], number, record.offset)
        else:
            posts.append(post)
            # Kafka marks an unknown time with -1.
            sent = record.timestamp
            latest.append(math.inf if sent is None or sent < 0 else sent / 1000 + SKEW)
    return batch, rejected
