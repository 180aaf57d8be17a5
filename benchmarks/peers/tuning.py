"""Scores the peers on the labelled streams, and searches for each one's best setting."""

import inspect
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from benchmarks import data
from benchmarks.cache import cached, digest, remembered_vectors
from benchmarks.peers import base
from benchmarks.peers.base import Clustering, Peer, Post
from pdhp import metrics

# Its words are codes, which a sentence model cannot read.
CODED = "events2012-coded"
REAL_WORDS = [name for name in data.LABELLED if name != CODED]

Setting = dict[str, Any]


class Stream(NamedTuple):
    posts: list[Post]
    labels: list[str]
    # Changes with the posts, and with the way in which they are tokenised.
    digest: str

    def remembered_vectors(self) -> Any:
        return remembered_vectors([post[2] for post in self.posts])

    def scores(self, clustering: Clustering) -> tuple[float, float]:
        """B-cubed F as first published, and with merges resolved."""
        published, resolved = (metrics.score(self.labels, clusters).bcubed_f for clusters in clustering)
        return published, resolved


@cache
def labelled(name: str) -> Stream:
    rows = data.records(name)
    posts = data.posts(rows)
    return Stream(posts, [row["label"] for row in rows], digest(posts, base.stems_of(posts)))


def peer_scores(kind: type[Peer], setting: Setting) -> dict[str, tuple[float, float]]:
    """The scores on each stream that the peer can read, kept until its code or setting changes."""
    source = Path(inspect.getfile(kind)).read_text(encoding="utf-8")
    code = source.replace(inspect.getsource(kind), inspect.getsource(kind.cluster))

    def on(stream: Stream) -> tuple[float, float]:
        def compute() -> Any:
            with stream.remembered_vectors():
                return np.array(stream.scores(kind(**setting).cluster(stream.posts)))

        name = digest(code, repr(sorted(setting.items())), stream.digest, version("river"))
        published, resolved = cached(f"scores-{name}", compute).tolist()
        return published, resolved

    return {name: on(labelled(name)) for name in (REAL_WORDS if kind.needs_real_words else data.LABELLED)}


def tune(kind: type[Peer], report: Callable[[Setting, float], None]) -> Setting:
    """The setting with the best mean over streams, as published and resolved.

    The search climbs the grid from the present setting until no neighbour is better. A quick peer's
    neighbours include the diagonal ones; a slow peer moves along one axis at a time.
    """
    tried: dict[str, float] = {}

    def merit(setting: Setting) -> float:
        if (key := repr(sorted(setting.items()))) not in tried:
            tried[key] = fmean(map(fmean, peer_scores(kind, setting).values()))
            report(setting, tried[key])
        return tried[key]

    def neighbours(setting: Setting, axes: list[str]) -> list[Setting]:
        places = {axis: kind.grid[axis].index(setting[axis]) for axis in axes}
        near = [kind.grid[axis][max(0, place - 1) : place + 2] for axis, place in places.items()]
        return [setting, *(setting | dict(zip(axes, values, strict=True)) for values in product(*near))]

    best, before = kind.tuned, None
    while best != before:
        before = best
        for axes in [list(kind.grid)] if kind.quick else [[axis] for axis in kind.grid]:
            while (step := max(neighbours(best, axes), key=merit)) != best:
                best = step
    return best
