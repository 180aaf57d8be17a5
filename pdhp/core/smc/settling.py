"""Making the choice for the oldest waiting post final."""

from pdhp.core.jit import jit
from pdhp.core.smc import particles, trunk
from pdhp.core.state import index
from pdhp.core.state.history import is_lone, newest_of, post_at, token_at
from pdhp.core.state.layout import NONE, Array, Findings, Record, State, Workspace


@jit
def slot_of(state: State, number: int, back: int) -> int:
    """The cluster of the post `back` places before post `number`, or NONE past the horizon."""
    return (
        int(post_at(state.history, number - back).cluster)
        if 0 <= back <= number - state.tally.oldest
        else NONE
    )


@jit
def _overrule(state: State, slot: int) -> None:
    """Make every particle put the oldest unsettled post in `slot`, with the posts that followed it."""
    tally, window = state.tally, state.particles.window
    particles.rename(
        state.particles, tally.fed - tally.settled, post_at(state.history, tally.settled).cluster, slot
    )
    for p in range(window.shape[1]):
        left, window[0, p].cluster = window[0, p].cluster, slot
        last = post_at(state.history, max(newest_of(state, left), tally.oldest)).time
        for place in range(tally.fed - tally.settled):
            # Without this post, the cluster that it leaves ends before these come.
            if window[place, p].cluster == left and (
                last < post_at(state.history, tally.settled + place).time - state.parameters.horizon
            ):
                window[place, p].cluster = slot
    tally.split = (1 << 63) - 1


@jit
def recount_window(state: State, sums: Array, slot: int) -> None:
    """What each waiting post adds to a cluster's Σ W_cv², after the weights changed under it."""
    window, tally = state.particles.window, state.tally
    for p in range(window.shape[1]):
        # The second pass takes the sums back to zero.
        for sign in (1, -1):
            for place in range(tally.fed - tally.settled):
                if window[place, p].cluster != slot:
                    continue
                post, growth = post_at(state.history, tally.settled + place), 0
                for v in range(post.length):
                    token = token_at(state.history, post, v)
                    before = index.amounts(state.lexicon, token.word, slot)[1] + sums[token.word]
                    growth += token.weight * (2 * before + token.weight)
                    sums[token.word] += sign * token.weight
                if sign == 1:
                    window[place, p].growth = growth


@jit
def recall(output: Findings, decision: Record) -> bool:
    """Fill in the post's decision if one was recorded, which then is `forced`. If not, clear it."""
    forced = bool(output.counts.forced < len(output.forced))
    decision.partner = decision.renewed = decision.trending = 0
    if forced:
        output.decisions[output.counts.outcomes] = output.forced[output.counts.forced]
        output.counts.forced += 1
    return forced


@jit
def choose(state: State, work: Workspace, decision: Record, forced: bool) -> tuple[int, int, int]:
    """Follow the heaviest particle, or the decision if it is `forced`.

    Returns the cluster, its rival, and the Σ W_cv² that the waiting posts expect it to have with this one.
    The cluster is lone only if the post opens it and nothing else follows.
    """
    number = state.tally.settled
    choice = state.particles.window[0, particles.heaviest(state.particles)]
    slot, rival, growth = choice.cluster, choice.rival, choice.growth
    work.output.outcomes[work.output.counts.outcomes].confidence = choice.share
    recorded = slot_of(state, number, decision.cluster) if forced else NONE
    if recorded != slot and recorded != NONE:
        slot, growth = recorded, NONE
        _overrule(state, slot)
    particles.agree(state.parameters, state.particles, state.tally, work.arrival.keep, slot)
    newest = newest_of(state, slot)
    decision.cluster = 0 if newest == NONE else number - newest
    if is_lone(slot):
        if not (
            decision.cluster or decision.partner or decision.renewed or decision.trending or growth == NONE
        ):
            return slot, rival, growth
        slot = trunk.give_slot(state, work.arrival, slot)
    return slot, rival, state.clusters[slot].squares + growth
