"""The counts N_cv and weights W_cv of the settled posts of the clusters that have a slot."""

import numpy as np

from pdhp.core.jit import entry, jit
from pdhp.core.state import listings
from pdhp.core.state.layout import NONE, TOP_WORDS, Array, Index, Record

UNFILLED = -2  # in the first bucket of a new table


@jit
def posting_at(index: Index, at: int) -> Record:
    return index.postings[np.uint32(at)]


@jit
def _bucket(index: Index, word: int, slot: int) -> np.uint64:
    return np.uint64(((word * 0x9E3779B1 + slot * 0x2545F491) >> 7) & (len(index.buckets) - 1))


@jit
def chain_of(index: Index, word: int, slot: int) -> int:
    """The first posting in the bucket where this one would be."""
    return int(index.buckets[_bucket(index, word, slot)])


@jit
def find(index: Index, at: int, word: int, slot: int) -> int:
    """The posting in the chain that starts at `at`, or NONE."""
    while at != NONE and (posting_at(index, at).word != word or posting_at(index, at).cluster != slot):
        at = posting_at(index, at).chain
    return at


@jit
def amounts_at(index: Index, at: int) -> tuple[int, int]:
    """N_cv and W_cv"""
    return (0, 0) if at == NONE else (int(posting_at(index, at).count), int(posting_at(index, at).weight))


@jit
def amounts(index: Index, word: int, slot: int) -> tuple[int, int]:
    return amounts_at(index, find(index, chain_of(index, word, slot), word, slot))


@jit
def _chain(index: Index, at: int) -> None:
    posting = index.postings[at]
    bucket = _bucket(index, posting.word, posting.cluster)
    posting.chain = index.buckets[bucket]
    index.buckets[bucket] = at


@jit
def _create(index: Index, tally: Record, cluster: Record, word: int, slot: int) -> int:
    at: int = tally.free_posting
    if at == NONE:
        at = tally.postings
        tally.postings += 1
    else:
        tally.free_posting = index.postings[at].chain
    tally.live_postings += 1
    posting = index.postings[at]
    posting.word = word
    posting.cluster = slot
    posting.count = posting.weight = 0
    posting.after = cluster.posting
    cluster.posting = at
    _chain(index, at)
    return at


@jit
def _change(cluster: Record, posting: Record, count: int, weight: int) -> None:
    cluster.squares += weight * (2 * posting.weight + weight)
    cluster.tokens += count
    posting.count += count
    posting.weight += weight


@jit
def add(index: Index, tally: Record, cluster: Record, slot: int, word: int, count: int, weight: int) -> int:
    """Returns the word's listing, which is the caller's to place."""
    at = find(index, chain_of(index, word, slot), word, slot)
    posting = posting_at(index, _create(index, tally, cluster, word, slot) if at == NONE else at)
    _change(cluster, posting, count, weight)
    tally.widest = max(tally.widest, cluster.tokens)
    return listings.listing(slot, posting.weight)


@jit
def _free(index: Index, tally: Record, at: int) -> None:
    """Of a posting that its cluster no longer lists."""
    postings = index.postings
    posting = postings[at]
    listings.amend(index, posting.word, posting.cluster, NONE)
    bucket = _bucket(index, posting.word, posting.cluster)
    link = index.buckets[bucket]
    if link == at:
        index.buckets[bucket] = posting.chain
    else:
        while postings[link].chain != at:
            link = postings[link].chain
        postings[link].chain = posting.chain
    posting.chain = tally.free_posting
    tally.free_posting = at
    tally.live_postings -= 1


@jit
def drop_first(index: Index, tally: Record, cluster: Record) -> None:
    at = cluster.posting
    posting = index.postings[at]
    cluster.posting = posting.after
    _change(cluster, posting, -posting.count, -posting.weight)
    _free(index, tally, at)


@jit
def clear(index: Index, tally: Record, cluster: Record) -> None:
    while cluster.posting != NONE:
        drop_first(index, tally, cluster)


@jit
def halve(index: Index, tally: Record, cluster: Record) -> None:
    """Rounding down, which drops the words seen once."""
    at, before = cluster.posting, NONE
    cluster.posts = (cluster.posts + 1) // 2
    while at != NONE:
        posting = index.postings[at]
        lost = (posting.count + 1) // 2
        _change(cluster, posting, -lost, -(posting.weight * lost // posting.count))
        if posting.count:
            before, slot = at, posting.cluster
            listings.amend(index, posting.word, slot, listings.listing(slot, posting.weight))
        else:
            if before == NONE:
                cluster.posting = posting.after
            else:
                index.postings[before].after = posting.after
            _free(index, tally, at)
        at = posting.after


@jit
def rehash(index: Index, tally: Record) -> None:
    """Fill new buckets, and list the free postings."""
    if index.buckets[0] != UNFILLED:
        return
    for bucket in range(len(index.buckets)):
        index.buckets[bucket] = NONE
    tally.free_posting = NONE
    for at in range(tally.postings):
        if index.postings[at].count > 0:
            _chain(index, at)
        else:
            index.postings[at].chain = tally.free_posting
            tally.free_posting = at


@entry
def mark_unused(index: Index, tally: Record, clusters: Array, tokens: Array, unused: Array) -> None:
    """The stems that no count, post or cluster refers to, and their spellings."""
    words = index.words
    for number in range(tally.words):
        unused[number] = words[number].count == 0
    for token in tokens:
        unused[token.word] = False
    for at in range(tally.postings):
        unused[index.postings[at].word] &= index.postings[at].count == 0
    for cluster in clusters:
        for rank in range(TOP_WORDS if cluster.size else 0):
            if cluster.words[rank] != NONE:
                unused[words[cluster.words[rank]].stem] = False
    for number in range(tally.words):
        unused[number] = unused[words[number].stem]
