"""One run of our model over a whole stream, and what can be read from it."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

from benchmarks.peers.base import Clustering, Post, resolve
from pdhp import Event, Model

# The lower ends of the bands of confidence.
BANDS = (0.0, 0.5, 0.7, 0.9, 0.99)


class Run:
    def __init__(self, posts: Sequence[Post], settings: dict[str, Any]) -> None:
        model = Model(**settings)
        ids, self.times, titles = zip(*posts, strict=True)
        update = model.feed(ids, self.times, model.read(titles), flush=True)
        self.settings, self.assignments = model.settings, update.assignments
        self.ends = [event for event in update.events if event.kind in ("merged", "ended")]
        self.trends = [event for event in update.events if event.kind == "trending"]
        self._into = {event.cluster.id: event.into for event in self.ends if event.into is not None}
        self.published = [assignment.cluster for assignment in self.assignments]
        self.resolved = resolve(self.published, self._into)
        self.clustering = Clustering(self.published, self.resolved)

    def time_of(self, event: Event) -> float:
        """The time of the last post that the model had seen when it raised the event."""
        return float(self.times[min(event.after + self.settings.lag, len(self.times)) - 1])

    def minutes_to_trend(self, places: Sequence[int]) -> float:
        """From a story's fifth post to the first `trending` event since its first post, of any cluster that
        ends up in the story's main one. Infinite if there is none."""
        [(main, _)] = Counter(self.resolved[place] for place in places).most_common(1)
        finals = resolve([event.cluster.id for event in self.trends], self._into)
        for event, final in zip(self.trends, finals, strict=True):
            if final == main and event.after > places[0]:
                return (self.time_of(event) - float(self.times[places[4]])) / 60
        return inf

    def verdicts(self, labels: Sequence[str]) -> Iterator[tuple[int, bool]]:
        """Each post's band of confidence, and whether it was placed rightly.

        A post that joins is right if no label is more common than its own among the cluster's earlier posts.
        One that opens a cluster is right if no live cluster holds a post with its label.
        """
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        holders: dict[str, set[str]] = defaultdict(set)
        last: dict[str, float] = {}
        ends = self.ends[::-1]
        for place, (post, time, label) in enumerate(zip(self.assignments, self.times, labels, strict=True)):
            while ends and ends[-1].after <= place:
                end = ends.pop()
                held, latest = counts.pop(end.cluster.id), last.pop(end.cluster.id)
                if end.into is not None:
                    for moved in held:
                        holders[moved].add(end.into)
                    counts[end.into].update(held)
                    last[end.into] = max(last[end.into], latest)
            earlier = counts[post.cluster]
            if post.new:
                since = time - 3600 * self.settings.horizon
                holders[label] = {cluster for cluster in holders[label] if last.get(cluster, -inf) >= since}
                right = not holders[label]
            else:
                right = earlier[label] == max(earlier.values())
            yield bisect_right(BANDS, post.confidence) - 1, right
            earlier[label] += 1
            holders[label].add(post.cluster)
            last[post.cluster] = time
