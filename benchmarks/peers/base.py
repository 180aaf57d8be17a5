"""What all peers have in common."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pdhp.words import SPELT, Tokeniser

# Id, time in seconds and title.
Post = tuple[str, float, str]
Id = TypeVar("Id", bound=Hashable)


class Clustering(NamedTuple):
    """Each post's cluster as first given, and once later merges are followed."""

    published: Sequence[Hashable]
    resolved: Sequence[Hashable]


class Peer(ABC):
    """A one-pass clusterer. `tuned` is the best point that `benchmarks.accuracy --tune` has met in `grid`."""

    title: ClassVar[str]
    grid: ClassVar[dict[str, list[Any]]]
    tuned: ClassVar[dict[str, Any]]
    needs_real_words: ClassVar[bool] = False
    # Whether the search can afford to move along all axes at once.
    quick: ClassVar[bool] = True

    def __init__(self, **settings: Any) -> None:
        self.settings = self.tuned | settings

    @abstractmethod
    def cluster(self, posts: Sequence[Post]) -> Clustering:
        """Cluster a stream from its start, each post before the next is seen."""


def hours_of(posts: Sequence[Post]) -> NDArray[np.float64]:
    return np.array([(post[1] - posts[0][1]) / 3600 for post in posts])


def stems_of(posts: Sequence[Post]) -> list[list[str]]:
    """Each title's distinct stems without stop words, from the tokeniser that our model uses."""
    documents = map(Tokeniser("en").tokens, [post[2] for post in posts])
    return [list(dict.fromkeys([token.partition(SPELT)[0] for token in tokens])) for tokens in documents]


def resolve(clusters: Sequence[Id], merges: Mapping[Id, Id]) -> list[Id]:
    """Follow merges, given in the order in which they happened."""
    final: dict[Id, Id] = {}
    for gone, into in reversed(list(merges.items())):
        final[gone] = final.get(into, into)
    return [final.get(cluster, cluster) for cluster in clusters]
