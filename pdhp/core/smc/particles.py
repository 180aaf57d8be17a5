"""Drawing, weighing and resampling. A particle is a weight and a choice for each unsettled post."""

import math

import numpy as np

from pdhp.core.jit import jit
from pdhp.core.kinds import Weighting, number
from pdhp.core.prefetch import drop_first_row
from pdhp.core.state.layout import NONE, Array, Arrival, Particles, Record, Rows
from pdhp.core.tuning import RIVAL_ODDS

DRAW, RESAMPLE, DISAGREE = range(3)
ODDS, AUTHORS = number("odds", Weighting), number("authors", Weighting)


@jit
def mix(z: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@jit
def dice(seed: np.uint64, post: int, purpose: int) -> np.uint64:
    """Random numbers are a function of the seed and the post's number, so they have no state to save."""
    return mix(mix(seed) + np.uint64(post * 4 + purpose + 1) * np.uint64(0x9E3779B97F4A7C15))


@jit
def uniform(dice: np.uint64, particle: int) -> float:
    return float(mix(dice + np.uint64(particle) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(11)) / 2.0**53


@jit
def _log_normaliser(rows: Rows, used: int, p: int) -> float:
    """log Z = log(m + Σ_c λ_c^r)"""
    top, total = -math.inf, 0.0
    for row in range(used):
        top = max(top, rows.log_prior[row, p])
    for row in range(used):
        # Most rows have the same prior as under the particle before.
        log_prior = rows.log_prior[row, p] - top
        if p == 0 or log_prior != rows.last_prior[row, 0]:
            rows.last_prior[row, 0], rows.last_prior[row, 1] = log_prior, math.exp(log_prior)
        total += rows.last_prior[row, 1]
    return top + math.log(total)


@jit
def _exponentiate(rows: Rows, used: int, columns: int) -> None:
    top = -math.inf
    for row in range(used):
        for p in range(columns):
            top = max(top, rows.log_prior[row, p] + rows.log_text[row, p])
    for row in range(used):
        previous, score = math.nan, 0.0
        for p in range(columns):
            log_score = rows.log_prior[row, p] + rows.log_text[row, p]
            if log_score != previous:
                previous, score = log_score, math.exp(log_score - top)
            rows.scores[row, p] = score


@jit
def _log_gain(weighting: int, log_prior: float, log_text: float) -> float:
    """A weight is multiplied by prior × text, or by exp(prior) × text in the authors' code.

    Under `odds` the prior comes without Z, which means little when only candidates are scored.
    """
    return log_text + (math.exp(log_prior) if weighting == AUTHORS else log_prior)


@jit
def _rival(rows: Rows, used: int, chosen: int, p: int) -> int:
    rival, best = NONE, RIVAL_ODDS * rows.scores[used - 1, p]
    for row in range(used - 1):
        if row != chosen and rows.scores[row, p] > best:
            rival, best = rows.slots[row], rows.scores[row, p]
    return rival


@jit
def draw(
    parameters: Record, particles: Particles, rows: Rows, arrival: Arrival, used: int, place: int, post: int
) -> bool:
    """Each particle draws a cluster from prior × text, and is weighted by it. Returns whether they differ."""
    columns, gains, choices = arrival.post.columns, arrival.gains, particles.window[place]
    _exponentiate(rows, used, columns)
    rolled, best, differ = dice(parameters.seed, post, DRAW), -math.inf, False
    column, before, total, log_normaliser = 0, NONE, 0.0, 0.0
    for p in range(len(gains)):
        if p < columns:
            column, before, total = p, NONE, 0.0
            log_normaliser = 0.0 if parameters.weighting == ODDS else _log_normaliser(rows, used, p)
            for row in range(used):
                total += rows.scores[row, p]
        row, left = 0, uniform(rolled, p) * total
        while row < used - 1 and left >= rows.scores[row, column]:
            left -= rows.scores[row, column]
            row += 1
        if row == before:
            choices[p], gains[p] = choices[p - 1], gains[p - 1]
        else:
            choice, before = choices[p], row
            choice.cluster, choice.growth = rows.slots[row], rows.growth[row, column]
            choice.share = rows.scores[row, column] / total if total > 0 else 0.0
            choice.rival = _rival(rows, used, row, column) if parameters.merge else NONE
            log_prior = rows.log_prior[row, column] - log_normaliser
            gains[p] = _log_gain(parameters.weighting, log_prior, rows.log_text[row, column])
            differ |= choice.cluster != choices[0].cluster
        if particles.weights[p] > 0:
            best = max(best, gains[p])
    for p in range(len(gains)):
        if gains[p] < best:
            particles.weights[p] *= math.exp(gains[p] - best)
    _normalise(particles.weights)
    return differ


@jit
def _normalise(weights: Array) -> None:
    total = 0.0
    for p in range(len(weights)):
        total += weights[p]
    for p in range(len(weights)):
        weights[p] /= total


@jit
def replace(particles: Particles, keep: Array, waiting: int, rolled: np.uint64) -> None:
    """Each particle not kept becomes a copy, weight included, of a survivor drawn by weight."""
    weights, total, survivors = particles.weights, 0.0, 0
    for p in range(len(weights)):
        if keep[p]:
            total += weights[p]
            survivors += 1
    if survivors == len(weights):
        return
    for p in range(len(weights)):
        if keep[p]:
            continue
        source, left = 0, uniform(rolled, p) * total
        for q in range(len(weights)):
            if keep[q] and left >= 0:
                source = q
                left -= weights[q]
        weights[p] = weights[source]
        for place in range(waiting):
            particles.window[place, p] = particles.window[place, source]
    _normalise(weights)


@jit
def resample(parameters: Record, particles: Particles, keep: Array, waiting: int, post: int) -> None:
    for p in range(len(keep)):
        keep[p] = particles.weights[p] >= parameters.resample_below / len(keep)
    replace(particles, keep, waiting, dice(parameters.seed, post, RESAMPLE))


@jit
def heaviest(particles: Particles) -> int:
    best = 0
    for p in range(len(particles.weights)):
        if particles.weights[p] > particles.weights[best]:
            best = p
    return best


@jit
def rename(particles: Particles, waiting: int, old: int, new: int) -> None:
    for place in range(waiting):
        for choice in particles.window[place]:
            if choice.cluster == old:
                choice.cluster = new
            if choice.rival == old:
                choice.rival = new


@jit
def agree(parameters: Record, particles: Particles, tally: Record, keep: Array, slot: int) -> None:
    """Drop the particles that put the oldest unsettled post elsewhere, and take it out of the window."""
    waiting = tally.fed - tally.settled
    if tally.split & 1:
        for p in range(len(keep)):
            keep[p] = particles.window[0, p].cluster == slot
        replace(particles, keep, waiting, dice(parameters.seed, tally.settled, DISAGREE))
    drop_first_row(particles.window, waiting)
    tally.split >>= 1
