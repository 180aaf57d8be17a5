"""A cluster that has passed to another story ends, and the story goes on as a new cluster.

No single post shows this. The first report of a fire at a cathedral does look like an old post on a
football team of the same name, and only the next few show that they have more in common with each other.
"""

from pdhp.core import index, meaning, recent, trunk
from pdhp.core.history import post_at, token_at
from pdhp.core.jit import jit
from pdhp.core.layout import NONE, TOP_WORDS, Profiles, Record, State

# A burst is this many posts, after a silence of QUIET_HOURS and QUIET_FACTOR times its own length.
BURST = 4
QUIET_HOURS = 2.0
QUIET_FACTOR = 3.0
# It takes over a cluster of at most this many earlier posts. In a larger one it is the story's next turn.
SMALL = 8
# The share of the information in a burst's common words that must be new to the cluster.
NOVELTY = 0.4
# A cluster's subject is its top words once it has this many posts.
FOUNDED = 12


@jit
def _burst_start(state: State, cluster: Record) -> int:
    """The first of the cluster's last BURST posts, or of as many as are inside the horizon."""
    number: int = cluster.newest
    for _ in range(BURST - 1):
        previous = post_at(state.history, number).previous
        if previous >= max(state.tally.oldest, cluster.since):
            number = previous
    return number


@jit
def _taken_over(state: State, profiles: Profiles, slot: int) -> bool:
    cluster = state.clusters[slot]
    if not BURST < cluster.size <= BURST + SMALL:
        return False
    start = post_at(state.history, _burst_start(state, cluster))
    if start.previous < max(state.tally.oldest, cluster.since):
        return False
    silence = start.time - post_at(state.history, start.previous).time
    if silence <= QUIET_HOURS + QUIET_FACTOR * (cluster.last - start.time):
        return False
    counts, common, novel = profiles.counts[0], 0.0, 0.0
    for word in profiles.listed[: recent.tally_words(state, cluster, BURST, counts, profiles.listed, 0)]:
        if counts[word] >= BURST - 1:
            common += recent.information(state, word)
            if index.count(state.lexicon, word, slot) <= counts[word]:
                novel += recent.information(state, word)
        counts[word] = 0
    return novel > NOVELTY * common


@jit
def note_subject(state: State, cluster: Record) -> None:
    """A cluster has drifted once its new top words keep at most one word of its subject."""
    words, shared = state.lexicon.words, 0
    if cluster.subject[0] == NONE:
        if cluster.size >= FOUNDED:
            for rank in range(TOP_WORDS):
                cluster.subject[rank] = (
                    NONE if cluster.words[rank] == NONE else words[cluster.words[rank]].stem
                )
        return
    for spelling in cluster.words:
        for stem in cluster.subject:
            shared += spelling != NONE and words[spelling].stem == stem
    cluster.drifted = shared <= 1 and cluster.subject[TOP_WORDS - 1] != NONE


@jit
def is_due(state: State, profiles: Profiles, slot: int) -> bool:
    """Whether the post just added to a cluster opens a new one instead."""
    return bool(
        state.parameters.renew and (state.clusters[slot].drifted or _taken_over(state, profiles, slot))
    )


@jit
def renew(state: State, slot: int) -> None:
    """The new cluster keeps the slot, the intensity, and the words of the last few posts."""
    cluster = state.clusters[slot]
    start = _burst_start(state, cluster)
    index.clear(state.lexicon, state.tally, cluster)
    number = cluster.newest
    while number >= start:
        post = post_at(state.history, number)
        for v in range(post.length):
            token = token_at(state.history, post, v)
            index.add(state.lexicon, state.tally, cluster, slot, token.word, token.count)
        number = post.previous
    meaning.clear(state.meanings.sums[slot])
    meaning.add_post(state.meanings.sums[slot], state.meanings, cluster.newest)
    trunk.christen(cluster, cluster.newest, cluster.last)
    cluster.since, cluster.size = start, 1
    cluster.reposts = post_at(state.history, cluster.newest).repost
