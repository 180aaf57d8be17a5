"""Building a model's arrays, and growing them between calls of the compiled code."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from pdhp.core.equations import hawkes
from pdhp.core.state import layout, listings
from pdhp.core.state.index import UNFILLED, mark_unused
from pdhp.core.state.layout import NONE, Array, Record, State
from pdhp.core.state.parameters import parameters
from pdhp.core.tuning import START_NOISE
from pdhp.errors import UserError
from pdhp.settings import Settings

# Past this, a sparse hash table would cost more memory than it saves time.
_SPARE_BUCKETS = 1 << 21
# An array's spare room is a half, until that passes a thirty-second plus this many rows.
_FEW_ROWS = 1 << 14
# What a new model has room for, which is all that most models of a quiet stream need.
_START_SLOTS, _START_LISTINGS = 2, 512
# So few listings are not worth repacking, and past so many, spare ones cost more than repacking does.
_FEW_LISTINGS, _SPARE_LISTINGS = 1 << 11, 1 << 19
# The table of reposts has between these numbers of cells to a post. With fewer it is filled afresh too often.
_LEAST_CELLS, _MOST_CELLS = 5, 7
_LOW_BITS = (1 << 32) - 1


def blank(dtype: np.dtype[Any], **values: float) -> Record:
    record = np.zeros(1, dtype)[0]
    for name, value in values.items():
        record[name] = value
    return record


def _kernels(settings: Settings, kind: int) -> layout.Kernels:
    """A prior on counts is a single kernel, which reads no mean."""
    means = settings.kernel_means if kind < hawkes.FIRST_PRIOR else (settings.horizon,)
    count, (views, terms) = len(means), getattr(hawkes.FILES[kind], "SUMS", (1, 1))
    return layout.Kernels(
        means=np.array(means, float),
        deviations=np.array(settings.kernel_deviations, float),
        sums=np.zeros((_START_SLOTS, views, count, terms)),
        anchors=np.full((views, count), -math.inf),
        powers=np.zeros((views, count, terms)),
        oldest=np.zeros(views, np.int64),
    )


@lru_cache(maxsize=32)
def constants(settings: Settings) -> tuple[Record, layout.Kernels, layout.Alphas]:
    """As a model starts. What never changes is shared by all with these settings, and the rest copied."""
    record = parameters(settings)
    kernels, file = _kernels(settings, record["kernel"]), hawkes.FILES[record["kernel"]]
    count = len(kernels.means)
    # RandomState, unlike Generator, promises the same draws in every NumPy release.
    random = np.random.RandomState(divmod(settings.seed, 2**32))
    samples = random.dirichlet(np.full(count, settings.alpha0), settings.samples if count > 1 else 0)
    if not np.isfinite(samples).all():
        raise UserError(f"alpha0 = {settings.alpha0} is too small to draw samples from")
    integrals = [file.integral(kernels, k) if hasattr(file, "integral") else 1.0 for k in range(count)]
    by_kernel = np.ascontiguousarray(samples.T)
    alphas = layout.Alphas(
        mean=np.zeros((_START_SLOTS, count)),
        evidence=np.zeros((_START_SLOTS, len(samples) or count)),
        prior=by_kernel.mean(axis=1) if len(samples) else np.full(count, 1 / count),
        samples=by_kernel,
        integrals=(samples * integrals).sum(axis=1),
    )
    return record, kernels, alphas


def meanings(centre: Array, slots: int, lag: int) -> layout.Meanings:
    return layout.Meanings(
        sums=np.zeros((slots, len(centre)), np.float32),
        signs=np.zeros((slots, -(-len(centre) // 64)), np.uint64),
        window=np.zeros((lag + 2, len(centre)), np.float32),
        centre=np.array(centre, np.float32),
    )


_NO_MEANINGS = meanings(np.zeros(0), 0, 0)
_START = blank(layout.TALLY, free_slot=NONE, free_posting=NONE, now=-math.inf).tobytes()


def empty_state(settings: Settings, centre: Array | None = None) -> State:
    """`centre` is the mean of the embedding model's vectors, if there is one."""
    record, kernels, alphas = constants(settings)
    zeros, tally, particles = np.zeros, np.ndarray(1, layout.TALLY, bytearray(_START))[0], settings.particles
    if centre is not None:
        tally["noise"] = START_NOISE
    return State(
        record,
        tally,
        zeros(_START_SLOTS, layout.CLUSTER),
        layout.History(
            blank(layout.FIRST), zeros(0, layout.POST), zeros(0, layout.TOKEN), zeros(0, np.uint32)
        ),
        layout.Index(
            zeros(0, layout.WORD),
            zeros(_START_LISTINGS, np.int64),
            zeros(0, layout.POSTING),
            np.array([UNFILLED], np.int32),
        ),
        layout.Kernels(*kernels[:2], *map(np.ndarray.copy, kernels[2:])),
        layout.Alphas(alphas.mean.copy(), alphas.evidence.copy(), *alphas[2:]),
        layout.Particles(
            np.array([1 / particles] * particles), zeros((settings.lag + 1, particles), layout.CHOICE)
        ),
        _NO_MEANINGS if centre is None else meanings(centre, _START_SLOTS, settings.lag),
    )


