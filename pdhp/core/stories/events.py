"""Describing a cluster: its words, its headline, and the events that carry them."""

import math

from pdhp.core.equations import hawkes
from pdhp.core.jit import entry, jit
from pdhp.core.smc import trunk
from pdhp.core.state import index
from pdhp.core.state.history import is_lone, post_at, token_at
from pdhp.core.state.layout import NONE, NOW, SETTLING, TOP_WORDS, Array, Record, State, Workspace
from pdhp.core.stories import growth, recent
from pdhp.core.traits import UNTITLED
from pdhp.core.tuning import HEADLINE_HOURS


@jit
def _typicality(state: State, post: Record) -> float:
    """How much of the cluster's other posts this one says, for its length. A bare address says nothing."""
    total, squares = 0.0, 1.0
    for v in range(post.length):
        token = token_at(state.history, post, v)
        surprise = state.lexicon.words[token.word].surprise
        total += surprise * (index.amounts(state.lexicon, token.word, post.cluster)[0] - token.count)
        squares += surprise * surprise
    return -1.0 if post.traits & UNTITLED else total / math.sqrt(squares)


@jit
def challenge_headline(state: State, cluster: Record, number: int) -> bool:
    """Make the post just settled its cluster's headline if it is more typical than the present one."""
    if cluster.size > 1 and cluster.headline >= state.tally.oldest:
        post, holder = post_at(state.history, number), post_at(state.history, cluster.headline)
        claim = _typicality(state, holder) * math.exp((holder.time - post.time) / HEADLINE_HOURS)
        if _typicality(state, post) <= claim:
            return False
    cluster.headline = number
    return True


@jit
def _portray(state: State, cluster: Record, slot: int, event: Record, alphas: Array) -> None:
    event.name, event.headline = cluster.name, cluster.headline
    event.size, event.reposts = cluster.size, cluster.reposts
    event.first, event.last, event.intensity, event.moment = cluster.first, cluster.last, 0.0, math.nan
    if is_lone(slot):
        trunk.first_words(state, post_at(state.history, slot), event.words)
    else:
        for rank in range(TOP_WORDS):
            event.words[rank] = cluster.words[rank]
    for k in range(len(alphas)):
        alphas[k] = hawkes.weight(state.alphas, slot, k)


@jit
def write(state: State, work: Workspace, kind: int, slot: int) -> Record:
    output, at = work.output, work.output.counts.events
    output.counts.events += 1
    event = output.events[at]
    event.kind, event.after, event.into = kind, output.counts.outcomes, NONE
    _portray(
        state, trunk.record_of(state, work.arrival.sketch[0], slot), slot, event, output.event_alphas[at]
    )
    return event


@jit
def _look_ahead(state: State, spare: Array, slot: int, view: int, time: float, event: Record) -> None:
    hawkes.excitation(state, slot, view, time, spare)
    event.intensity = hawkes.intensity(state.alphas, slot, spare)
    if event.size > 1:
        growth.foresee(state, state.clusters[slot], time, event)


@jit
def announce(state: State, work: Workspace, kind: int, slot: int, time: float) -> None:
    """Describe a live cluster afresh. `time` is the one that the trunk stands at."""
    if not is_lone(slot):
        cluster = state.clusters[slot]
        recent.rank_words(state, work.profiles, cluster)
        cluster.announced = cluster.size
    if work.output.counts.wanted:
        _look_ahead(state, work.arrival.kernel, slot, SETTLING, time, write(state, work, kind, slot))


@entry
def describe(state: State, slots: Array, sketch: Array, spare: Array, events: Array, alphas: Array) -> None:
    """Live clusters at the model's clock."""
    for i in range(len(slots)):
        _portray(state, trunk.record_of(state, sketch[0], slots[i]), slots[i], events[i], alphas[i])
        _look_ahead(state, spare, slots[i], NOW, state.tally.now, events[i])
