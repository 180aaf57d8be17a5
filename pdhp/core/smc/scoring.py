"""Prior × text for every cluster that the arriving post may join, under every particle.

A particle differs from the trunk only by the window's posts that it has put in a cluster, so particles
that agree on those share one score.
"""

import math

import numpy as np

from pdhp.core.equations import hawkes, meaning, network, text
from pdhp.core.equations.prior import log_new_mass, log_powered
from pdhp.core.features import JOINING
from pdhp.core.jit import jit
from pdhp.core.smc import candidates
from pdhp.core.state import background
from pdhp.core.state.history import place_of, post_at, token_at
from pdhp.core.state.layout import NONE, NOW, Arrival, Record, Rows, State
from pdhp.core.tuning import MEANING_WEIGHT, NEAR_COSINE


@jit
def _compare_with_window(state: State, arrival: Arrival, post: Record) -> int:
    """A bit for each place in the window whose clusters the post may join."""
    open_to = 0 if state.parameters.candidates else NONE
    # One loop over all the window's words, of which few are shared.
    oldest, place = post_at(state.history, state.tally.settled), 0
    end = oldest.length
    for i in range(np.uint32(post.start - oldest.start)):
        if place_of(arrival, token_at(state.history, oldest, i).word) != NONE:
            while end <= i:
                place += 1
                end += post_at(state.history, state.tally.settled + place).length
            open_to |= 1 << place
    ours = state.meanings.window[meaning.ring(state.meanings, state.tally.fed - 1)]
    for place in range(state.tally.fed - 1 - state.tally.settled if len(ours) else 0):
        if (
            meaning.cosine(
                ours, state.meanings.window[meaning.ring(state.meanings, state.tally.settled + place)]
            )
            > NEAR_COSINE
        ):
            open_to |= 1 << place
    return open_to


@jit
def _note_waiting(state: State, arrival: Arrival, n: int, place: int) -> None:
    """What an unsettled post adds to the cluster that it is in."""
    other, length = post_at(state.history, state.tally.settled + place), 0
    for v in range(n):
        arrival.overlap[place, v, 0] = arrival.overlap[place, v, 1] = 0
    for i in range(other.length):
        token = token_at(state.history, other, i)
        length += token.count
        v = place_of(arrival, token.word)
        if v != NONE:
            arrival.overlap[place, v, 0], arrival.overlap[place, v, 1] = token.count, token.weight
    arrival.lengths[place] = length
    hawkes.kappa(state.parameters, state.kernels, other.time, state.tally.now, arrival.excitation[place])


@jit
def _add_window(
    state: State, rows: Rows, arrival: Arrival, n: int, used: int, waiting: int, open_to: int
) -> int:
    """Give rows to the clusters of unsettled posts, and note which posts each particle has in each row."""
    window, split = state.particles.window, state.tally.split
    particles, arrival.post.columns = window.shape[1], 1
    for place in range(waiting if open_to else 0):
        if open_to >> place & 1:
            for p in range(particles if split >> place & 1 else 1):
                if candidates.row_of(rows, window[place, p].cluster) == NONE:
                    used = candidates.add_row(rows, used, window[place, p].cluster)
    for row in range(used):
        for p in range(particles):
            rows.members[row, p] = 0
    for place in range(waiting):
        # Where the particles agree, the first stands for them all.
        needed, differ = False, split >> place & 1
        for p in range(particles if differ else 1):
            row = candidates.row_of(rows, window[place, p].cluster)
            if row != NONE:
                needed = True
                for q in range(p, p + 1 if differ else particles):
                    rows.members[row, q] |= 1 << place
        if needed:
            _note_waiting(state, arrival, n, place)
            if differ:
                arrival.post.columns = particles
    return used


