"""Finding an earlier post inside the horizon with the same link or title, or that a crosspost came from.

A post's three keys lead to it through one hash table with linear probing. A cell has the post's number, less
`first.keyed`, in the bits of `first.mask`, and bits of the key's hash in the others. A key has one cell, that
of its newest post. Cells are never emptied one by one: the table is filled afresh before it gets crowded.
"""

import numpy as np

from pdhp.core.jit import jit
from pdhp.core.prefetch import prefetch
from pdhp.core.smc.particles import mix
from pdhp.core.state.history import post_at, token_at
from pdhp.core.state.layout import NONE, History, Record
from pdhp.core.traits import CROSSPOST
from pdhp.core.tuning import REPOST_WORDS

# The origin of a crosspost is its parent's id, and of any other post its own.
LINK, WORDS, ORIGIN = range(3)
# The table is crowded with fewer cells to a post than this.
_CROWDED = 3.75
_AHEAD = 8


@jit
def _home(history: History, key: int) -> tuple[int, int]:
    """Where a key's search starts, and the bits of its hash that its cell has."""
    mixed = mix(np.uint64(key))
    home = np.int64(mixed >> np.uint64(32)) * len(history.cells) >> 32
    return int(home), int(np.uint32(mixed) & ~history.first.mask)


@jit
def expect(history: History, key: int) -> None:
    prefetch(history.cells, _home(history, key)[0])


@jit
def _enter(history: History, oldest: int, number: int, which: int) -> int:
    """Make this post the holder of its key. Returns the one that was, or NONE."""
    key, first, cells, found = post_at(history, number).keys[which], history.first, history.cells, NONE
    if key == 0:
        return NONE
    at, bits = _home(history, key)
    while cells[np.uint64(at)]:
        cell = np.int64(cells[np.uint64(at)])
        holder = first.keyed + (cell & first.mask) - 1
        if cell & ~first.mask == bits and holder >= oldest and post_at(history, holder).keys[which] == key:
            found = holder
            break
        at = at + 1 if at + 1 < len(cells) else 0
    cells[np.uint64(at)] = bits | number - first.keyed + 1
    return found


@jit
def refill(history: History, oldest: int, end: int) -> None:
    """Enter these posts afresh if the table is crowded, or new and so without a mask."""
    if history.first.mask and _CROWDED * (end - history.first.keyed) <= len(history.cells):
        return
    history.first.keyed, history.first.mask = oldest, 1
    while history.first.mask < len(history.cells):
        history.first.mask += history.first.mask + 1
    for at in range(len(history.cells)):
        history.cells[at] = 0
    for number in range(oldest, end):
        for which in range(3):
            expect(history, post_at(history, min(number + _AHEAD, end - 1)).keys[which])
            _enter(history, oldest, number, which)


@jit
def original(history: History, tally: Record, given: Record, title: int) -> int:
    """The post that the newest one repeats, or NONE. Its first `title` words are those of its title."""
    number, words = tally.fed - 1, np.uint64(0)
    post = post_at(history, number)
    for v in range(title if title >= REPOST_WORDS else 0):
        words += mix(np.uint64(token_at(history, post, v).word + 1))
    post.keys[LINK], post.keys[WORDS], post.keys[ORIGIN] = given.link, words >> np.uint64(1), given.origin
    expect(history, post.keys[WORDS])
    found = NONE
    for which in (ORIGIN, LINK, WORDS):
        earlier = _enter(history, tally.oldest, number, which)
        if found == NONE and earlier >= tally.joinable and (which != ORIGIN or post.traits & CROSSPOST):
            found = earlier
    return found
