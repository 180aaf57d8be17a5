"""Prior × text for every cluster that the arriving post may join, under every particle.

A particle differs from the trunk only by the window's posts that it has put in a cluster, so particles
that agree on those share one score.
"""

import math

from pdhp.core import candidates, kernels
from pdhp.core.history import post_at, rarity, token_at
from pdhp.core.jit import jit
from pdhp.core.layout import NONE, NOW, Arrival, Record, Rows, State
from pdhp.core.prior import log_new_mass, log_powered
from pdhp.core.text import log_text


@jit
def _compare_with_window(state: State, arrival: Arrival, post: Record, waiting: int) -> int:
    """Fill in `arrival`. Returns a bit for each place in the window whose clusters the post may join."""
    for v in range(post.length):
        token = token_at(state.history, post, v)
        arrival.repeats[v] = token.count
        arrival.rarity[v] = rarity(state.lexicon.words[token.word], state.tally)
    open_to = 0 if state.parameters.candidates else NONE
    for place in range(waiting):
        other = post_at(state.history, state.tally.settled + place)
        for v in range(post.length):
            arrival.overlap[place, v] = 0
        length = 0
        for i in range(other.length):
            token = token_at(state.history, other, i)
            length += token.count
            if arrival.place_of[token.word] != NONE:
                arrival.overlap[place, arrival.place_of[token.word]] = token.count
                open_to |= 1 << place
        arrival.lengths[place] = length
    return open_to


@jit
def _add_window(state: State, rows: Rows, arrival: Arrival, used: int, waiting: int, open_to: int) -> int:
    """Give rows to the clusters of unsettled posts, and note which posts each particle has in each row."""
    choices = state.particles.choices
    for place in range(waiting):
        if open_to >> place & 1:
            for p in range(choices.shape[1]):
                if rows.row_of[choices[place, p]] == NONE:
                    used = candidates.add_row(rows, used, choices[place, p])
    for row in range(used):
        for p in range(choices.shape[1]):
            rows.members[row, p] = 0
    for place in range(waiting):
        needed = False
        for p in range(choices.shape[1]):
            row = rows.row_of[choices[place, p]]
            if row != NONE:
                rows.members[row, p] |= 1 << place
                needed = True
        if needed:
            then = post_at(state.history, state.tally.settled + place).time
            kernels.kappa(
                state.parameters.kernel, state.kernels, then, state.tally.now, arrival.excitation[place]
            )
    return used


@jit
def _score_rows(
    state: State, rows: Rows, arrival: Arrival, n: int, settled: int, used: int, open_to: int
) -> None:
    parameters, alphas = state.parameters, state.alphas.mean
    for row in range(used):
        slot = rows.slots[row]
        cluster = state.clusters[slot]
        kernels.excitation(state, slot, NOW, state.tally.now, arrival.kernel)
        trunk = kernels.intensity(alphas, slot, arrival.kernel)
        for p in range(rows.members.shape[1]):
            members, twin = rows.members[row, p], 0
            while rows.members[row, twin] != members:
                twin += 1
            if twin < p:
                rows.log_prior[row, p], rows.log_text[row, p] = (
                    rows.log_prior[row, twin],
                    rows.log_text[row, twin],
                )
            elif row >= settled and not members & open_to:
                rows.log_prior[row, p] = rows.log_text[row, p] = -math.inf
            else:
                intensity, total, place = trunk, cluster.tokens, 0
                for v in range(n):
                    arrival.counts[v] = rows.counts[row, v]
                while members >> place:
                    if members >> place & 1:
                        intensity += kernels.intensity(alphas, slot, arrival.excitation[place])
                        total += arrival.lengths[place]
                        for v in range(n):
                            arrival.counts[v] += arrival.overlap[place, v]
                    place += 1
                rows.log_prior[row, p] = log_powered(intensity, parameters.r)
                rows.log_text[row, p] = log_text(parameters, arrival, total, n)


@jit
def score(state: State, rows: Rows, arrival: Arrival, post: Record) -> int:
    """Fill in `log_prior` and `log_text`. Returns the number of rows, of which the last is a new cluster."""
    waiting = state.tally.fed - 1 - state.tally.settled
    open_to = _compare_with_window(state, arrival, post, waiting)
    if state.parameters.candidates:
        settled, counted = candidates.best_few(state, rows, post, arrival.rarity), 0
    else:
        settled = counted = candidates.every_live(state, rows, post)
    used = _add_window(state, rows, arrival, settled, waiting, open_to)
    candidates.look_up_counts(state, rows, post, counted, used)
    _score_rows(state, rows, arrival, post.length, settled, used, open_to)

    rows.slots[used] = post.cluster
    log_mass = log_new_mass(state.parameters, state.tally.rate)
    for p in range(rows.members.shape[1]):
        rows.log_prior[used, p], rows.log_text[used, p] = log_mass, 0.0
    for row in range(used):
        rows.row_of[rows.slots[row]] = NONE
    for v in range(post.length):
        arrival.place_of[token_at(state.history, post, v).word] = NONE
    return used + 1
