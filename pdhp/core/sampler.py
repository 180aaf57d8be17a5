"""The sequential Monte Carlo loop."""

import math

from pdhp.core import events, history, particles, scoring, trunk
from pdhp.core.history import post_at
from pdhp.core.jit import entry, jit
from pdhp.core.layout import ENDED, NONE, OPENED, UPDATED, Array, State, Workspace


@jit
def _advance(state: State, work: Workspace, time: float) -> None:
    """Bring the trunk to `time`, which no unsettled post is before."""
    tally, horizon = state.tally, state.parameters.horizon
    trunk.advance_kernels(state, time)
    due = time - min(events.REVIEW_HOURS, horizon)
    while tally.reviewed < tally.settled and post_at(state.history, tally.reviewed).time < due:
        slot = post_at(state.history, tally.reviewed).cluster
        if state.clusters[slot].size > state.clusters[slot].announced:
            events.announce(state, work, UPDATED, slot, time)
        tally.reviewed += 1
    while tally.oldest < tally.settled and post_at(state.history, tally.oldest).time < time - horizon:
        post = post_at(state.history, tally.oldest)
        if state.clusters[post.cluster].newest == tally.oldest:
            events.announce(state, work, ENDED, post.cluster, time)
            trunk.free_slot(state, post.cluster)
        else:
            trunk.forget(state, post)
        tally.oldest += 1


@jit
def _slot_of(state: State, back: int) -> int:
    """The cluster of the post `back` places before the one to settle, or NONE past the horizon."""
    number = state.tally.settled - back
    return int(post_at(state.history, number).cluster) if back >= 0 and number >= state.tally.oldest else NONE


@jit
def _overrule(state: State, slot: int, waiting: int) -> None:
    """Make every particle put the oldest unsettled post in `slot`, with the posts that followed it."""
    kept = post_at(state.history, state.tally.settled).cluster
    particles.rename(state.particles, waiting, kept, slot)
    for p in range(len(state.particles.weights)):
        state.particles.choices[0, p] = slot


@jit
def _settle(state: State, work: Workspace) -> None:
    """Settle the oldest waiting post as the heaviest particle chose, or as was recorded."""
    tally, output = state.tally, work.output
    number, waiting = tally.settled, tally.fed - tally.settled
    time = post_at(state.history, number).time
    _advance(state, work, time)
    best = particles.heaviest(state.particles)
    slot = state.particles.choices[0, best]
    if output.counts.forced < len(output.forced):
        recorded = _slot_of(state, output.forced[output.counts.forced].cluster)
        output.counts.forced += 1
        if recorded != slot and recorded != NONE:
            slot = recorded
            _overrule(state, slot, waiting)
    cluster = state.clusters[slot]
    outcome, decision = output.outcomes[output.counts.outcomes], output.decisions[output.counts.outcomes]
    output.counts.outcomes += 1
    outcome.confidence = state.particles.shares[0, best]
    decision.cluster = number - cluster.newest if cluster.size else 0
    decision.partner = decision.trending = 0
    particles.agree(state.parameters, state.particles, work.arrival.keep, slot, waiting, number)
    trunk.apply(state, work.arrival, slot)
    outcome.name = cluster.name
    outcome.headline = events.challenge_headline(state, cluster, number)
    if cluster.size >= events.GROWTH * cluster.announced:
        events.announce(state, work, OPENED if cluster.size == 1 else UPDATED, slot, time)


@jit
def _arrive(state: State, work: Workspace, time: float, tokens: Array) -> None:
    tally, arrival = state.tally, work.arrival
    post = history.record(state, time, tokens, arrival.place_of)
    _advance(state, work, post_at(state.history, tally.settled).time)
    post.cluster = trunk.keep_slot(state)
    used = scoring.score(state, work.rows, arrival, post)
    number, waiting = tally.fed - 1, tally.fed - tally.settled
    particles.draw(state.parameters, state.particles, work.rows, arrival.gains, used, waiting - 1, number)
    particles.resample(state.parameters, state.particles, arrival.keep, waiting, number)


@jit
def _settle_due(state: State, work: Workspace, lag: int, time: float) -> None:
    """Leave at most `lag` posts unsettled, and none that is a horizon older than `time`."""
    tally = state.tally
    while tally.settled < tally.fed and (
        tally.fed - tally.settled > lag
        or post_at(state.history, tally.settled).time < time - state.parameters.horizon
    ):
        _settle(state, work)


@entry
def step(
    state: State, work: Workspace, times: Array, ends: Array, tokens: Array, lag: int, until: float
) -> None:
    """Feed posts and settle all but `lag` of them. With `until` past the clock, move the clock there.

    Post i has the tokens from `ends[i]` to `ends[i + 1]`.
    """
    tally, counts = state.tally, work.output.counts
    counts.outcomes = counts.events = counts.forced = 0
    for i in range(len(times)):
        _settle_due(state, work, state.parameters.lag, times[i])
        _arrive(state, work, times[i], tokens[ends[i] : ends[i + 1]])
    _settle_due(state, work, lag, tally.now)
    if until > tally.now:
        tally.rate *= math.exp((tally.now - until) / history.RATE_HOURS)
        tally.now = until
        _advance(state, work, until)
