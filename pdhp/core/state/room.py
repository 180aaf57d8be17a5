"""Compiled code cannot grow an array. It stops before a post that may not fit, and says what it needs.

How much a batch needs is not known until its posts have chosen, and room for the worst case would be many
times what a model holds.
"""

from pdhp.core.jit import jit
from pdhp.core.state.history import is_lone, post_at
from pdhp.core.state.layout import Findings, State
from pdhp.core.tuning import REACH


@jit
def to_join(longest: int, widest: int, words: int) -> tuple[int, int, int]:
    """The slots, postings and listings that a post takes if it joins a lone one and brings on a merge."""
    return 2, 3 * longest, REACH * (longest + max(longest, min(widest, words)))


@jit
def is_lacking(state: State, output: Findings, settling: bool) -> bool:
    """For settling the oldest waiting post, or else for the arrival of another."""
    tally, counts, lexicon = state.tally, output.counts, state.lexicon
    slots, postings, listings = 1, 0, 0
    if settling:
        post, choice = post_at(state.history, tally.settled), state.particles.window[0, 0]
        sure = not tally.split & 1 and counts.forced >= len(output.forced)
        if sure and choice.cluster == post.cluster and is_lone(post.cluster):
            listings = REACH * post.length
        else:
            slots, postings, listings = to_join(tally.longest, tally.widest, tally.words)
    counts.slots, counts.postings = tally.slots + slots, tally.postings + postings
    counts.listings = tally.listings + listings
    return bool(
        counts.slots > len(state.clusters)
        or counts.postings > len(lexicon.postings)
        or counts.listings > len(lexicon.listings)
    )