def power_of_two(needed: int) -> int:
    return 1 << max(needed - 1, 0).bit_length()


def roomy(needed: int) -> int:
    """With some more, so that growing is rare."""
    return needed + min(needed // 2, 64 + needed // 8, _FEW_ROWS + needed // 32)


def _resize(array: Array, rows: int) -> None:
    """In place, so a large array is never held twice. No view of it may outlive this call."""
    array.resize((rows, *array.shape[1:]), refcheck=False)


def grow(array: Array, needed: int) -> None:
    if 2 * len(array) < needed + (rows := roomy(needed)):
        _resize(array, rows)


def _slide(array: Array, first: int, start: int, end: int, more: int) -> int:
    """Make room for `more` items after those numbered `start` to `end`, where `first` is at place 0.

    Returns the number that is at place 0 now.
    """
    if end + more - first <= len(array):
        return first
    if start > first:
        raw, size = array.view(np.uint8), array.itemsize
        raw[: (end - start) * size] = raw[(start - first) * size : (end - first) * size]
    grow(array, end - start + more)
    return start


def live_posts(state: State) -> Array:
    """Those inside the horizon, oldest first."""
    first = state.history.first["post"]
    return state.history.posts[state.tally["oldest"] - first : state.tally["fed"] - first]


def _oldest_token(state: State) -> int:
    """The number of the first word inside the horizon."""
    tally, end = state.tally, int(state.tally["tokens"])
    if (oldest := int(tally["oldest"])) == tally["fed"]:
        return end
    start = int(state.history.posts[oldest - int(state.history.first["post"])]["start"])
    return end - ((end - start) & _LOW_BITS)


def live_tokens(state: State) -> Array:
    first = state.history.first["token"]
    return state.history.tokens[_oldest_token(state) - first : state.tally["tokens"] - first]


def with_room(state: State, posts: int, tokens: int) -> tuple[int, int]:
    """Make room for this many more posts and tokens. Returns how many of each there is room for."""
    history, tally = state.history, state.tally
    first, fed, written = history.first, int(tally["fed"]), int(tally["tokens"])
    post_0, token_0, _, _ = first.item()
    token_0 = _slide(history.tokens, token_0, _oldest_token(state), written, tokens)
    post_0 = _slide(history.posts, post_0, int(tally["oldest"]), fed, posts)
    first["post"], first["token"] = post_0, token_0
    if len(history.cells) < _LEAST_CELLS * len(history.posts):
        first["mask"] = 0
        _resize(history.cells, _MOST_CELLS * len(history.posts))
    return len(history.posts) + post_0 - fed, len(history.tokens) + token_0 - written


def fit_buckets(lexicon: layout.Index) -> None:
    """Most words looked up in a cluster are not in it, which an empty bucket tells at once."""
    postings = len(lexicon.postings)
    if (buckets := power_of_two(min(2 * postings, _SPARE_BUCKETS + postings // 2))) > len(lexicon.buckets):
        _resize(lexicon.buckets, buckets)
        lexicon.buckets[0] = UNFILLED


def repacked(state: State, more: int = 0) -> State:
    """Without the gaps among the listings, or those of ended clusters, and with room for `more`."""
    # Repacking goes through all words, so it is made rare. Zeros take no memory until they are written to.
    spare = more + min(int(state.tally["words"]) * 2, _SPARE_LISTINGS + len(state.lexicon.listings) // 8)
    target = np.zeros(state.tally["listings"] + spare, np.int64)
    listings.repack(state.lexicon, state.tally, target)
    _resize(target, state.tally["listings"] + spare)
    return state._replace(lexicon=state.lexicon._replace(listings=target))


def with_tables(state: State, slots: int, postings: int, listed: int) -> State:
    """A state whose tables have at least these lengths, as `room` asks."""
    lexicon = state.lexicon
    if slots > len(state.clusters):
        vectors = state.meanings[:2] if len(state.meanings.centre) else ()
        for by_slot in state.clusters, state.kernels.sums, *state.alphas[:2], *vectors:
            _resize(by_slot, roomy(slots))
    if postings > len(lexicon.postings):
        grow(lexicon.postings, postings)
        fit_buckets(lexicon)
    if listed > len(lexicon.listings):
        if len(lexicon.listings) > _FEW_LISTINGS:
            return repacked(state, listed - int(state.tally["listings"]))
        grow(lexicon.listings, listed)
    return state


def unused_words(state: State) -> Array:
    """The numbers of the stems that no count, post or cluster refers to, and of their spellings."""
    unused = np.empty(state.tally["words"], bool)
    mark_unused(state.lexicon, state.tally, state.clusters, live_tokens(state), unused)
    return unused.nonzero()[0]
