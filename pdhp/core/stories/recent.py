"""What a cluster is about now: the words of its latest posts."""

import numpy as np

from pdhp.core.jit import jit
from pdhp.core.state import background
from pdhp.core.state.history import post_at, token_at
from pdhp.core.state.layout import NONE, TOP_WORDS, Array, Profiles, Record, State
from pdhp.core.tuning import RECENT_POSTS, UNLISTED

_MOST = background.information(UNLISTED)


@jit
def add_up(
    state: State, cluster: Record, weighed: bool, sums: Array, listed: Array, found: int
) -> tuple[int, int, float]:
    """Add the words of a cluster's last posts to `sums`, and list new ones from `found` on.

    Returns the length of the list, the number of posts and their mean time. The caller clears the sums.
    """
    number, posts, times = cluster.newest, 0, 0.0
    while posts < RECENT_POSTS and number >= state.tally.oldest:
        post = post_at(state.history, number)
        for v in range(post.length):
            token = token_at(state.history, post, v)
            # With no branch, which the processor could not predict.
            listed[np.uint64(found)] = word = np.uint32(token.word)
            found += sums[word] == 0
            sums[word] += token.weight if weighed else 1
        number, posts, times = number - post.back, posts + 1, times + post.time
    return found, posts, times / max(posts, 1)


@jit
def rank_words(state: State, profiles: Profiles, cluster: Record) -> None:
    """Keep the top words, by count × information. A lone post's stay in the order of its title."""
    sums, ranks, words, kept = profiles.sums[0], profiles.ranks, cluster.words, 0
    found, _, _ = add_up(state, cluster, False, sums, profiles.listed, 0)
    if found == 0:
        return
    for number in profiles.listed[:found]:
        word, rank = state.lexicon.words[number], float(sums[number])
        sums[number] = 0
        if kept == TOP_WORDS and rank * 2 * _MOST <= ranks[kept - 1]:
            continue
        if cluster.size > 1:
            rank *= word.surprise + min(background.information(background.share(word, state.tally)), _MOST)
        if kept < TOP_WORDS:
            kept += 1
        elif rank <= ranks[kept - 1]:
            continue
        place = kept - 1
        while place > 0 and ranks[place - 1] < rank:
            ranks[place], words[place] = ranks[place - 1], words[place - 1]
            place -= 1
        ranks[place], words[place] = rank, word.spelling
    for place in range(kept, TOP_WORDS):
        words[place] = NONE
