"""Learning a cluster's kernel weights α_c from the posts that join it."""

import math

from pdhp.core.equations.hawkes import intensity
from pdhp.core.jit import jit, jit_sum
from pdhp.core.state.layout import Alphas, Array

FLOOR = 1e-100
# A sample this far below the best, in log weight, adds nothing to a mean in double precision.
_NEGLIGIBLE = -40.0


@jit
def reset(alphas: Alphas, slot: int) -> None:
    for k in range(len(alphas.prior)):
        alphas.mean[slot, k] = alphas.prior[k]
    for s in range(alphas.evidence.shape[1]):
        alphas.evidence[slot, s] = 0.0


@jit
def _expected_counts(alphas: Alphas, slot: int, excitation: Array, alpha0: float) -> None:
    """Kernel k is credited with α_k k_k / (α · k) of the post, and α is the counts plus α0, normalised."""
    rate = intensity(alphas, slot, excitation)
    if rate < FLOOR:
        return
    total = 0.0
    for k in range(len(excitation)):
        alphas.evidence[slot, k] += alphas.mean[slot, k] * excitation[k] / rate
        total += alphas.evidence[slot, k] + alpha0
    for k in range(len(excitation)):
        alphas.mean[slot, k] = (alphas.evidence[slot, k] + alpha0) / total


@jit_sum
def _weighted_mean(samples: Array, weights: Array, out: Array) -> None:
    total = 0.0
    for k in range(len(out)):
        sample, mean = samples[k], 0.0
        for s in range(len(sample)):
            mean += sample[s] * weights[s]
        out[k] = mean
        total += mean
    for k in range(len(out)):
        out[k] /= total


@jit
def _weighted_samples(alphas: Alphas, slot: int, excitation: Array, spare: Array) -> None:
    """Sample s gains the log weight log(α_s · k) − α_s · ∫κ, and α is the samples' weighted mean."""
    log_weights = alphas.evidence[slot]
    for s in range(len(log_weights)):
        spare[s] = 0.0
    for k in range(len(excitation)):
        sample, amount = alphas.samples[k], excitation[k]
        for s in range(len(sample)):
            spare[s] += sample[s] * amount
    best = -math.inf
    for s in range(len(log_weights)):
        log_weights[s] += math.log(max(spare[s], FLOOR)) - alphas.integrals[s]
        best = max(best, log_weights[s])
    for s in range(len(log_weights)):
        log_weights[s] -= best
        spare[s] = math.exp(log_weights[s]) if log_weights[s] > _NEGLIGIBLE else 0.0
    _weighted_mean(alphas.samples, spare, alphas.mean[slot])


@jit
def learn(alphas: Alphas, slot: int, excitation: Array, alpha0: float, spare: Array) -> None:
    """`excitation` is k = Σ_j κ(t − t_j) over the cluster's earlier posts."""
    if len(alphas.integrals):
        _weighted_samples(alphas, slot, excitation, spare)
    else:
        _expected_counts(alphas, slot, excitation, alpha0)
