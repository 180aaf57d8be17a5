"""One pass over sentence vectors: a post joins the nearest live centroid, if that is near enough."""

from collections.abc import Sequence
from functools import cache
from math import inf
from typing import Any, ClassVar

import numba
import numpy as np
from numpy.typing import NDArray

from benchmarks.peers.base import Clustering, Peer, Post, hours_of
from pdhp.embeddings import Encoder, Vectors

MODEL = "Xenova/all-MiniLM-L6-v2"


@cache
def encoder() -> Encoder:
    return Encoder(MODEL, threads=1)


class MiniLM(Peer):
    """Encodes in batches with our own encoder, and compares with BLAS.

    A cluster ends `horizon` hours after its last post, and until then its cosine is multiplied by
    exp(−idle hours / `fade`).
    """

    title = "MiniLM centroids, one pass"
    needs_real_words = True
    grid: ClassVar[dict[str, list[Any]]] = {
        "threshold": [0.25, 0.3, 0.325, 0.35, 0.375, 0.4, 0.425, 0.45, 0.5],
        "horizon": [6, 12, 24, 72, 168, 720],
        "fade": [24, 48, 96, 192, 384, inf],
    }
    tuned: ClassVar[dict[str, Any]] = {"threshold": 0.375, "horizon": 72, "fade": 48}

    def cluster(self, posts: Sequence[Post]) -> Clustering:
        vectors = encoder().encode([post[2] for post in posts])
        settings = {name: float(value) for name, value in self.settings.items()}
        clusters = _one_pass(hours_of(posts), vectors, **settings).tolist()
        return Clustering(clusters, clusters)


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
