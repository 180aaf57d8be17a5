"""Gives a model of format 1 what it lacks: listings, weights of words, echoes and centred sentence vectors.

It has no subreddits or sites, and learns what kind of stream it reads from the next posts, as a new one does.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from pdhp.core.state import memory
from pdhp.core.state.layout import LONE, NONE, Array, State
from pdhp.core.state.listings import listing
from pdhp.core.stories.growth import band_of
from pdhp.core.tuning import (
    COMMONPLACE,
    ECHO_HOURS,
    LANGUAGE_WORDS,
    LEAST_INFORMATION,
    REACH,
    START_NOISE,
    UNIT,
)
from pdhp.engine import Engine
from pdhp.text.numbering import describe

if TYPE_CHECKING:
    from pdhp.text.embeddings import Encoder

_WORDS_TO_A_POST = 4  # at the least, in a cluster so large that its counts were halved


def _weights(information: Array, counts: Array, owners: Array, posts: Array) -> Array:
    """As if each of an owner's `posts` had the same length, since they cannot be told apart."""
    squares = np.bincount(owners, counts * information**2, len(posts)) / posts
    weights: Array = counts * np.ceil(
        UNIT * information / np.sqrt(np.maximum(squares[owners], information**2))
    )
    return weights


def _weigh(state: State) -> None:
    words, clusters, posts, tokens = (
        state.lexicon.words,
        state.clusters,
        state.history.posts,
        state.history.tokens,
    )
    shares = (words["count"] + LANGUAGE_WORDS * words["usual"]) / (state.tally["background"] + LANGUAGE_WORDS)
    information = np.maximum(-np.log(shares) - COMMONPLACE, LEAST_INFORMATION)
    of_post = np.repeat(np.arange(len(posts)), posts["length"])
    tokens["weight"] = np.minimum(
        _weights(information[tokens["word"]], np.ones(len(tokens)), of_post, np.ones(len(posts))), UNIT
    )
    postings, slots = state.lexicon.postings, state.lexicon.postings["cluster"]
    counted = np.minimum(clusters["size"], np.maximum(clusters["tokens"] // _WORDS_TO_A_POST, 1))
    np.maximum.at(counted, slots, postings["count"])
    clusters["posts"] = counted
    postings["weight"] = _weights(
        information[postings["word"]], postings["count"], slots, np.maximum(counted, 1)
    )
    clusters["squares"] = np.bincount(slots, postings["weight"].astype(float) ** 2, len(clusters))
    state.particles.window["growth"] = UNIT**2


def _relink(state: State, gone: dict[str, Array]) -> State:
    """From its lists of a word's postings and a cluster's posts. Its clusters keep their slots."""
    tally, words, posts = state.tally, state.lexicon.words, state.history.posts
    postings, older = state.lexicon.postings, gone["postings.older"]
    owners = np.flatnonzero(gone["words.posting"] != NONE)
    at, reached = gone["words.posting"][owners], []
    for _ in range(REACH):
        reached.append((owners, at))
        words["listed"][owners] += 1
        owners, at = owners[older[at] != NONE], older[at][older[at] != NONE]
    words["room"] = words["listed"]
    words["start"] = words["listed"].cumsum(dtype=int) - words["listed"]
    pool = np.zeros(words["listed"].sum(), np.int64)
    for depth, (owners, at) in enumerate(reached):
        found: Any = postings[at]
        pool[words["start"][owners] + depth] = listing(found["cluster"], found["weight"].astype(int))
    posts["back"] = np.minimum(tally["oldest"] + np.arange(len(posts)) - gone["posts.previous"], LONE)
    tally["listings"], tally["split"] = len(pool), np.iinfo(int).max
    tally["longest"], tally["widest"] = (
        posts["length"].max(initial=0),
        state.clusters["tokens"].max(initial=0),
    )
    return state._replace(lexicon=state.lexicon._replace(listings=pool))


def _echo(state: State) -> None:
    """A story's echoes, from its posts inside the horizon. Branching ratios start as a new model's do."""
    tally, clusters = state.tally, state.clusters
    posts = memory.live_posts(state)[: tally["settled"] - tally["oldest"]]
    if len(posts):
        slots, hours, now = posts["cluster"], np.array(ECHO_HOURS), posts["time"][-1]
        np.add.at(
            clusters["echoes"], slots, np.exp((posts["time"] - clusters["last"][slots])[:, None] / hours)
        )
        stories = clusters[clusters["size"] > 1]
        bands = np.array(list(map(band_of, stories["size"].tolist())), int)
        np.add.at(
            tally["echoes"], bands, stories["echoes"] * np.exp((stories["last"] - now)[:, None] / hours)
        )
        tally["echoed"] = now


def _centred(engine: Engine, encoder: "Encoder") -> State:
    """Vectors that were pooled otherwise than now become zeros, which count as no evidence."""
    state = engine.state
    old, new = state.meanings, memory.meanings(encoder.centre, len(state.clusters), engine.settings.lag)
    if encoder.fingerprint == encoder.format_1_fingerprint:
        scale = 1 / np.sqrt(max(1 - float(encoder.centre @ encoder.centre), 1e-6))
        new.sums[:] = (old.sums - np.outer(state.clusters["size"], encoder.centre)) * scale
        signs = np.packbits(new.sums > 0, axis=1, bitorder="little")
        new.signs.view(np.uint8)[:, : signs.shape[1]] = signs
        for number in range(engine.settled, engine.fed):
            new.window[number % len(new.window)] = (
                old.window[number % len(old.window)] - encoder.centre
            ) * scale
    state.tally["noise"] = START_NOISE
    return state._replace(meanings=new)


def upgrade(engine: Engine, encoder: "Encoder | None", gone: dict[str, Array]) -> None:
    """`gone` has the columns that are no more."""
    state = engine.state
    words = state.lexicon.words
    describe(words, np.arange(len(words)), engine.vocabulary.spellings(words["stem"]), engine.tokeniser)
    state.tally["epoch"] = state.tally["now"] if engine.fed else 0.0
    _weigh(state)
    _echo(state)
    state = engine.state = _relink(state, gone)
    if encoder is None:
        engine.state = state._replace(
            meanings=memory.meanings(np.zeros(0), len(state.clusters), engine.settings.lag)
        )
    else:
        engine.state = _centred(engine, encoder)
