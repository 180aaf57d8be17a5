"""Text as UTF-8, and what compiled code asks of it. A span is a start and a stop, in bytes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdhp.text.compiling import inlined, jit
from pdhp.text.instructions import WIDTH, between, cell_at, lowest

Bytes = NDArray[np.uint8]
Phrases = NDArray[np.int64]

# Bytes are read many at a time, so an array goes on for this many after the last that counts.
SLACK = 256
SPACE, ASCII, NO_MATCH = 32, 128, -1
CASE = 32  # the bit that makes a capital small. Digits have it anyway.
ALNUM, BLANK, DIGIT, WORD = 1, 2, 4, 8  # as the `re` module has them: WORD is ALNUM or an underscore
_KIND_BITS = 4
_PAST_LETTERS = 0x3FFFF
_A, _Z, _ZERO, _NINE = b"az09"
_LENGTH, _SECOND, _LAST, _CELLS = range(4)


class Text(NamedTuple):
    data: Bytes
    table: NDArray[np.uint32]  # TABLE, which is too large to be compiled in


def _table() -> NDArray[np.uint32]:
    """Each character's lower case, above the bits of its kinds."""
    points = np.arange(_PAST_LETTERS + 1, dtype=np.uint32)
    points[0xD800:0xE000] = 0  # Surrogates are of no kind, and slow to decode.
    letters = points.view("U1")
    kinds = (
        np.uint8(ALNUM | WORD) * np.strings.isalnum(letters)
        | np.uint8(BLANK) * np.strings.isspace(letters)
        | np.uint8(DIGIT) * np.strings.isdecimal(letters)
    )
    kinds[ord("_")] = WORD
    capitals = np.flatnonzero(np.strings.istitle(letters))
    # The dotted capital I is the one letter whose lower case is two.
    points[capitals] = [ord(letter.lower()[0]) for letter in letters[capitals].tolist()]
    table: NDArray[np.uint32] = points << _KIND_BITS | kinds
    return table


TABLE = _table()


def phrases(*options: str, any_case: bool = True) -> Phrases:
    """A row for each: its length, its second and last byte, then its cells, each with the bits that count."""
    spelt = [option.encode() for option in options]
    letters = np.array(spelt, f"S{-(-max(map(len, spelt)) // 8) * 8}").view(np.uint8).reshape(len(spelt), -1)
    counting = np.uint8(0xFF) * (letters > 0) ^ np.uint8(CASE * any_case) * (
        (letters >= _A) & (letters <= _Z)
    )
    cells = np.stack([letters.view(np.int64), counting.view(np.int64)], axis=2).reshape(len(spelt), -1)
    return np.hstack([[(len(each), each[:2][-1] | CASE, each[-1] | CASE) for each in spelt], cells])


@inlined
def continues(text: Text, at: int) -> bool:
    """Whether this byte is not the first of its character."""
    return bool(text.data[at] & 0xC0 == 0x80)


@jit
def _wide_point(text: Text, at: int) -> int:
    while continues(text, at):
        at -= 1
    more = 1 + (text.data[at] >= 0xE0) + (text.data[at] >= 0xF0)
    point = text.data[at] & 0x3F >> more
    for _ in range(more):
        at += 1
        point = point << 6 | text.data[at] & 0x3F
    return int(point)


@inlined
def _entry(text: Text, at: int) -> int:
    """TABLE's, for the character that this byte is part of."""
    point = text.data[at] & 0xFF if text.data[at] < ASCII else _wide_point(text, at)
    return int(text.table[min(point, _PAST_LETTERS)] & 0xFFFFFFFF)


@inlined
def lower(text: Text, at: int) -> int:
    return _entry(text, at) >> _KIND_BITS


@inlined
def is_a(text: Text, at: int, kinds: int) -> bool:
    return _entry(text, at) & kinds != 0


@jit
def forward(text: Text, at: int, stop: int, count: int) -> int:
    """Where so many characters end, or `stop`."""
    while at < stop and (count > 0 or continues(text, at)):
        count -= not continues(text, at)
        at += 1
    return at


@jit
def past(text: Text, at: int, stop: int, kinds: int) -> int:
    """Where the characters of these kinds end."""
    while at < stop and is_a(text, at, kinds):
        at += 1
    return at


@inlined
def past_plain(text: Text, at: int, stop: int) -> int:
    """Where ASCII's letters and digits end."""
    while True:
        step = lowest(~(between(text.data, at, _A, _Z, CASE) | between(text.data, at, _ZERO, _NINE, 0)))
        at += step
        if step < WIDTH or at >= stop:
            return min(at, stop)


@jit
def find(text: Text, at: int, stop: int, low: int, high: int) -> int:
    """The first byte from `low` to `high`, or `stop`."""
    while at < stop:
        found = between(text.data, at, low, high, 0)
        if found:
            return min(at + int(lowest(found)), stop)
        at += WIDTH
    return stop


@inlined
def _stands(text: Text, at: int, options: Phrases, option: int) -> bool:
    differences = 0
    for cell in range((options.shape[1] - _CELLS) // 2):
        column = _CELLS + 2 * cell
        differences |= (cell_at(text.data, at + 8 * cell) ^ options[option, column]) & options[
            option, column + 1
        ]
    return differences == 0


@inlined
def after(text: Text, at: int, stop: int, options: Phrases) -> int:
    """The end of the first phrase that stands here, or NO_MATCH. NO_MATCH leads to NO_MATCH."""
    for option in range(len(options)):
        end = at + int(options[option, _LENGTH])
        if at != NO_MATCH and end <= stop and _stands(text, at, options, option):
            return end
    return NO_MATCH


@jit
def after_word(text: Text, at: int, stop: int, options: Phrases) -> int:
    """As `after`, if no word goes on there."""
    end = after(text, at, stop, options)
    return NO_MATCH if at <= end < stop and is_a(text, end, WORD) else end


@inlined
def ends_with(text: Text, start: int, stop: int, options: Phrases) -> bool:
    found = False
    for option in range(len(options)):
        at = stop - options[option, _LENGTH]
        found |= at >= start and _stands(text, at, options, option)
    return found


@inlined
def search(text: Text, at: int, stop: int, options: Phrases) -> int:
    """Where the first of these phrases stands, or `stop`. Each has two bytes or more."""
    while at < stop:
        likely = 0
        for option in range(len(options)):
            second, last, end = (
                options[option, _SECOND],
                options[option, _LAST],
                at + options[option, _LENGTH],
            )
            likely |= between(text.data, at + 1, second, second, CASE) & between(
                text.data, end - 1, last, last, CASE
            )
        while likely:
            if after(text, at + lowest(likely), stop, options) != NO_MATCH:
                return at + int(lowest(likely))
            likely &= likely - 1
        at += WIDTH
    return stop
