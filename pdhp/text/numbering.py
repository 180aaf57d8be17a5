"""Documents as the sampler takes them: tokens become a model's numbers, and new words get their rows."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from pdhp.core.prefetch import prefetch
from pdhp.core.state import background, memory
from pdhp.core.state.layout import GIVEN, WORD, Array, Incoming, State
from pdhp.core.tuning import UNLISTED
from pdhp.errors import UserError
from pdhp.text import table
from pdhp.text.cells import BELOW_TOP, SPELT_BYTE, TOP, Cells, is_last, pack
from pdhp.text.compiling import entry, inlined, jit
from pdhp.text.documents import (
    DIMENSIONS,
    EXTRAS,
    FOREIGN,
    FORUM,
    HEADER,
    LINK,
    PARENT,
    SITE,
    TRAITS,
    WORDS,
    Documents,
)
from pdhp.text.table import HELD, SIZE, USED, StringTable
from pdhp.text.vocabulary import Vocabulary
from pdhp.text.words import MAX_WORDS, Tokeniser

_AHEAD = 8
_ZERO, _NINE = b"09"
# The rows of `Language.rows` for a stem that is not listed, counted from the end.
_RARE, _RARE_NUMBER = -2, -1
_TOP_BITS = -0x7F7F7F7F7F7F7F80  # of each byte
_REFUSED = -1


def id_hashes(ids: Sequence[str]) -> NDArray[np.int64]:
    """Never negative."""
    try:
        hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, ids)), np.uint64, len(ids))
    except (TypeError, UnicodeEncodeError):
        return id_hashes([str(post_id).encode("utf-8", "replace").decode() for post_id in ids])
    return (hashes >> 1).view(np.int64)


def describe(words: Array, numbers: Array, stems: Sequence[str], tokeniser: Tokeniser) -> None:
    """Give these words their stems' share of the language, its information, and whether they are numbers."""
    words["usual"][numbers] = shares = [max(share, UNLISTED) for share in map(tokeniser.share, stems)]
    words["surprise"][numbers] = list(map(background.information, shares))
    words["number"][numbers] = [stem[:1].isdigit() for stem in stems]


class Language(NamedTuple):
    """What a new word's row is, if its stem is ASCII. All models of a language share it."""

    stems: StringTable
    rows: Array


@cache
def _language(tokeniser: Tokeniser) -> Language:
    stems = tokeniser.latin_stems
    rows = np.zeros(len(stems) + 2, WORD)
    describe(rows, np.arange(len(rows)), [*stems, " ", "0 "], tokeniser)  # No list has a space.
    return Language(table.holding(np.frombuffer(pack([stems])[0], np.int64).copy()), rows)


class _Work(NamedTuple):
    cells: Cells  # the documents' rows
    posts: Array
    ends: Cells
    tokens: NDArray[np.int32]  # first where each starts in `cells`, then its number
    keys: Cells  # of the tokens. As those are used up, the numbers of the new stems that are not ASCII.


@inlined
def _unpack(work: _Work, known: StringTable, dimensions: int) -> int:
    """Fill in the posts and find the tokens. Returns the most that a post has."""
    cells, at, n, longest = work.cells, 0, 0, 0
    work.ends[0] = 0
    for i in range(len(work.posts)):
        post, words = work.posts[i], cells[at + WORDS]
        if words > MAX_WORDS or cells[at + DIMENSIONS] != dimensions:
            return _REFUSED
        post.link, post.extras, post.traits = cells[at + LINK], cells[at + EXTRAS], cells[at + TRAITS]
        post.site, post.forum = cells[at + SITE], cells[at + FORUM]
        if cells[at + PARENT]:
            post.origin = cells[at + PARENT]
        at += HEADER + (dimensions + 1) // 2
        for _ in range(words):
            work.tokens[n] = at
            work.keys[n], at = table.key_of(known, cells, at)
            n += 1
        work.ends[i + 1], longest = n, max(longest, words)
    return longest


