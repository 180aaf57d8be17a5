"""The settled clusters: their slots, and adding posts to them."""

import math

from pdhp.core.equations import alphas, hawkes, meaning
from pdhp.core.jit import jit
from pdhp.core.smc import particles
from pdhp.core.state import index, listings
from pdhp.core.state.history import follow, is_lone, lone, number_of, post_at, token_at
from pdhp.core.state.layout import NONE, NOW, SETTLING, TOP_WORDS, Array, Arrival, Record, State
from pdhp.core.tuning import MAX_TOKENS


@jit
def keep_slot(state: State) -> int:
    """An empty cluster, for a post that may turn out to open one."""
    tally = state.tally
    slot: int = tally.free_slot
    if slot == NONE:
        slot = tally.slots
        tally.slots += 1
    else:
        tally.free_slot = state.clusters[slot].posting
    cluster = state.clusters[slot]
    cluster.size = cluster.posts = cluster.tokens = cluster.squares = 0
    cluster.posting = cluster.newest = NONE
    alphas.reset(state.alphas, slot)
    if len(state.meanings.centre):
        meaning.clear(state.meanings.sums[slot])
    sums = state.kernels.sums[slot]
    for view in range(sums.shape[0]):
        for k in range(sums.shape[1]):
            for n in range(sums.shape[2]):
                sums[view, k, n] = 0.0
    return slot


@jit
def free_slot(state: State, slot: int) -> None:
    cluster = state.clusters[slot]
    index.clear(state.lexicon, state.tally, cluster)
    state.tally.live -= cluster.size > 0
    cluster.size = 0
    cluster.posting = state.tally.free_slot
    state.tally.free_slot = slot


@jit
def opening(state: State) -> int:
    """The cluster that the newest post may open. One with a sentence vector needs a slot to keep it in."""
    spared = state.parameters.spares_slots and len(state.meanings.centre) == 0
    return lone(state.tally.fed - 1) if spared else keep_slot(state)


@jit
def christen(cluster: Record, number: int, time: float) -> None:
    """Start the life of the cluster that post `number` opens."""
    cluster.name = number
    cluster.first, cluster.trended = time, -math.inf
    cluster.reposts = cluster.announced = 0
    for rank in range(len(cluster.words)):
        cluster.words[rank] = NONE


@jit
def record_of(state: State, spare: Record, slot: int) -> Record:
    """A settled cluster's record. A lone one's is sketched in `spare`, with no words or counts."""
    if not is_lone(slot):
        return state.clusters[slot]
    number, post = number_of(state.history, slot), post_at(state.history, slot)
    spare.name = spare.newest = spare.headline = number
    spare.first = spare.last = post.time
    spare.size, spare.reposts = 1, post.repost
    return spare


@jit
def first_words(state: State, post: Record, words: Array) -> None:
    """A lone post is described by these, in the order of its title."""
    for rank in range(TOP_WORDS):
        words[rank] = NONE
    for rank in range(min(post.length, TOP_WORDS)):
        words[rank] = state.lexicon.words[token_at(state.history, post, rank).word].spelling


@jit
def _take(state: State, arrival: Arrival, slot: int, number: int) -> None:
    """Add a post to a slot. One that was settled as a lone cluster keeps its places in the listings."""
    tally, lexicon, cluster, post = (
        state.tally,
        state.lexicon,
        state.clusters[slot],
        post_at(state.history, number),
    )
    post.cluster = slot
    follow(state.history, number, cluster.newest)
    hawkes.excitation(state, slot, SETTLING, post.time, arrival.kernel)
    alphas.learn(state.alphas, slot, arrival.kernel, state.parameters.alpha0, arrival.sample)
    hawkes.excite(state.parameters.kernel, state.kernels, post, arrival.kernel)
    if len(state.meanings.centre):
        meaning.join(state.meanings, slot, state.meanings.window[meaning.ring(state.meanings, number)])
    if cluster.tokens > MAX_TOKENS and state.parameters.halves:
        index.halve(lexicon, tally, cluster)
    for v in range(post.length):
        token = token_at(state.history, post, v)
        listing = index.add(lexicon, tally, cluster, slot, token.word, token.count, token.weight)
        if number < tally.settled:
            listings.amend(lexicon, token.word, lone(number), listing)
        else:
            listings.put_first(lexicon, tally, token.word, listing)
    cluster.size += 1
    cluster.posts += 1
    cluster.reposts += post.repost
    cluster.last = post.time
    cluster.newest = number


@jit
def give_slot(state: State, arrival: Arrival, alone: int) -> int:
    """Give a lone cluster the slot that it would have had from the start."""
    slot, number, post = keep_slot(state), number_of(state.history, alone), post_at(state.history, alone)
    particles.rename(state.particles, state.tally.fed - state.tally.settled, alone, slot)
    cluster, post.cluster = state.clusters[slot], slot
    if number < state.tally.settled:
        christen(cluster, number, post.time)
        _take(state, arrival, slot, number)
        first_words(state, post, cluster.words)
        cluster.headline, cluster.announced = number, 1
    return slot


@jit
def _list_alone(state: State, post: Record) -> None:
    squares = 0
    for v in range(post.length):
        squares += int(token_at(state.history, post, v).weight) ** 2
    for v in range(post.length):
        token = token_at(state.history, post, v)
        listing = listings.listing(post.cluster, squares << listings.WEIGHT_BITS | token.weight)
        listings.put_first(state.lexicon, state.tally, token.word, listing)


@jit
def apply(state: State, arrival: Arrival, slot: int) -> None:
    """Settle the oldest unsettled post into a cluster."""
    tally, post = state.tally, post_at(state.history, state.tally.settled)
    tally.live += post.cluster == slot
    if is_lone(slot):
        follow(state.history, tally.settled, NONE)
        _list_alone(state, post)
    else:
        if post.cluster == slot:
            christen(state.clusters[slot], tally.settled, post.time)
        elif not is_lone(post.cluster):
            free_slot(state, post.cluster)
        _take(state, arrival, slot, tally.settled)
    tally.settled += 1


@jit
def advance_kernels(state: State, time: float) -> None:
    parameters, tally = state.parameters, state.tally
    for view in range(len(state.kernels.oldest)):
        at = tally.now if view == NOW else time
        hawkes.advance(parameters.kernel, state.kernels, state.history, tally, view, at, parameters.horizon)
