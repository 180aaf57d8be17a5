"""The Hawkes intensity λ_c(t) = Σ_i α_c · κ(t − t_i). A prior on counts is one κ that never rises.

A file in `kernels` or `priors` needs only `kappa`, which is then summed over a cluster's posts inside the
horizon, and `integral` if ∫κ is not 1. To keep running sums instead, it adds what it needs of these:

    excitation  reads a cluster's sums
    excite      adds a post to them, given the excitation just before it
    advance     makes them valid at a later time
    fade        the factor by which sums kept as of one time have shrunk at another
    SUMS        (views, terms): their shape for each cluster and kernel
    ENDLESS     true if posts go on counting past the horizon

A lone cluster has no sums, and is weighed by `kappa`. Under a file with `advance`, no cluster is lone.
"""

import math

from pdhp.core import kinds
from pdhp.core.jit import entry, jit, switch
from pdhp.core.state.history import is_lone, newest_of, post_at
from pdhp.core.state.layout import NONE, Alphas, Array, Kernels, Record, State

_KERNELS = kinds.files("kernels", kinds.Kernel)
FILES = _KERNELS + kinds.files("priors", kinds.CountPrior)
FIRST_PRIOR = len(_KERNELS)

_kappa = switch(FILES, "kappa", math.nan)
_read_sums = switch(FILES, "excitation")
_fade = switch(FILES, "fade", 1.0)
excite = switch(FILES, "excite")
advance = switch(FILES, "advance")


@jit
def kappa(parameters: Record, kernels: Kernels, then: float, now: float, out: Array) -> None:
    """κ(now − then)"""
    for k in range(len(out)):
        out[k] = _kappa(parameters.kernel, parameters, kernels, k, then, now)


@jit
def excitation(state: State, slot: int, view: int, time: float, out: Array) -> None:
    """Σ_i κ(time − t_i) over a cluster's settled posts. `time` is the one that `view` stands at."""
    parameters, newest = state.parameters, newest_of(state, slot)
    if newest != NONE and parameters.keeps_sums and not is_lone(slot):
        _read_sums(parameters.kernel, state.kernels, state.clusters[slot], slot, view, time, out)
        return
    for k in range(len(out)):
        out[k], number = 0.0, newest
        while number >= state.tally.oldest:
            post = post_at(state.history, number)
            amount = _kappa(parameters.kernel, parameters, state.kernels, k, post.time, time)
            if post.time < time - parameters.reach or (amount == 0 and parameters.kernel >= FIRST_PRIOR):
                break
            out[k] += amount
            number -= post.back


@jit
def combine(state: State, into: int, slot: int) -> None:
    """Add one cluster's sums to another's, as of the later of their last posts."""
    sums, clusters = state.kernels.sums, state.clusters
    time = max(clusters[into].last, clusters[slot].last)
    for k in range(sums.shape[2]):
        mine = _fade(state.parameters.kernel, state.kernels, k, clusters[into].last, time)
        theirs = _fade(state.parameters.kernel, state.kernels, k, clusters[slot].last, time)
        for view in range(sums.shape[1]):
            for n in range(sums.shape[3]):
                sums[into, view, k, n] = sums[into, view, k, n] * mine + sums[slot, view, k, n] * theirs


@jit
def weight(alphas: Alphas, slot: int, k: int) -> float:
    """α_ck"""
    return float(alphas.prior[k] if is_lone(slot) else alphas.mean[slot, k])


@jit
def intensity(alphas: Alphas, slot: int, excitation: Array) -> float:
    """λ_c = α_c · Σ_i κ(t − t_i)"""
    total = 0.0
    for k in range(len(excitation)):
        total += weight(alphas, slot, k) * excitation[k]
    return total


@entry
def curve(
    parameters: Record, kernels: Kernels, alphas: Array, posts: Array, times: Array, out: Array
) -> None:
    """λ at each of `times`, given α and the times of a cluster's posts."""
    for i in range(len(times)):
        for then in posts:
            for k in range(len(alphas) if times[i] - parameters.reach <= then <= times[i] else 0):
                out[i] += alphas[k] * _kappa(parameters.kernel, parameters, kernels, k, then, times[i])
