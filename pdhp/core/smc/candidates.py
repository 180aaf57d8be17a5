"""Which clusters the arriving post may join. Each gets a row, with its settled counts of the post's words."""

import math

import numpy as np

from pdhp.core.equations import meaning
from pdhp.core.jit import jit
from pdhp.core.prefetch import prefetch
from pdhp.core.state import index, listings
from pdhp.core.state.history import is_among, is_lone, lone, newest_of, place_in, place_of, post_at, token_at
from pdhp.core.state.layout import NONE, Array, Arrival, Rows, State
from pdhp.core.state.listings import WEIGHT_BITS
from pdhp.core.tuning import NEARBY_POSTS

# A rank is a rough cosine in fixed point, with the row below it: of equals, the one found first is ahead.
_RANK_UNIT, _ROW_BITS = 2.0**32, 20
_LAST_ROW = (1 << _ROW_BITS) - 1


@jit
def _bucket(rows: Rows, slot: int) -> np.uint64:
    return np.uint64(slot & (len(rows.heads) - 1))


@jit
def row_of(rows: Rows, slot: int) -> int:
    row = int(rows.heads[_bucket(rows, slot)])
    while row != NONE and rows.slots[np.uint64(row)] != slot:
        row = rows.chains[np.uint64(row)]
    return row


@jit
def add_row(rows: Rows, used: int, slot: int) -> int:
    rows.slots[np.uint64(used)], rows.chains[np.uint64(used)] = slot, rows.heads[_bucket(rows, slot)]
    rows.heads[_bucket(rows, slot)] = used
    return used + 1


@jit
def clear(rows: Rows, used: int) -> None:
    for row in range(used):
        rows.heads[_bucket(rows, rows.slots[row])] = NONE


@jit
def every_live(state: State, rows: Rows) -> int:
    tally, used = state.tally, 0
    for slot in range(tally.slots):
        if newest_of(state, slot) >= tally.joinable:
            used = add_row(rows, used, slot)
    for number in range(tally.joinable, tally.settled if state.parameters.spares_slots else 0):
        if is_lone(post_at(state.history, number).cluster):
            used = add_row(rows, used, lone(number))
    return used


@jit
def _squares(state: State, slot: int, amount: int) -> int:
    """Both kinds of cluster are read, which saves a branch that the processor could not predict."""
    alone = is_lone(slot)
    story = state.clusters[np.uint64(slot * (not alone))]
    live = is_among(story.newest + alone * (slot - story.newest), state.tally.joinable, state.tally.settled)
    return int(live * (story.squares + alone * ((amount >> WEIGHT_BITS) - story.squares)))


@jit
def _products(state: State, rows: Rows, arrival: Arrival, n: int) -> int:
    """Give a row to each cluster that the post's words list."""
    used, lexicon = 0, state.lexicon
    for v in range(n):
        word, weight = lexicon.words[np.uint32(arrival.words[v].word)], arrival.words[v].weight
        for at in range(word.start, word.start + word.listed):
            listing = lexicon.listings[np.uint64(at)]
            slot, amount = listings.cluster_in(listing), listings.amount_in(listing)
            product = weight * (amount & (1 << WEIGHT_BITS) - 1 if is_lone(slot) else amount)
            row = row_of(rows, slot)
            if row == NONE:
                rows.products[np.uint64(used)] = product
                rows.squares[np.uint64(used)] = _squares(state, slot, amount)
                used = add_row(rows, used, slot)
            else:
                rows.products[np.uint64(row)] += product
    return used


@jit
def _rank(rows: Rows, found: int) -> None:
    """By cosine over those words."""
    for row in range(found):
        rough = int(rows.products[row] * _RANK_UNIT / math.sqrt(max(rows.squares[row], 1)))
        rows.ranks[row] = rough << _ROW_BITS | _LAST_ROW - row if rows.squares[row] else NONE


