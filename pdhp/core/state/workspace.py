"""Scratch and output arrays, shared by the models of a thread so that a small model stays small."""

import threading

import numpy as np

from pdhp.core.features import UNITS, WIDEST
from pdhp.core.state import layout
from pdhp.core.state.layout import NONE, TOP_WORDS, State, Workspace
from pdhp.core.state.memory import blank, power_of_two
from pdhp.core.tuning import REACH, RECENT_POSTS
from pdhp.settings import Settings

# Of a table that a post fills and empties: so many that few collide, and so few that they stay in the cache.
_BUCKETS = 1 << 12


def _workspace(
    settings: Settings, kernels: int, dimensions: int, clusters: int, words: int, posts: int, length: int
) -> Workspace:
    particles, window = settings.particles, settings.lag + 1
    rows = 1 + min(
        clusters, settings.candidates + 2 + window * particles if settings.candidates else clusters
    )
    found = max(rows, REACH * length)
    settled = posts + window
    # A cluster may be reviewed and ended. A post may end one, open one, merge two, update it and be reviewed.
    events = 2 * clusters + 5 * settled
    return Workspace(
        layout.Rows(
            heads=np.full(max(power_of_two(rows), _BUCKETS), NONE, np.int32),
            chains=np.empty(found, np.int32),
            slots=np.empty(found, np.int64),
            products=np.empty(found, np.int64),
            squares=np.empty(found, np.int64),
            ranks=np.empty(found, np.int64),
            totals=np.empty(rows, layout.TOTALS),
            counts=np.empty((rows, length), np.int32),
            sums=np.empty((rows, length), np.int32),
            members=np.empty((rows, particles), np.int64),
            growth=np.empty((rows, particles), np.int64),
            log_prior=np.empty((rows, particles)),
            log_text=np.empty((rows, particles)),
            scores=np.empty((rows, particles)),
            last_prior=np.empty((rows, 2)),
        ),
        layout.Arrival(
            post=blank(layout.ARRIVING),
            candidate=blank(layout.CANDIDATE),
            notes=layout.Notes(
                features=np.zeros(WIDEST, np.float32),
                units=np.empty(UNITS, np.float32),
                cases=np.empty(0, layout.CASE),
                written=np.zeros(1, np.int64),
            ),
            heads=np.full(_BUCKETS, NONE, np.int16),
            words=np.empty(length, layout.OWN_WORD),
            repeats=np.empty(length, np.int32),
            shares=np.empty(length),
            counts=np.empty(length, np.int64),
            sums=np.empty(length, np.int64),
            overlap=np.empty((window, length, 2), np.int32),
            lengths=np.empty(window, np.int64),
            excitation=np.empty((window, kernels)),
            kernel=np.empty(kernels),
            sample=np.empty(settings.samples),
            vector=np.empty(dimensions, np.float32),
            signs=np.empty(-(-dimensions // 64), np.uint64),
            sketch=np.zeros(1, layout.CLUSTER),
            gains=np.empty(particles),
            keep=np.empty(particles, np.bool_),
        ),
        layout.Profiles(
            sums=np.zeros((2, words), np.int32),
            listed=np.empty(2 * words + 1, np.int32),
            ranks=np.empty(TOP_WORDS),
            sources=np.empty(RECENT_POSTS, np.int64),
        ),
        layout.Findings(
            counts=blank(layout.COUNTS),
            outcomes=np.empty(settled, layout.OUTCOME),
            decisions=np.empty(settled, layout.DECISION),
            forced=np.empty(0, layout.DECISION),
            events=np.empty(events, layout.EVENT),
            event_alphas=np.empty((events, kernels)),
        ),
    )


class _Workspaces(threading.local):
    def __init__(self) -> None:
        self._held: dict[tuple[int, ...], tuple[tuple[int, ...], Workspace]] = {}

    def fitting(self, settings: Settings, state: State, posts: int, length: int) -> Workspace:
        """This thread's workspace, large enough for `posts` posts of `length` tokens."""
        shape = (
            settings.particles,
            settings.lag,
            settings.candidates,
            settings.samples,
            kernels := len(state.kernels.means),
            dimensions := state.meanings.sums.shape[1],
        )
        # Every cluster has a post.
        needed = len(state.history.posts), len(state.lexicon.words), posts, length
        sizes, work = self._held.get(shape) or ((0, 0, 0, 0), None)
        if work is None or any(map(int.__gt__, needed, sizes)):
            sizes = tuple(max(size, power_of_two(need)) for size, need in zip(sizes, needed, strict=True))
            work = _workspace(settings, kernels, dimensions, *sizes)
            if len(self._held) >= 8:
                self._held.clear()
            self._held[shape] = sizes, work
        return work


workspaces = _Workspaces()
