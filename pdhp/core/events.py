"""Describing a cluster: its words, its headline, and the events that carry them."""

import math

from pdhp.core import index, kernels
from pdhp.core.history import post_at, rarity, token_at
from pdhp.core.jit import jit
from pdhp.core.layout import ENDED, NONE, SETTLING, TOP_WORDS, Array, Record, State, Workspace

# `updated` fires when a cluster has grown by this factor, or this many hours after a post not yet counted.
GROWTH = 1.25
REVIEW_HOURS = 1.0
# A headline's claim to its place falls by 1/e in this many hours.
_HEADLINE_HOURS = 48.0


@jit
def _rank_words(state: State, cluster: Record, ranks: Array) -> None:
    """By N_cv × log(1 + the word's lift over the background)."""
    kept, at, words = 0, cluster.posting, cluster.words
    while at != NONE:
        posting = state.lexicon.postings[at]
        at = posting.after
        word = state.lexicon.words[posting.word]
        rank = posting.count * math.log(1 + posting.count * rarity(word, state.tally) / cluster.tokens)
        if kept < TOP_WORDS:
            kept += 1
        elif rank < ranks[kept - 1]:
            continue
        place = kept - 1
        while place > 0 and ranks[place - 1] <= rank:
            ranks[place], words[place] = ranks[place - 1], words[place - 1]
            place -= 1
        ranks[place], words[place] = rank, word.spelling
    for place in range(kept, TOP_WORDS):
        words[place] = NONE


@jit
def _typicality(state: State, post: Record) -> float:
    """How often the cluster's other posts use this post's words, discounted for its length."""
    total = 0
    for v in range(post.length):
        token = token_at(state.history, post, v)
        total += index.count(state.lexicon, token.word, post.cluster) - token.count
    return total / math.sqrt(post.length + 1)


@jit
def challenge_headline(state: State, cluster: Record, number: int) -> bool:
    """Make the post just settled its cluster's headline if it is more typical than the present one."""
    if cluster.size > 1 and cluster.headline >= state.tally.oldest:
        post, holder = post_at(state.history, number), post_at(state.history, cluster.headline)
        claim = _typicality(state, holder) * math.exp((holder.time - post.time) / _HEADLINE_HOURS)
        if _typicality(state, post) <= claim:
            return False
    cluster.headline = number
    return True


@jit
def announce(state: State, work: Workspace, kind: int, slot: int, time: float) -> Record:
    """Write an event. `time` is the one that the trunk stands at."""
    cluster, output = state.clusters[slot], work.output
    if kind != ENDED:
        _rank_words(state, cluster, output.ranks)
    cluster.announced = cluster.size
    at = output.counts.events
    output.counts.events += 1
    event = output.events[at]
    event.kind = kind
    event.after = output.counts.outcomes
    event.name = cluster.name
    event.into = NONE
    event.size = cluster.size
    event.headline = cluster.headline
    event.first = cluster.first
    event.last = cluster.last
    kernels.excitation(state, slot, SETTLING, time, work.arrival.kernel)
    event.intensity = (
        0.0 if kind == ENDED else kernels.intensity(state.alphas.mean, slot, work.arrival.kernel)
    )
    for rank in range(TOP_WORDS):
        output.event_words[at, rank] = cluster.words[rank]
    for k in range(output.event_alphas.shape[1]):
        output.event_alphas[at, k] = state.alphas.mean[slot, k]
    return event
