"""Records as a store takes them: only the fields that it needs, and the commonest as columns."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, Self

import msgspec

from pdhp.records import ClusterEvent, Outcome

# The posts that an event quotes would be most of its bytes.
_EVENT_FIELDS = (
    *("event", "stream", "cluster", "size", "reposts", "words", "headline_id", "kernel_weights"),
    *("intensity", "last_utc", "into", "theme", "forecast"),
)
_event_row = attrgetter(*_EVENT_FIELDS)
_Event: Any = msgspec.defstruct("Event", _EVENT_FIELDS, array_like=True, gc=False)
_json_lines = msgspec.json.Encoder().encode_lines


class Posts(msgspec.Struct):
    """The outcomes that have a cluster, and the rows of the table `skipped` for the others."""

    ids: list[str]
    streams: list[str]
    clusters: list[str | None]
    dates: list[int | float]
    subreddits: list[str | None]
    confidences: list[float | None]
    deleted: list[int]
    titles: list[str | None]
    links: list[str | None]
    skipped: list[tuple[str, str, int | float, str | None, str | None]]

    @classmethod
    def of(
        cls, outcomes: Sequence[Outcome], titles: Sequence[str | None], links: Sequence[str | None]
    ) -> Self:
        """`titles` and `links` are those of the outcomes that have a cluster."""
        posts = [post for post in outcomes if post.cluster is not None]
        others = [post for post in outcomes if post.cluster is None] if len(posts) < len(outcomes) else []
        deleted = [1 if post.deleted else 0 for post in posts]
        return cls(
            [post.id for post in posts],
            [post.stream for post in posts],
            [post.cluster for post in posts],
            [post.created_utc for post in posts],
            [post.subreddit for post in posts],
            [post.confidence for post in posts],
            deleted,
            [None if gone else title for gone, title in zip(deleted, titles, strict=True)],
            [None if gone else link for gone, link in zip(deleted, links, strict=True)],
            [
                (p.id, p.stream, p.created_utc, p.subreddit, p.skipped)
                for p in others
                if p.skipped != "duplicate"
            ],
        )


class Openings(msgspec.Struct):
    """Of `opened` events, which are all that most clusters come to. Lists in a cell are JSON Lines."""

    streams: list[str]
    times: list[int | float]
    clusters: list[str] = []
    reposts: list[int] = []
    headline_ids: list[str | None] = []
    words: bytes = b""
    kernel_weights: bytes = b""

    @classmethod
    def of(cls, events: Sequence[ClusterEvent], whole: bool) -> Self:
        """Unless they are `whole`, they only tell the streams' clocks."""
        streams, times = [event.stream for event in events], [event.last_utc for event in events]
        if not whole:
            return cls(streams, times)
        return cls(
            streams,
            times,
            [event.cluster for event in events],
            [event.reposts for event in events],
            [event.headline_id for event in events],
            _json_lines([event.words for event in events]),
            _json_lines([event.kernel_weights for event in events]),
        )


def encode(posts: Posts, events: Sequence[ClusterEvent], whole: bool) -> bytes:
    """A batch for `builder`, which works out for itself when a lone post ended."""
    opened = [event for event in events if event.event == "opened"]
    others = [event for event in events if event.size > 1 or event.event not in ("opened", "ended")]
    return msgspec.msgpack.encode((posts, Openings.of(opened, whole), list(map(_event_row, others))))


decode = msgspec.msgpack.Decoder(tuple[Posts, Openings, list[_Event]]).decode
