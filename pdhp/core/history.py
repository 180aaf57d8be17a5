"""The rings of recent posts and their words, and the background that they feed."""

import math

from pdhp.core.jit import jit
from pdhp.core.layout import MIXTURE, NONE, Array, History, Record, State

RATE_HOURS = 24.0
# Added to the stream's word total, so that its first words do not look common.
COLD_START = 300
# Past this many words, the background's counts are halved once a horizon.
BACKGROUND_WORDS = 1 << 20


@jit
def post_at(history: History, number: int) -> Record:
    return history.posts[number & (len(history.posts) - 1)]


@jit
def token_at(history: History, post: Record, place: int) -> Record:
    return history.tokens[(post.start + place) & (len(history.tokens) - 1)]


@jit
def rarity(word: Record, tally: Record) -> float:
    """1 / p_v, with p_v the word's running share of the stream."""
    return float((tally.background + COLD_START) / max(word.count, 1))


@jit
def _vote(word: Record, spelling: int) -> None:
    if word.count == 0 or word.votes == 0:
        word.spelling = spelling
        word.votes = 0
    word.votes += 1 if word.spelling == spelling else -1


@jit
def _halve_background(words: Array, tally: Record) -> None:
    tally.background = 0
    tally.halved = tally.now
    for i in range(tally.words):
        words[i].count //= 2
        words[i].votes //= 2
        tally.background += words[i].count


@jit
def record(state: State, time: float, tokens: Array, place_of: Array) -> Record:
    """Append a post, and leave the place of each of its distinct words in `place_of`."""
    tally, words, history = state.tally, state.lexicon.words, state.history
    if tally.fed == 0:
        tally.now = tally.halved = time
    tally.rate = tally.rate * math.exp((tally.now - time) / RATE_HOURS) + 1 / RATE_HOURS
    tally.now = time
    if tally.background > BACKGROUND_WORDS and time - tally.halved > state.parameters.horizon:
        _halve_background(words, tally)
    post = post_at(history, tally.fed)
    post.time = time
    post.start = tally.tokens
    post.length = 0
    for i in range(len(tokens)):
        stem = words[tokens[i]].stem
        if place_of[stem] == NONE:
            place_of[stem] = post.length
            token = token_at(history, post, post.length)
            token.word = stem
            token.count = 0
            post.length += 1
        elif state.parameters.text == MIXTURE:
            continue
        token_at(history, post, place_of[stem]).count += 1
        _vote(words[stem], tokens[i])
        words[stem].count += 1
        tally.background += 1
    tally.tokens += post.length
    tally.fed += 1
    return post
