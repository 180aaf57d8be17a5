"""Building a model's arrays, and growing them before the compiled code runs."""

import math
import threading
from functools import lru_cache
from typing import Any

import numpy as np

from pdhp.core import layout, reposts
from pdhp.core.candidates import REACH
from pdhp.core.index import rehash
from pdhp.core.layout import NONE, TERMS, TOP_WORDS, Array, Record, State, Workspace
from pdhp.settings import Settings


def _record(dtype: np.dtype[Any], **values: float) -> Record:
    record = np.zeros(1, dtype)[0]
    for name, value in values.items():
        record[name] = value
    return record


def _kernel(settings: Settings) -> tuple[int, tuple[float, ...]]:
    """The kind of kernel that the prior comes down to, and each kernel's mean or span."""
    if settings.prior in ("crp", "pdp"):
        return layout.COUNT, (settings.horizon,)
    if settings.prior == "rcrp":
        return layout.EPISODE, (settings.episode,)
    if settings.prior == "ddcrp":
        kinds = {"exponential": layout.DECAY, "window": layout.WINDOW, "logistic": layout.LOGISTIC}
        return kinds[settings.decay], (settings.decay_hours,)
    return layout.GAUSSIAN if settings.kernel == "gaussian" else layout.EXPONENTIAL, settings.kernel_means


@lru_cache(maxsize=32)
def _constants(settings: Settings) -> tuple[Record, Array, Array, Array]:
    """What never changes, and so is shared by all models with these settings."""
    kind, means = _kernel(settings)
    parameters = _record(
        layout.PARAMETERS,
        **{name: getattr(settings, name, 0) for name in layout.PARAMETERS.names or ()}
        | {
            "weighting": ("odds", "posterior", "authors").index(settings.weighting),
            "kernel": kind,
            "text": ("mixture", "dirichlet").index(settings.text),
            "gamma": settings.gamma if settings.new_cluster == "rate" else 0,
            "log_mass": math.log(settings.lambda0)
            * (settings.r**2 if settings.new_cluster == "authors" else 1),
            "narrowing": settings.granularity - 0.5,
            "theta_total": settings.theta0 * settings.vocabulary_size,
        },
    )
    # RandomState, unlike Generator, promises the same draws in every NumPy release.
    random = np.random.RandomState(divmod(settings.seed, 2**32))
    samples = random.dirichlet(
        np.full(len(means), settings.alpha0), settings.samples if len(means) > 1 else 0
    )
    if not np.isfinite(samples).all():
        raise ValueError(f"alpha0 = {settings.alpha0} is too small to draw samples from")
    integrals = np.ones(len(means))
    if kind == layout.GAUSSIAN:
        pairs = zip(means, settings.kernel_deviations, strict=True)
        integrals = np.array([math.erfc(-mean / deviation / math.sqrt(2)) / 2 for mean, deviation in pairs])
    return (
        parameters,
        np.array(means, float),
        np.ascontiguousarray(samples.T),
        (samples * integrals).sum(axis=1),
    )


def empty_state(settings: Settings, dimensions: int = 0) -> State:
    parameters, means, samples, integrals = _constants(settings)
    count, window = len(means), (settings.lag + 1, settings.particles)
    views, terms = (2, TERMS) if parameters["kernel"] == layout.GAUSSIAN else (1, 1)
    return State(
        parameters,
        _record(layout.TALLY, free_slot=NONE, free_posting=NONE, now=-math.inf),
        np.zeros(0, layout.CLUSTER),
        layout.History(np.zeros(1, layout.POST), np.zeros(1, layout.TOKEN), np.full(1, NONE)),
        layout.Index(np.zeros(0, layout.WORD), np.zeros(0, layout.POSTING), np.full(1, NONE, np.int32)),
        layout.Kernels(
            means,
            np.array(settings.kernel_deviations, float),
            np.zeros((0, views, count, terms)),
            np.full((views, count), -math.inf),
            np.zeros((views, count, terms)),
            np.zeros(views, np.int64),
        ),
        layout.Alphas(
            np.zeros((0, count)),
            np.zeros((0, len(integrals) or count)),
            samples.mean(axis=1) if len(integrals) else np.full(count, 1 / count),
            samples,
            integrals,
        ),
        layout.Particles(
            np.full(settings.particles, 1 / settings.particles), np.zeros(window, layout.CHOICE)
        ),
        layout.Meanings(np.zeros((0, dimensions), np.float32), np.zeros((window[0], dimensions), np.float32)),
    )


def _power_of_two(needed: int) -> int:
    return 1 << max(needed - 1, 0).bit_length()


