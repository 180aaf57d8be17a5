"""The settled clusters: opening them, adding posts, and ending them at the horizon."""

from pdhp.core import alphas, gaussians, index, kernels
from pdhp.core.history import post_at, token_at
from pdhp.core.jit import jit
from pdhp.core.layout import GAUSSIAN, MIXTURE, NONE, NOW, SETTLING, Arrival, Record, State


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
    cluster.size = cluster.tokens = cluster.announced = 0
    cluster.posting = cluster.newest = NONE
    alphas.reset(state.alphas, slot)
    sums = state.kernels.sums[slot]
    for view in range(sums.shape[0]):
        for k in range(sums.shape[1]):
            for n in range(sums.shape[2]):
                sums[view, k, n] = 0.0
    return slot


@jit
def free_slot(state: State, slot: int) -> None:
    cluster = state.clusters[slot]
    while cluster.posting != NONE:
        at = cluster.posting
        index.subtract(state.lexicon, state.tally, cluster, at, state.lexicon.postings[at].count)
    state.tally.live -= cluster.size > 0
    cluster.size = 0
    cluster.posting = state.tally.free_slot
    state.tally.free_slot = slot


@jit
def apply(state: State, arrival: Arrival, slot: int) -> None:
    """Settle the oldest unsettled post into a cluster."""
    tally, kind, cluster = state.tally, state.parameters.kernel, state.clusters[slot]
    post = post_at(state.history, tally.settled)
    if post.cluster == slot:
        cluster.name = tally.settled
        cluster.first = post.time
        tally.live += 1
    else:
        free_slot(state, post.cluster)
    post.cluster = slot
    post.previous = cluster.newest
    kernels.excitation(state, slot, SETTLING, post.time, arrival.kernel)
    alphas.learn(state.alphas, slot, arrival.kernel, state.parameters.alpha0, arrival.sample)
    kernels.excite(kind, state.kernels, post, arrival.kernel)
    for v in range(post.length):
        token = token_at(state.history, post, v)
        index.add(state.lexicon, tally, cluster, slot, token.word, token.count)
    cluster.size += 1
    cluster.last = post.time
    cluster.newest = tally.settled
    tally.settled += 1


@jit
def forget(state: State, post: Record) -> None:
    """Under the mixture, a cluster's counts are those of its posts inside the horizon."""
    if state.parameters.text == MIXTURE:
        for v in range(post.length):
            token = token_at(state.history, post, v)
            at = index.find(state.lexicon, token.word, post.cluster)
            index.subtract(state.lexicon, state.tally, state.clusters[post.cluster], at, token.count)


@jit
def advance_kernels(state: State, time: float) -> None:
    if state.parameters.kernel == GAUSSIAN:
        for view in range(NOW, SETTLING + 1):
            at = state.tally.now if view == NOW else time
            gaussians.advance(state.kernels, state.history, state.tally, view, at, state.parameters.horizon)
