"""One pass over sentence vectors: a post joins the nearest live centroid, if that is near enough."""

from collections.abc import Callable, Sequence
from functools import cache
from math import inf
from typing import Any, ClassVar

import numba
import numpy as np
from numpy.typing import NDArray

from benchmarks.cache import cached, digest, remembered_vectors
from benchmarks.labelled import Stream
from benchmarks.peers.base import Clustering, Integers, Peer, Post, hours_of, plain, same_links
from pdhp.text.embeddings import Encoder, Vectors

MODEL = "Xenova/all-MiniLM-L6-v2"
NEIGHBOURS = 32
LONGEST_HORIZON = 72
_BLOCK = 256


@cache
def encoder() -> Encoder:
    """With its weights as published, as others would run it."""
    return Encoder(f"{MODEL}:onnx/model.onnx", threads=1)


class MiniLM(Peer):
    """Encodes in batches with our own encoder, and compares with BLAS.

    A cluster ends `horizon` hours after its last post, and until then its cosine is multiplied by
    exp(−idle hours / `fade`).

    Reddit keeps thousands of centroids live, too many to search settings with. So on a labelled stream a
    post is compared only with the clusters of its NEIGHBOURS nearest earlier posts, which are found once.
    There, a post with the link of an earlier one joins that one's cluster, if it is live.
    """

    title = "MiniLM centroids, one pass"
    needs_english = True
    grid: ClassVar[dict[str, list[Any]]] = {
        "threshold": [
            0.25,
            0.3,
            0.325,
            0.35,
            0.375,
            0.4,
            0.425,
            0.45,
            0.5,
            0.55,
            0.6,
            0.625,
            0.65,
            0.7,
            0.75,
        ],
        "horizon": [6, 12, 24, LONGEST_HORIZON],
        "fade": [24, 48, 96, 192, 384, inf],
    }
    tuned: ClassVar[dict[str, Any]] = {"threshold": 0.375, "horizon": 72, "fade": 48}

    def cluster(self, posts: Sequence[Post]) -> Clustering:
        vectors = encoder().encode([post[2] for post in posts])
        settings = {name: float(value) for name, value in self.settings.items()}
        clusters = _one_pass(hours_of(posts), vectors, **settings).tolist()
        return Clustering(clusters, clusters)

    @classmethod
    def prepared(cls, stream: Stream) -> Callable[..., Clustering]:
        posts = plain(stream)
        with remembered_vectors(stream.name):
            vectors = encoder().encode([post[2] for post in posts])
        hours, links = hours_of(posts), same_links(stream)
        name = digest(encoder().fingerprint, posts, NEIGHBOURS, LONGEST_HORIZON)
        near = cached(f"neighbours-{name}", lambda: _neighbours(hours, vectors))

        def cluster(**given: Any) -> Clustering:
            settings = {name: float(value) for name, value in (cls.tuned | given).items()}
            clusters = _among_neighbours(hours, vectors, near, links, **settings).tolist()
            return Clustering(clusters, clusters)

        return cluster


def _neighbours(hours: NDArray[np.float64], vectors: Vectors) -> Integers:
    """The places of each post's nearest earlier posts. Where there are too few, later places fill up."""
    near = np.full((len(hours), NEIGHBOURS), len(hours))
    for start in range(0, len(hours), _BLOCK):
        first, stop = int(np.searchsorted(hours, hours[start] - LONGEST_HORIZON)), start + _BLOCK
        distances = -vectors[start:stop] @ vectors[first:stop].T
        distances[:, start - first :][np.triu_indices(len(distances))] = inf
        count = min(NEIGHBOURS, distances.shape[1])
        near[start:stop, :count] = first + distances.argpartition(count - 1)[:, :count]
    return near


@numba.njit(cache=True)  # type: ignore[untyped-decorator, unused-ignore]
def _among_neighbours(
    hours: NDArray[np.float64],
    vectors: Vectors,
    near: Integers,
    same_link: Integers,
    threshold: float,
    horizon: float,
    fade: float,
) -> Integers:
    """A cluster bears its first post's number."""
    sums, lengths, last = vectors.copy(), np.ones(len(hours)), hours.copy()
    clusters, tried = np.arange(len(hours)), np.full(len(hours), -1)
    for post, now in enumerate(hours):
        best, nearest = post, threshold
        for other in near[post]:
            if other < post and tried[clusters[other]] != post and now - last[clusters[other]] <= horizon:
                row = clusters[other]
                tried[row] = post
                cosine = (sums[row] @ vectors[post]) / lengths[row] * np.exp((last[row] - now) / fade)
                if cosine > nearest:
                    best, nearest = row, cosine
        if same_link[post] >= 0 and now - last[clusters[same_link[post]]] <= horizon:
            best = clusters[same_link[post]]
        if best != post:
            sums[best] += vectors[post]
            lengths[best], last[best], clusters[post] = np.linalg.norm(sums[best]), now, best
    return clusters


@numba.njit(cache=True)  # type: ignore[untyped-decorator, unused-ignore]
def _one_pass(
    hours: NDArray[np.float64], vectors: Vectors, threshold: float, horizon: float, fade: float
) -> NDArray[np.int64]:
    """The live clusters fill the first rows. A cluster bears its first post's number."""
    count, live = len(hours), 0
    sums, lengths, last = np.empty_like(vectors), np.empty(count), np.empty(count)
    names, clusters = np.empty(count, np.int64), np.empty(count, np.int64)
    for post, now in enumerate(hours):
        for row in range(live - 1, -1, -1):
            if now - last[row] > horizon:
                live -= 1
                sums[row], lengths[row] = sums[live], lengths[live]
                last[row], names[row] = last[live], names[live]
        best, nearest = live, threshold
        for row, dot in enumerate(sums[:live] @ vectors[post]):
            cosine = dot / lengths[row]
            if cosine > nearest:
                cosine *= np.exp((last[row] - now) / fade)
            if cosine > nearest:
                best, nearest = row, cosine
        if best == live:
            sums[best], names[best] = 0, post
            live += 1
        sums[best] += vectors[post]
        lengths[best], last[best], clusters[post] = np.linalg.norm(sums[best]), now, names[best]
    return clusters
