"""One run of the pipeline behind `pdhp run` over a whole stream."""

from collections.abc import Iterator
from contextlib import nullcontext
from time import time
from typing import NamedTuple

from benchmarks.cache import remembered_vectors
from benchmarks.labelled import Setting, Stream
from benchmarks.peers.base import resolve
from pdhp.choices import Choices
from pdhp.pipeline import Pipeline
from pdhp.records import ClusterEvent


class Moment(NamedTuple):
    """An event, and the place of the last post that was settled before it."""

    place: int
    event: ClusterEvent


class Alert(NamedTuple):
    """A `trending` event, with the places of the posts that its cluster held then."""

    place: int
    event: ClusterEvent
    members: list[int]


class Run:
    """Lists follow the stream's posts. A skipped post is alone in a cluster named after it.

    Without `events` the run is faster, and knows its clusters but none of its alerts, moments or themes.
    """

    def __init__(self, stream: Stream, settings: Setting, *, events: bool = True) -> None:
        with remembered_vectors(stream.name) if settings.get("embeddings") else nullcontext():
            pipeline = Pipeline(
                Choices.of(**{"language": stream.language} | settings), quoting=events, themes=events
            )
            outputs = [pipeline.feed(stream.posts, time())]
            outputs += pipeline.drain()
        self.stream, self.settings = stream, pipeline.settings
        by_id = {a.id: a for out in outputs for a in out.assignments if a.skipped != "duplicate"}
        self.assignments = [by_id[post.id] for post in stream.posts]
        self._events = [event for out in outputs for event in out.events]
        self.merges = {event.cluster: event.into for event in self._events if event.into}
        self.published = [a.cluster or a.id for a in self.assignments]
        self.resolved = resolve(self.published, self.merges)
        themes = {event.cluster: event.theme for event in self._events if event.theme}
        self.themes = [themes.get(cluster, cluster) for cluster in self.resolved]

    def moments(self) -> Iterator[Moment]:
        """Every event in order. Records carry no position, so it is that of the newest post yet quoted."""
        places = {post.id: place for place, post in enumerate(self.stream.posts)}
        newest = [places[event.posts[0].id] if event.posts else 0 for event in self._events]
        place = 0
        for event, own, following in zip(self._events, newest, [*newest[1:], 0], strict=False):
            # The post that caused a merge may be in the surviving cluster, whose event comes next.
            place = max(place, own, following if event.into else 0)
            yield Moment(place, event)

    def alerts(self) -> list[Alert]:
        members: dict[str, list[int]] = {}
        alerts, done = [], 0
        for place, event in self.moments():
            if event.into or event.event == "trending":
                for post in range(done, place + 1):
                    members.setdefault(self.published[post], []).append(post)
                done = place + 1
                if event.into:
                    members.setdefault(event.into, []).extend(members.pop(event.cluster, []))
                else:
                    alerts.append(Alert(place, event, sorted(members[event.cluster])))
        return alerts

    def time_of(self, alert: Alert) -> float:
        """The time of the last post that the model had seen when it raised the alert."""
        posts = self.stream.posts
        return posts[min(alert.place + self.settings.lag, len(posts) - 1)].created_utc
