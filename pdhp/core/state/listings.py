"""The REACH clusters that last used a word, latest first. They lie side by side, so they are read at once.

A listing is one number: a cluster in the low half, and its W_cv in the high half. A lone cluster's has its
Σ_v W_cv² too, so that ranking it takes no look at its post. It stays when the cluster ends, until it is next
come across. A word that outgrows its room moves to the end, and `repack` closes the gaps.
"""

import numpy as np

from pdhp.core.jit import entry, jit
from pdhp.core.state.history import is_among, is_lone
from pdhp.core.state.layout import NONE, Array, Index, Record
from pdhp.core.tuning import REACH

WEIGHT_BITS = 8


@jit
def listing(cluster: int, amount: int) -> int:
    return amount << 32 | cluster


@jit
def cluster_in(listing: int) -> int:
    return listing & 0x7FFFFFFF


@jit
def amount_in(listing: int) -> int:
    return listing >> 32


@jit
def _has_ended(tally: Record, listing: int) -> bool:
    return is_lone(cluster_in(listing)) & (not is_among(listing, tally.oldest, tally.fed))


@jit
def _move(tally: Record, word: Record, source: Array, target: Array) -> None:
    """To the end of those handed out. It has yet to be given room there."""
    kept = 0
    for depth in range(word.listed):
        other = source[np.uint64(word.start + depth)]
        if not _has_ended(tally, other):
            target[np.uint64(tally.listings + kept)] = other
            kept += 1
    word.start, word.listed = tally.listings, kept


@jit
def put_first(index: Index, tally: Record, number: int, new: int) -> None:
    word, listings, cluster, kept = index.words[np.uint32(number)], index.listings, cluster_in(new), 0
    start = np.int64(word.start)
    for depth in range(word.listed):
        # Each is carried one place on, with no branch, which the processor could not predict.
        other, listings[np.uint64(start + kept)] = listings[np.uint64(start + depth)], new
        stays = (cluster_in(other) != cluster) & (not _has_ended(tally, other))
        new, kept = other if stays else new, kept + stays
    if kept < REACH:
        if kept == word.room:
            _move(tally, word, listings, listings)
            word.room = min(max(2 * kept, 1), REACH)
            tally.listings += word.room
        listings[np.uint64(word.start + kept)] = new
        kept += 1
    word.listed = kept


@jit
def amend(index: Index, number: int, cluster: int, new: int) -> None:
    """Put `new` in the place of the cluster's listing, if it has one. NONE takes it out."""
    word, kept = index.words[np.uint32(number)], 0
    for depth in range(word.listed):
        other = index.listings[np.uint64(word.start + depth)]
        index.listings[np.uint64(word.start + kept)] = other = new if cluster_in(other) == cluster else other
        kept += other != NONE
    word.listed = kept


@entry
def repack(index: Index, tally: Record, target: Array) -> None:
    tally.listings = 0
    for number in range(tally.words):
        word = index.words[number]
        _move(tally, word, index.listings, target)
        word.room = min(word.room, 2 * word.listed)
        tally.listings += word.room