@jit
def best_few(state: State, rows: Rows, arrival: Arrival, n: int) -> int:
    """Keep the best, in order."""
    found = _products(state, rows, arrival, n)
    _rank(rows, found)
    clear(rows, found)
    kept, above = 0, (1 << 63) - 1
    while kept < state.parameters.candidates:
        best = NONE
        for row in range(found):
            best = max(best, rows.ranks[row] if rows.ranks[row] < above else NONE)
        if best == NONE:
            break
        rows.products[kept], above = rows.slots[_LAST_ROW - (best & _LAST_ROW)], best
        kept += 1
    for row in range(kept):
        newest = slot = rows.products[row]
        add_row(rows, row, slot)
        if not is_lone(slot):
            newest = state.clusters[slot].newest
            prefetch(state.kernels.sums, slot)
            prefetch(state.alphas.mean, slot)
        prefetch(state.history.posts, place_in(state.history, newest))
        prefetch(state.history.posts, place_in(state.history, newest + 1))
    return kept


@jit
def nearest_two(state: State, rows: Rows, used: int, signs: Array) -> int:
    """Add the clusters of recent posts whose sentence vectors are nearest to the arriving post's."""
    tally, meanings = state.tally, state.meanings
    meaning.sign(meanings.window[meaning.ring(meanings, tally.fed - 1)], signs)
    best = second = NONE
    least = next_least = len(meanings.centre) // 2
    for number in range(max(tally.oldest, tally.settled - NEARBY_POSTS), tally.settled):
        post = post_at(state.history, number)
        distance = meaning.distance(meanings.signs, signs, post.cluster)
        if distance >= next_least or post.cluster == best or post.time < tally.now - state.parameters.horizon:
            continue
        if distance < least:
            best, least, second, next_least = post.cluster, distance, best, least
        else:
            second, next_least = post.cluster, distance
    for slot in (best, second):
        if slot != NONE and row_of(rows, slot) == NONE:
            used = add_row(rows, used, slot)
    return used


@jit
def _read_post(state: State, rows: Rows, arrival: Arrival, n: int, row: int) -> None:
    """A lone cluster's counts are its post's."""
    totals, post = rows.totals[row], post_at(state.history, rows.slots[row])
    posts, tokens, squares = int(totals.newest != NONE), 0, 0
    for v in range(n):
        rows.counts[row, v] = rows.sums[row, v] = 0
    for i in range(post.length * posts):
        token = token_at(state.history, post, i)
        tokens, squares = tokens + token.count, squares + int(token.weight) ** 2
        v = place_of(arrival, token.word)
        if v != NONE:
            rows.counts[row, v], rows.sums[row, v] = token.count, token.weight
    totals.posts, totals.tokens, totals.squares = posts, tokens, squares


@jit
def _read_postings(state: State, rows: Rows, arrival: Arrival, n: int, row: int) -> None:
    """`counts` has the first posting of each word's bucket."""
    slot, totals = rows.slots[row], rows.totals[row]
    cluster = state.clusters[slot]
    totals.posts, totals.tokens, totals.squares = cluster.posts, cluster.tokens, cluster.squares
    for v in range(n):
        at = index.find(state.lexicon, rows.counts[row, v], arrival.words[v].word, slot)
        rows.counts[row, v], rows.sums[row, v] = index.amounts_at(state.lexicon, at)


@jit
def ask_for_counts(state: State, rows: Rows, arrival: Arrival, n: int, row: int) -> None:
    """Some time before `read_counts`, so that the waits for memory overlap."""
    slot, history = rows.slots[row], state.history
    rows.totals[row].newest = newest_of(state, slot)
    if is_lone(slot):
        post = post_at(history, slot)
        prefetch(history.tokens, np.uint32(post.start - history.first.token))
        prefetch(history.tokens, np.uint32(post.start - history.first.token) + post.length)
        return
    for v in range(n):
        rows.counts[row, v] = index.chain_of(state.lexicon, arrival.words[v].word, slot)
        prefetch(state.lexicon.postings, rows.counts[row, v])


@jit
def read_counts(state: State, rows: Rows, arrival: Arrival, n: int, row: int) -> None:
    if is_lone(rows.slots[row]):
        _read_post(state, rows, arrival, n, row)
    else:
        _read_postings(state, rows, arrival, n, row)