@jit
def _stem(known: StringTable, words: Array, language: Language, cells: Cells, at: int) -> tuple[int, bool]:
    """The number of a token's stem, and whether that is new and not ASCII."""
    # It is written where it will stay if it is new.
    start = end = known.counts[USED]
    wide, cell = 0, -1
    while not is_last(cell):
        cell = cells[at + end - start]
        known.cells[end] = cell = cell & BELOW_TOP if cell >> TOP == SPELT_BYTE else cell
        wide |= cell & ~(cell << 1) & _TOP_BITS  # a byte 10xxxxxx, which goes on with a character
        end += 1
    key = table.key_of(known, known.cells, start)[0]
    number = table.find(known, known.cells, start, key)
    if number >= 0:
        return number, False
    number = table.add(known, known.cells, start, key, number)
    row = table.find(language.stems, known.cells, start, table.key_of(language.stems, known.cells, start)[0])
    if row < 0:
        row = _RARE_NUMBER if _ZERO <= known.cells[start] & 0xFF <= _NINE else _RARE
    words[number] = language.rows[row]
    words[number].stem = words[number].spelling = number
    return number, wide != 0


@entry
def _number(
    work: _Work, known: StringTable, words: Array, language: Language, dimensions: int
) -> tuple[int, ...]:
    """Returns the most words of a post, the new stems that are not ASCII, and the words and cells that may
    still be needed. Unless those are 0, room ran out: make it, and call again.
    """
    longest, cells, tokens, keys = _unpack(work, known, dimensions), work.cells, work.tokens, work.keys
    wide = more_words = more_cells = 0
    count = work.ends[-1] if longest != _REFUSED else 0
    for i in range(count):
        if i + 3 * _AHEAD < count:
            table.expect(known, keys[i + 3 * _AHEAD])
            prefetch(known.starts, table.likely(known, keys[i + 2 * _AHEAD]))
            number = table.likely(known, keys[i + _AHEAD])
            if number >= 0:
                prefetch(known.cells, known.starts[number])
        at, key = tokens[i] & 0xFFFFFFFF, keys[i]
        number = table.find(known, cells, at, key)
        if number < 0:
            end, parts = at, 1
            while not is_last(cells[end]):
                parts = 2 if cells[end] >> TOP == SPELT_BYTE else parts
                end += 1
            size = parts * (end + 1 - at)
            if (
                more_words
                or known.counts[HELD] + parts > min(len(known.starts), len(words))
                or known.counts[USED] + size > len(known.cells)
            ):
                more_words, more_cells = more_words + parts, more_cells + size
                continue
            number, is_wide = _stem(known, words, language, cells, at)
            if is_wide:
                keys[wide] = number
                wide += 1
            if parts > 1:
                stem, number = number, table.add(known, cells, at, key, table.find(known, cells, at, key))
                words[number] = language.rows[_RARE]
                words[number].stem, words[number].spelling = stem, number
        tokens[i] = number
    return longest, wide, more_words, more_cells


_NO_POSTS = Incoming(
    np.empty(0, GIVEN), np.zeros(1, np.int64), np.empty(0, np.int32), np.empty((0, 0), np.float32)
)


def incoming(
    ids: Sequence[str],
    seconds: Sequence[float],
    documents: Documents,
    state: State,
    vocabulary: Vocabulary,
    tokeniser: Tokeniser,
) -> tuple[Incoming, int]:
    """The posts, and the length of the longest. It grows the state's words in place."""
    if not ids:
        return _NO_POSTS, 0
    count, words, dimensions = len(ids), state.lexicon.words, len(state.meanings.centre)
    cells = np.frombuffer(b"".join(documents.rows), np.int64)
    posts, ends, most = np.empty(count, GIVEN), np.empty(count + 1, np.int64), len(cells) - HEADER * count
    posts["seconds"], posts["origin"] = seconds, id_hashes(ids)
    work = _Work(cells, posts, ends, np.empty(most, np.int32), np.empty(most, np.int64))
    language = _language(tokeniser)
    while True:
        known = vocabulary.table
        longest, wide, more_words, more_cells = _number(work, known, words, language, dimensions)
        if longest == _REFUSED:
            raise UserError(FOREIGN)
        if wide:
            describe(words, work.keys[:wide], vocabulary.spellings(work.keys[:wide]), tokeniser)
        if not more_words:
            break
        counts = known.counts.tolist()
        vocabulary.table = table.with_room(known, counts[HELD] + more_words, counts[USED] + more_cells)
        memory.grow(words, counts[HELD] + more_words)
    state.tally["words"] = known.counts[SIZE]
    vectors = documents.vectors if dimensions else _NO_POSTS.vectors
    return Incoming(posts, ends, work.tokens[: ends[count]], vectors), longest
