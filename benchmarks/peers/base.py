"""What all peers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from benchmarks.labelled import Stream
from pdhp.text.reader import Reader
from pdhp.text.words import SPELT, Tokeniser

# Id, time in seconds and title.
Post = tuple[str, float, str]
Integers = NDArray[np.int64]
NO_LINKS: Integers = np.empty(0, np.int64)
Id = TypeVar("Id", bound=Hashable)


class Clustering(NamedTuple):
    """Each post's cluster as first given, and once later merges are followed."""

    published: Sequence[Hashable]
    resolved: Sequence[Hashable]


class Peer(ABC):
    """A one-pass clusterer. `tuned` is its best point in `grid` on the event streams, where it is timed."""

    title: ClassVar[str]
    grid: ClassVar[dict[str, list[Any]]]
    tuned: ClassVar[dict[str, Any]]
    needs_english: ClassVar[bool] = False
    # Whether it is fast enough for the long Reddit streams, and for a search on each choice of streams.
    quick: ClassVar[bool] = True

    def __init__(self, **settings: Any) -> None:
        self.settings = self.tuned | settings

    @abstractmethod
    def cluster(self, posts: Sequence[Post]) -> Clustering:
        """Cluster a stream from its start, each post before the next is seen."""

    @classmethod
    def prepared(cls, stream: Stream) -> Callable[..., Clustering]:
        """Cluster this stream with any settings. The work that does not depend on them is done once."""
        return lambda **settings: cls(**settings).cluster(plain(stream))


def plain(stream: Stream) -> list[Post]:
    return [(post.id, post.created_utc, post.title) for post in stream.posts]


def same_links(stream: Stream) -> Integers:
    """For each post, the place of the last one before it with the same link, or -1."""
    latest: dict[int, int] = {}
    earlier = np.full(len(stream.posts), -1)
    documents = Reader(Tokeniser()).documents([""] * len(earlier), [post.url for post in stream.posts])
    for place, document in enumerate(documents):
        if key := document.link:
            earlier[place], latest[key] = latest.get(key, -1), place
    return earlier


def hours_of(posts: Sequence[Post]) -> NDArray[np.float64]:
    return np.array([(post[1] - posts[0][1]) / 3600 for post in posts])


def stems_of(posts: Sequence[Post], language: str = "en") -> list[list[str]]:
    """Each title's distinct stems without stop words, from the tokeniser that our model uses."""
    documents = map(Tokeniser(language).tokens, [post[2] for post in posts])
    return [list(dict.fromkeys([token.partition(SPELT)[0] for token in tokens])) for tokens in documents]


def resolve(clusters: Sequence[Id], merges: Mapping[Id, Id]) -> list[Id]:
    """Follow merges, given in the order in which they happened."""
    final: dict[Id, Id] = {}
    for gone, into in reversed(list(merges.items())):
        final[gone] = final.get(into, into)
    return [final.get(cluster, cluster) for cluster in clusters]
