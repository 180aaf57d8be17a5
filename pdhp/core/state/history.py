"""The recent posts and their words."""

import math

import numpy as np

from pdhp.core.jit import jit
from pdhp.core.state import background
from pdhp.core.state.layout import HOUR, LONE, NONE, Array, Arrival, History, Record, State
from pdhp.core.traits import ARTICLE, OWN_TEXT
from pdhp.core.tuning import BACKGROUND_WORDS, EXTRA_WEIGHT, RATE_HOURS, SOURCE_POSTS, UNIT

# The horizon never holds LONE posts, so the low bits of a number tell them apart.
_LOW = LONE - 1


@jit
def lone(number: int) -> int:
    """The cluster that is this post alone."""
    return LONE | number & _LOW


@jit
def is_lone(cluster: int) -> bool:
    return cluster >= LONE


@jit
def is_among(cluster: int, first: int, end: int) -> bool:
    """Whether a lone cluster's post has a number from `first` to before `end`."""
    return (cluster - first) & _LOW < end - first


@jit
def number_of(history: History, cluster: int) -> int:
    """Of a lone cluster's post."""
    return int(history.first.post + ((cluster - history.first.post) & _LOW))


@jit
def place_in(history: History, number: int) -> np.uint64:
    # An unsigned index is not checked for counting from the end.
    return np.uint64((number - history.first.post) & _LOW)


@jit
def post_at(history: History, number: int) -> Record:
    """A lone cluster will do for its post's number."""
    return history.posts[place_in(history, number)]


@jit
def token_at(history: History, post: Record, place: int) -> Record:
    return history.tokens[np.uint64(np.uint32(post.start - history.first.token) + place)]


@jit
def follow(history: History, number: int, previous: int) -> None:
    """Note which post of its cluster came before this one."""
    post_at(history, number).back = min(number - previous, LONE)


@jit
def newest_of(state: State, cluster: int) -> int:
    """Its last settled post, or NONE if it has yet to open or is no more."""
    if not is_lone(cluster):
        return int(state.clusters[cluster].newest) if state.clusters[cluster].size else NONE
    if is_among(cluster, state.tally.oldest, state.tally.settled) and is_lone(
        post_at(state.history, cluster).cluster
    ):
        return number_of(state.history, cluster)
    return NONE


@jit
def place_of(arrival: Arrival, word: int) -> int:
    """Among the arriving post's distinct words, or NONE."""
    place = int(arrival.heads[np.uint64(word & (len(arrival.heads) - 1))])
    while place != NONE and arrival.words[place].word != word:
        place = arrival.words[place].chain
    return place


@jit
def _append(state: State, arrival: Arrival, post: Record, spelling: int) -> None:
    """Count a word, in the post and in the background."""
    stem = state.lexicon.words[spelling].stem
    place = place_of(arrival, stem)
    if place == NONE:
        place, bucket = post.length, stem & (len(arrival.heads) - 1)
        token, ours = token_at(state.history, post, place), arrival.words[place]
        token.word, token.count = stem, 0
        ours.word, ours.chain, arrival.heads[bucket] = stem, arrival.heads[bucket], place
        post.length += 1
    elif not state.parameters.repeats:
        return
    token_at(state.history, post, place).count += 1
    background.count(state.lexicon.words[stem], state.tally, spelling)


@jit
def _weigh(state: State, arrival: Arrival, post: Record, forum: int) -> None:
    """Give each word its weight: its information, scaled so that the post's vector has the length UNIT."""
    tally, squares, surprises = state.tally, 0.0, 0.0
    for v in range(post.length):
        token, ours = token_at(state.history, post, v), arrival.words[v]
        word, part = state.lexicon.words[token.word], 1.0 if v < arrival.post.title else EXTRA_WEIGHT
        arrival.repeats[v], arrival.shares[v] = token.count, background.share(word, tally)
        ours.information, ours.surprise = (
            part * background.information(arrival.shares[v]),
            part * word.surprise,
        )
        ours.count, ours.number, ours.storied = (
            max(word.count, 1),
            word.number,
            word.matches / (word.count + 1),
        )
        squares += ours.information * ours.information
        surprises += ours.surprise * ours.surprise
    unit, overlap = background.heat_unit(state.lexicon.words, tally), 0.0
    arrival.post.squares, arrival.post.length = 0, math.log(max(squares, 1.0)) / 2
    for v in range(post.length):
        token, ours = token_at(state.history, post, v), arrival.words[v]
        token.weight = ours.weight = max(int(UNIT * ours.information / math.sqrt(squares) + 0.5), 1)
        arrival.post.squares += ours.weight * ours.weight
        # A first word is left out: it may be a tag that every title has, such as "AITA".
        word, part = state.lexicon.words[token.word], min(v, 1) * ours.surprise / math.sqrt(surprises)
        overlap += part * word.heat
        word.heat += part * unit
    tally.dominance = background.dominance(tally, unit, overlap, forum != 0 and forum == tally.forum)
    tally.forum = forum


@jit
def _sources(tally: Record, given: Record) -> tuple[int, int, int]:
    """The traits, site and subreddit to go by. They mean something only once the stream has shown others."""
    tally.varied |= tally.fed > 0 and given.site != tally.site
    tally.site = given.site
    if tally.fed < SOURCE_POSTS:
        return given.traits & ~(ARTICLE | OWN_TEXT), 0, 0
    if not tally.varied:
        return given.traits & ~ARTICLE, 0, given.forum
    return given.traits, given.site, given.forum


@jit
def record(state: State, arrival: Arrival, given: Record, tokens: Array) -> Record:
    """Append a post, and describe it and its distinct words in `arrival`."""
    tally, time, ours = state.tally, given.seconds / HOUR, arrival.post
    if tally.fed == 0:
        tally.now = tally.halved = tally.epoch = time
    tally.rate = tally.rate * math.exp((tally.now - time) / RATE_HOURS) + 1 / RATE_HOURS
    tally.now = time
    if tally.background > BACKGROUND_WORDS and time - tally.halved > state.parameters.horizon:
        background.halve(state.lexicon.words, tally)
    post = post_at(state.history, tally.fed)
    post.time, post.start, post.length, ours.title = time, tally.tokens, 0, 0
    post.doubt = 0
    post.traits, post.site, post.forum = _sources(tally, given)
    ours.traits, ours.site, ours.forum = post.traits, post.site, post.forum
    for i in range(len(tokens)):
        _append(state, arrival, post, tokens[i])
        if i < len(tokens) - given.extras:
            ours.title = post.length
    _weigh(state, arrival, post, given.forum)
    ours.eventfulness, ours.dominance = background.eventfulness(tally), tally.dominance
    ours.variety, ours.noise, ours.matched = 1 - tally.one_forum, tally.noise, False
    tally.tokens, tally.longest = tally.tokens + post.length, max(tally.longest, post.length)
    tally.fed += 1
    return post
