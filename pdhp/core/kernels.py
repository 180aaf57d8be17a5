"""The kernels κ, and the Hawkes intensity λ_c(t) = Σ_i α_c · κ(t − t_i).

Exponential kernels need no history: a cluster keeps their sums as of its last post, and these decay.
"""

import math

from pdhp.core import gaussians
from pdhp.core.jit import jit
from pdhp.core.layout import GAUSSIAN, NOW, SETTLING, Array, Kernels, Record


@jit
def kappa(kind: int, kernels: Kernels, then: float, now: float, out: Array) -> None:
    """κ(now − then)"""
    for k in range(len(out)):
        mean = kernels.means[k]
        if kind == GAUSSIAN:
            out[k] = gaussians.gaussian(now - then, mean, kernels.deviations[k])
        else:
            out[k] = math.exp((then - now) / mean) / mean


@jit
def excitation(
    kind: int, kernels: Kernels, cluster: Record, slot: int, view: int, time: float, out: Array
) -> None:
    """Σ_i κ(time − t_i) over a cluster's settled posts. `time` is the one that `view` stands at."""
    if cluster.size == 0:
        for k in range(len(out)):
            out[k] = 0.0
    elif kind == GAUSSIAN:
        gaussians.evaluate(kernels.sums, kernels.powers, slot, view, out)
    else:
        for k in range(len(out)):
            out[k] = kernels.sums[slot, 0, k, 0] * math.exp((cluster.last - time) / kernels.means[k])


@jit
def excite(kind: int, kernels: Kernels, post: Record, before: Array) -> None:
    """Add a post to its cluster's sums. `before` is the cluster's excitation at the post's time."""
    if kind == GAUSSIAN:
        for view in range(NOW, SETTLING + 1):
            gaussians.add(kernels, view, post, 1.0)
    else:
        for k in range(len(before)):
            kernels.sums[post.cluster, 0, k, 0] = before[k] + 1 / kernels.means[k]


@jit
def intensity(alphas: Array, slot: int, excitation: Array) -> float:
    """λ_c = α_c · Σ_i κ(t − t_i)"""
    total = 0.0
    for k in range(len(excitation)):
        total += alphas[slot, k] * excitation[k]
    return total