@jit
def _score_row(state: State, rows: Rows, arrival: Arrival, n: int, row: int, p: int) -> None:
    parameters, slot, members = state.parameters, rows.slots[row], rows.members[row, p]
    cluster, candidate, tally = rows.totals[row], arrival.candidate, state.tally
    total, newest, intensity, place = cluster.tokens, cluster.newest, cluster.intensity, 0
    candidate.posts, candidate.squares = cluster.posts, cluster.squares
    for v in range(n):
        arrival.counts[v], arrival.sums[v] = rows.counts[row, v], rows.sums[row, v]
    while members >> place:
        if members >> place & 1:
            intensity += hawkes.intensity(state.alphas, slot, arrival.excitation[place])
            total += arrival.lengths[place]
            newest = tally.settled + place
            candidate.posts += 1
            candidate.squares += state.particles.window[place, p].growth
            for v in range(n):
                arrival.counts[v] += arrival.overlap[place, v, 0]
                arrival.sums[v] += arrival.overlap[place, v, 1]
        place += 1
    latest, product = post_at(state.history, newest), 0
    for v in range(n):
        product += arrival.sums[v] * arrival.words[v].weight
    candidate.traits, candidate.site, candidate.forum = latest.traits, latest.site, latest.forum
    candidate.cosine = product / math.sqrt(max(float(candidate.squares) * arrival.post.squares, 1.0))
    candidate.meaning = (
        meaning.with_cluster(state.meanings, slot, tally.settled, members, tally.fed - 1, arrival.vector)
        if len(arrival.vector)
        else 0.0
    )
    candidate.shared = 0.0
    rows.log_prior[row, p] = log_powered(intensity, parameters.r)
    rows.log_text[row, p] = text.log_words(parameters.text, parameters, arrival, total, n)
    rows.growth[row, p] = 2 * product + arrival.post.squares
    if parameters.fitted:
        arrival.post.matched |= background.is_close(arrival.post, candidate)
        network.note(
            arrival.notes, JOINING, tally.fed - 1, newest, rows.log_prior[row, p] - arrival.post.log_mass
        )
    elif candidate.meaning:
        rows.log_text[row, p] += MEANING_WEIGHT * (candidate.meaning - NEAR_COSINE)


@jit
def _score_rows(
    state: State, rows: Rows, arrival: Arrival, n: int, settled: int, used: int, open_to: int
) -> None:
    for row in range(used):
        candidates.ask_for_counts(state, rows, arrival, n, row)
    for row in range(used):
        hawkes.excitation(state, rows.slots[row], NOW, state.tally.now, arrival.kernel)
        rows.totals[row].intensity = hawkes.intensity(state.alphas, rows.slots[row], arrival.kernel)
    for row in range(used):
        candidates.read_counts(state, rows, arrival, n, row)
        for p in range(arrival.post.columns):
            members, twin = rows.members[row, p], 0
            while rows.members[row, twin] != members:
                twin += 1
            if twin < p:
                rows.log_prior[row, p] = rows.log_prior[row, twin]
                rows.log_text[row, p] = rows.log_text[row, twin]
                rows.growth[row, p] = rows.growth[row, twin]
            elif row >= settled and not members & open_to:
                rows.log_prior[row, p] = rows.log_text[row, p] = -math.inf
            else:
                _score_row(state, rows, arrival, n, row, p)


@jit
def score(state: State, rows: Rows, arrival: Arrival, post: Record, original: int) -> int:
    """Fill in `log_prior` and `log_text`. Returns the number of rows, of which the last is a new cluster.

    A repost can only follow its `original`.
    """
    waiting = state.tally.fed - 1 - state.tally.settled
    arrival.post.log_mass = log_mass = log_new_mass(state.parameters, state.tally.rate)
    settled = 0
    if original == NONE and state.parameters.candidates:
        settled = candidates.best_few(state, rows, arrival, post.length)
        if len(arrival.vector):
            settled = candidates.nearest_two(state, rows, settled, arrival.signs)
    elif original == NONE:
        settled = candidates.every_live(state, rows)
    elif original < state.tally.settled:
        settled = candidates.add_row(rows, 0, post_at(state.history, original).cluster)
    if original == NONE:
        open_to = _compare_with_window(state, arrival, post)
    else:
        open_to = 0 if settled else 1 << (original - state.tally.settled)
    used = _add_window(state, rows, arrival, post.length, settled, waiting, open_to)
    _score_rows(state, rows, arrival, post.length, settled, used, open_to)

    rows.slots[used] = post.cluster
    for p in range(arrival.post.columns):
        rows.log_prior[used, p], rows.log_text[used, p] = log_mass, 0.0 if original == NONE else -math.inf
        rows.growth[used, p] = arrival.post.squares
    candidates.clear(rows, used)
    if not post.repost:
        background.note_match(state.tally, arrival.post.matched)
    for v in range(post.length):
        word = arrival.words[v].word
        state.lexicon.words[word].matches += arrival.post.matched and not post.repost
        arrival.heads[word & (len(arrival.heads) - 1)] = NONE
    return used + 1