def grown(array: Array, needed: int) -> Array:
    """With room for `needed` rows, and half as many again so that growing is rare."""
    if len(array) >= needed:
        return array
    larger = np.zeros((needed + needed // 2, *array.shape[1:]), array.dtype)
    larger.view(np.uint8)[: array.view(np.uint8).shape[0]] = array.view(np.uint8)
    return larger


def unrolled(ring: Array, start: int, end: int) -> Array:
    """The items numbered from `start` to `end`, in order."""
    at = start & (len(ring) - 1)
    return np.concatenate(
        [ring[at : at + end - start], ring[: max(at + end - start - len(ring), 0)]], dtype=ring.dtype
    )


def rolled(items: Array, start: int, needed: int) -> Array:
    """A ring with room for `needed` items, holding `items` from number `start` on."""
    ring = np.zeros(_power_of_two(needed), items.dtype)
    at = start & (len(ring) - 1)
    fits = min(len(items), len(ring) - at)
    ring[at : at + fits], ring[: len(items) - fits] = items[:fits], items[fits:]
    return ring


def _grown_ring(ring: Array, start: int, end: int, more: int) -> Array:
    needed = end - start + more
    return ring if needed <= len(ring) else rolled(unrolled(ring, start, end), start, needed)


def first_token(state: State, post: int) -> int:
    """Where a post's words start in the ring of tokens."""
    posts = state.history.posts
    return int(
        posts["start"][post & (len(posts) - 1)] if post < state.tally["fed"] else state.tally["tokens"]
    )


def rehashed(index: layout.Index, tally: Record) -> layout.Index:
    index = index._replace(buckets=np.full(_power_of_two(len(index.postings)), NONE, np.int32))
    rehash(index, tally)
    return index


def history_of(posts: Array, tokens: Array, tally: Record) -> layout.History:
    history = layout.History(posts, tokens, np.full(len(posts), NONE))
    reposts.rehash(history, tally)
    return history


def with_room(state: State, posts: int, tokens: int) -> tuple[State, int, int]:
    """A state that can take this many more posts and tokens. Also returns how many of each it can take."""
    tally = dict(zip(layout.TALLY.names or (), state.tally.item(), strict=True))
    oldest_token = first_token(state, tally["oldest"])
    ring = _grown_ring(state.history.posts, tally["oldest"], tally["fed"], posts)
    history = state.history._replace(
        tokens=_grown_ring(state.history.tokens, oldest_token, tally["tokens"], tokens)
    )
    if ring is not history.posts:
        history = history_of(ring, history.tokens, state.tally)
    slots = tally["live"] + tally["fed"] - tally["settled"]
    postings = tally["live_postings"] + tally["tokens"] - first_token(state, tally["settled"])
    index = state.lexicon._replace(postings=grown(state.lexicon.postings, postings + tokens))
    if len(index.postings) > len(index.buckets):
        index = rehashed(index, state.tally)
    state = state._replace(
        clusters=grown(state.clusters, slots + posts),
        history=history,
        lexicon=index,
        kernels=state.kernels._replace(sums=grown(state.kernels.sums, slots + posts)),
        alphas=state.alphas._replace(
            mean=grown(state.alphas.mean, slots + posts), evidence=grown(state.alphas.evidence, slots + posts)
        ),
        meanings=state.meanings._replace(sums=grown(state.meanings.sums, slots + posts)),
    )
    return (
        state,
        min(len(history.posts) - tally["fed"] + tally["oldest"], len(state.clusters) - slots),
        min(len(history.tokens) - tally["tokens"] + oldest_token, len(index.postings) - postings),
    )


def _workspace(
    settings: Settings, dimensions: int, slots: int, words: int, posts: int, length: int
) -> Workspace:
    particles, window, kernels = settings.particles, settings.lag + 1, len(_kernel(settings)[1])
    rows = 1 + (min(slots, settings.candidates + window * particles) if settings.candidates else slots)
    found = max(rows, REACH * length)
    settled = posts + window
    # A cluster may be reviewed and ended. A post may end one, open one, merge two, update it and be reviewed.
    events = 2 * slots + 5 * settled
    return Workspace(
        layout.Rows(
            np.full(slots, NONE, np.int32),
            np.empty(found, np.int64),
            np.empty(found),
            np.empty((rows, length), np.int32),
            *np.empty((2, rows, particles), np.int64),
            *np.empty((3, rows, particles)),
        ),
        layout.Arrival(
            _record(layout.CONSTANTS),
            np.full(words, NONE, np.int32),
            np.empty(length, np.int32),
            np.empty(length),
            np.empty(length),
            np.empty(length, np.int64),
            np.empty((window, length), np.int32),
            np.empty(window, np.int64),
            np.empty((window, kernels)),
            np.empty(kernels),
            np.empty(settings.samples),
            np.empty(dimensions, np.float32),
            np.empty(particles),
            np.empty(particles, np.bool_),
        ),
        layout.Profiles(np.zeros((2, words), np.int32), np.empty(2 * words, np.int32), np.empty(TOP_WORDS)),
        layout.Output(
            _record(layout.COUNTS),
            np.empty(settled, layout.OUTCOME),
            np.empty(settled, layout.DECISION),
            np.empty(0, layout.DECISION),
            np.empty(events, layout.EVENT),
            np.empty((events, TOP_WORDS), np.int32),
            np.empty((events, kernels)),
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
            len(state.kernels.means),
            dimensions := state.meanings.sums.shape[1],
        )
        needed = len(state.clusters), len(state.lexicon.words), posts, length
        sizes, work = self._held.get(shape) or ((0, 0, 0, 0), None)
        if work is None or any(map(int.__gt__, needed, sizes)):
            sizes = tuple(max(size, _power_of_two(need)) for size, need in zip(sizes, needed, strict=True))
            work = _workspace(settings, dimensions, *sizes)
            if len(self._held) >= 8:
                self._held.clear()
            self._held[shape] = sizes, work
        return work


workspaces = _Workspaces()
