"""What follows when a post has joined a cluster. Each rule notes its decision, or obeys a `forced` one."""

from pdhp.core.jit import jit
from pdhp.core.smc import trunk
from pdhp.core.smc.settling import slot_of
from pdhp.core.state.history import is_lone, newest_of, post_at
from pdhp.core.state.layout import ENDED, MERGED, NONE, OPENED, TRENDING, UPDATED, Record, State, Workspace
from pdhp.core.stories import events, growth, merging, trending
from pdhp.core.stories.confidence import confidence
from pdhp.core.tuning import GROWTH, REVIEW_HOURS


@jit
def rename(state: State, work: Workspace, slot: int) -> None:
    """Follow a decision of format 1, by which a cluster ended and its newest post opened the next."""
    cluster = state.clusters[slot]
    events.write(state, work, ENDED, slot).size -= 1
    growth.withdraw(state.tally, cluster, cluster.last)
    trunk.christen(cluster, cluster.newest, cluster.last)
    cluster.size = 1


@jit
def assign(state: State, work: Workspace, slot: int) -> None:
    cluster, output = trunk.record_of(state, work.arrival.sketch[0], slot), work.output
    outcome = output.outcomes[output.counts.outcomes]
    outcome.name = cluster.name
    if state.parameters.fitted:
        outcome.confidence = confidence(state, work.arrival.notes, cluster, outcome.confidence)
    post_at(state.history, cluster.newest).doubt = 100 * (1 - outcome.confidence) * (cluster.size > 1)
    outcome.headline = events.challenge_headline(state, cluster, cluster.newest)
    output.counts.outcomes += 1
    if cluster.size == 1:
        events.announce(state, work, OPENED, slot, cluster.last)


@jit
def merge(state: State, work: Workspace, slot: int, rival: int, decision: Record, forced: bool) -> int:
    """Returns the cluster that the post is in afterwards."""
    number = state.clusters[slot].newest
    if not forced and merging.same_story(state, work, slot, rival):
        decision.partner = number - newest_of(state, rival)
    partner = slot_of(state, number, decision.partner)
    if partner != slot and partner != NONE:
        gone = trunk.give_slot(state, work.arrival, partner) if is_lone(partner) else partner
        if merging.is_ahead(state.clusters[gone], state.clusters[slot]):
            slot, gone = gone, slot
        events.write(state, work, MERGED, gone).into = state.clusters[slot].name
        merging.merge(state, slot, gone)
        work.output.counts.merges += 1
    return slot


@jit
def tell(state: State, work: Workspace, slot: int, post: Record, decision: Record, forced: bool) -> None:
    """Announce a cluster that trends, has taken in another, or has grown enough."""
    cluster = state.clusters[slot]
    if not forced:
        decision.trending = trending.is_due(state, work.profiles.sources, cluster)
    if decision.trending:
        cluster.trended = post.time
    if decision.trending or decision.partner or cluster.size >= GROWTH * cluster.announced:
        events.announce(state, work, TRENDING if decision.trending else UPDATED, slot, post.time)


@jit
def review(state: State, work: Workspace, time: float) -> None:
    """Announce the clusters with a post that no event has counted for too long."""
    tally, due = state.tally, time - min(REVIEW_HOURS, state.parameters.horizon)
    while tally.reviewed < tally.settled and post_at(state.history, tally.reviewed).time < due:
        slot = post_at(state.history, tally.reviewed).cluster
        if not is_lone(slot) and state.clusters[slot].size > state.clusters[slot].announced:
            events.announce(state, work, UPDATED, slot, time)
        tally.reviewed += 1
