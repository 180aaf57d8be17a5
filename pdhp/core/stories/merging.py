"""Two live clusters that turn out to be one story become one.

The sampler nominates them: a post joined one, and the other was its next best.
"""

import math

from pdhp.core.equations import hawkes, meaning, network
from pdhp.core.features import MERGING, Merging
from pdhp.core.jit import jit
from pdhp.core.smc import particles, trunk
from pdhp.core.state import background, index, listings
from pdhp.core.state.history import follow, newest_of, post_at
from pdhp.core.state.layout import NONE, Profiles, Record, State, Workspace
from pdhp.core.stories import growth, recent
from pdhp.core.traits import ARTICLE
from pdhp.core.tuning import LEAST_LIKENESS, MERGE_RANGE, UNIT

# These keep logs finite.
_APART, _MOMENT = 0.003, 0.25


@jit
def is_ahead(first: Record, second: Record) -> bool:
    """The larger or, of equals, the older takes the other in."""
    return bool(first.size > second.size or (first.size == second.size and first.name < second.name))


@jit
def _compare(state: State, profiles: Profiles, large: Record, small: Record, likeness: float) -> Merging:
    """`likeness` is that of their sentence vectors."""
    first, second = profiles.sums[0], profiles.sums[1]
    found, many, large_time = recent.add_up(state, large, True, first, profiles.listed, 0)
    found, few, small_time = recent.add_up(state, small, True, second, profiles.listed, found)
    product = rooted = covered = information = storied = numbers = 0.0
    a_total = b_total = a_squares = b_squares = 1e-9
    for word in profiles.listed[:found]:
        a, b = first[word] / (UNIT * max(many, 1)), second[word] / (UNIT * max(few, 1))
        first[word] = second[word] = 0
        a_total, b_total, a_squares, b_squares = (
            a_total + a,
            b_total + b,
            a_squares + a * a,
            b_squares + b * b,
        )
        entry = state.lexicon.words[word]
        if a and b:
            product, rooted, covered = product + a * b, rooted + math.sqrt(a * b), covered + b
            information += min(a, b) * entry.surprise
            storied += a * b * entry.matches / (entry.count + 1)
        else:
            numbers += entry.number * (a + b) ** 2
    ours, theirs = post_at(state.history, large.newest), post_at(state.history, small.newest)
    return Merging(
        cosine=product / math.sqrt(a_squares * b_squares),
        rooted=rooted / math.sqrt(a_total * b_total),
        closeness=math.log(product + _APART),
        covered=covered / b_total,
        small=math.log(small.size),
        large=math.log(large.size),
        small_cohesion=b_squares,
        large_cohesion=a_squares,
        information=math.sqrt(information),
        storied=storied / (product + _APART),
        numbers=math.sqrt(numbers),
        apart=math.log(abs(large_time - small_time) + _MOMENT),
        same_site=1.0 * ((ours.site != 0) & (ours.site == theirs.site)),
        same_forum=(1 - state.tally.one_forum) * ((ours.forum != 0) & (ours.forum == theirs.forum)),
        articles=1.0 * (ours.traits & ARTICLE != 0) + 1.0 * (theirs.traits & ARTICLE != 0),
        eventfulness=background.eventfulness(state.tally),
        dominance=state.tally.dominance,
        meaning=likeness,
        noise=state.tally.noise,
    )


@jit
def same_story(state: State, work: Workspace, slot: int, rival: int) -> bool:
    parameters, notes = state.parameters, work.arrival.notes
    if rival in (NONE, slot) or not parameters.merge or state.clusters[slot].size < 2:
        return False
    if newest_of(state, rival) == NONE:
        return False
    ours, theirs = state.clusters[slot], trunk.record_of(state, work.arrival.sketch[0], rival)
    vectors = state.meanings.sums
    large, small = (ours, theirs) if is_ahead(ours, theirs) else (theirs, ours)
    likeness = meaning.cosine(vectors[slot], vectors[rival]) if vectors.shape[1] else 0.0
    seen = _compare(state, work.profiles, large, small, likeness)
    if max(seen.cosine, seen.meaning) < LEAST_LIKENESS * (1 - seen.dominance):
        return False
    odds = network.log_odds(parameters.merging[1 if seen.meaning != 0 else 0], notes, seen)
    network.note(notes, MERGING, ours.newest, theirs.newest, 0.0)
    return bool(odds > MERGE_RANGE * parameters.narrowing)


@jit
def _interleave(state: State, into: int, kept: Record, gone: Record) -> None:
    """Make one list, newest first, of the two clusters' posts inside the horizon."""
    mine, theirs, newer = kept.newest, gone.newest, NONE
    kept.newest = max(mine, theirs)
    while True:
        number = max(mine, theirs)
        if newer != NONE:
            follow(state.history, newer, number)
        if theirs < state.tally.oldest:
            return
        post, newer = post_at(state.history, number), number
        if number == mine:
            mine -= post.back
        else:
            theirs, post.cluster = theirs - post.back, into


@jit
def merge(state: State, into: int, slot: int) -> None:
    """Cluster `into` takes over the other's posts, words and intensity. It keeps its kernel weights."""
    kept, gone = state.clusters[into], state.clusters[slot]
    while gone.posting != NONE:
        posting = state.lexicon.postings[gone.posting]
        word, count, weight = posting.word, posting.count, posting.weight
        index.drop_first(state.lexicon, state.tally, gone)
        listing = index.add(state.lexicon, state.tally, kept, into, word, count, weight)
        listings.put_first(state.lexicon, state.tally, word, listing)
    hawkes.combine(state, into, slot)
    growth.combine(state.tally, kept, gone)
    if len(state.meanings.centre):
        meaning.join(state.meanings, into, state.meanings.sums[slot])
    _interleave(state, into, kept, gone)
    kept.size += gone.size
    kept.posts += gone.posts
    kept.trended = max(kept.trended, gone.trended)
    kept.reposts += gone.reposts
    kept.first, kept.last = min(kept.first, gone.first), max(kept.last, gone.last)
    particles.rename(state.particles, state.tally.fed - state.tally.settled, slot, into)
    trunk.free_slot(state, slot)
