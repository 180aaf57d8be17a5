"""The loop over posts: the one place where the sampler and the story rules take turns."""

import math

import numpy as np

from pdhp.core.equations import meaning
from pdhp.core.jit import entry, jit
from pdhp.core.prefetch import prefetch
from pdhp.core.smc import particles, scoring, settling, trunk
from pdhp.core.state import history, index, room
from pdhp.core.state.history import is_lone, post_at
from pdhp.core.state.layout import ENDED, HOUR, NONE, Incoming, State, Workspace
from pdhp.core.stories import events, growth, reposts, rules
from pdhp.core.tuning import RATE_HOURS

# About the words of a post.
_AHEAD = 10


@jit
def _advance(state: State, work: Workspace, time: float) -> None:
    """Bring the trunk to `time`, which no unsettled post is before."""
    tally, horizon = state.tally, state.parameters.horizon
    trunk.advance_kernels(state, time)
    rules.review(state, work, time)
    while tally.oldest < tally.settled and post_at(state.history, tally.oldest).time < time - horizon:
        slot = post_at(state.history, tally.oldest).cluster
        if is_lone(slot) or state.clusters[slot].newest == tally.oldest:
            if work.output.counts.wanted:
                events.write(state, work, ENDED, slot)
            if is_lone(slot):
                tally.live -= 1
            else:
                trunk.free_slot(state, slot)
        tally.oldest += 1


@jit
def _settle(state: State, work: Workspace) -> None:
    post = post_at(state.history, state.tally.settled)
    _advance(state, work, post.time)
    decision = work.output.decisions[work.output.counts.outcomes]
    forced = settling.recall(work.output, decision)
    slot, rival, foreseen = settling.choose(state, work, decision, forced)
    if not is_lone(slot):
        growth.learn(state.tally, state.clusters[slot], post.time)
    trunk.apply(state, work.arrival, slot)

    if decision.renewed:
        rules.rename(state, work, slot)
    rules.assign(state, work, slot)
    if not is_lone(slot):
        slot = rules.merge(state, work, slot, rival, decision, forced)
        rules.tell(state, work, slot, post, decision, forced)
        if decision.partner or state.clusters[slot].squares != foreseen:
            settling.recount_window(state, work.profiles.sums[0], slot)


@jit
def _fetch_ahead(state: State, batch: Incoming, i: int) -> None:
    """Ask for what the next posts will read. A spelling leads to its stem, and that to its listings."""
    words, listings, tokens, last = (
        state.lexicon.words,
        state.lexicon.listings,
        batch.tokens,
        len(batch.tokens) - 1,
    )
    for at in range(batch.ends[i], batch.ends[i + 1]):
        prefetch(words, tokens[np.uint64(min(at + 3 * _AHEAD, last))])
        stem = words[np.uint32(tokens[np.uint64(min(at + 2 * _AHEAD, last))])].stem
        prefetch(words, stem)
        prefetch(words, stem + 1)
        word = words[np.uint32(words[np.uint32(tokens[np.uint64(min(at + _AHEAD, last))])].stem)]
        prefetch(listings, word.start)
        prefetch(listings, word.start + word.listed // 2)
        prefetch(listings, word.start + word.listed)
    following = batch.posts[min(i + 1, len(batch.posts) - 1)]
    reposts.expect(state.history, following.link)
    reposts.expect(state.history, following.origin)


@jit
def _arrive(state: State, work: Workspace, batch: Incoming, i: int) -> None:
    tally, parameters, arrival = state.tally, state.parameters, work.arrival
    number, given = tally.fed, batch.posts[i]
    _fetch_ahead(state, batch, i)
    if len(arrival.vector):
        meaning.store(state.meanings, tally, batch.vectors[i])
    post = history.record(state, arrival, given, batch.tokens[batch.ends[i] : batch.ends[i + 1]])
    _advance(state, work, post_at(state.history, tally.settled).time)
    tally.joinable = max(tally.joinable, tally.oldest)
    while post_at(state.history, tally.joinable).time < post.time - parameters.horizon:
        tally.joinable += 1
    original = reposts.original(state.history, tally, given, arrival.post.title)
    post.repost = original != NONE
    post.cluster = trunk.opening(state)
    used = scoring.score(state, work.rows, arrival, post, original if parameters.join_reposts else NONE)
    place = number - tally.settled
    differ = particles.draw(parameters, state.particles, work.rows, arrival, used, place, number)
    tally.split = tally.split & (1 << place) - 1 | int(differ) << place
    particles.resample(parameters, state.particles, arrival.keep, place + 1, number)


@jit
def _is_due(state: State, lag: int, time: float) -> bool:
    """At most `lag` posts stay unsettled, and none that is a horizon older than `time`."""
    tally = state.tally
    if tally.fed == tally.settled:
        return False
    oldest = post_at(state.history, tally.settled)
    return bool(tally.fed - tally.settled > lag or oldest.time < time - state.parameters.horizon)


@jit
def _move_clock(state: State, work: Workspace, until: float) -> None:
    tally = state.tally
    if until > tally.now:
        tally.rate *= math.exp((tally.now - until) / RATE_HOURS)
        tally.now = until
        _advance(state, work, until)


@entry
def step(
    state: State, work: Workspace, batch: Incoming, lag: int, until: float, wanted: bool, resumed: bool
) -> bool:
    """Feed posts and settle all but `lag` of them. With `until` past the clock, move the clock there.

    Returns true if it stopped for lack of room: see `room`. Other events than merges are written if `wanted`.
    """
    tally, counts, posts = state.tally, work.output.counts, len(batch.posts)
    if not resumed:
        counts.outcomes = counts.events = counts.merges = counts.forced = counts.arrived = 0
    counts.wanted = wanted
    index.rehash(state.lexicon, tally)
    while True:
        reposts.refill(state.history, tally.oldest, tally.fed)
        more = counts.arrived < posts
        time = batch.posts[counts.arrived].seconds / HOUR if more else tally.now
        due = _is_due(state, state.parameters.lag if more else lag, time)
        if not (due or more):
            break
        if room.is_lacking(state, work.output, due):
            return True
        if due:
            _settle(state, work)
        else:
            _arrive(state, work, batch, counts.arrived)
            counts.arrived += 1
    _move_clock(state, work, until)
    return False
