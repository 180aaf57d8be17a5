"""The compiled passes over a batch's text. They cut it into runs, and find those runs' tokens in a cache.

They know no language: the runs that are new go to the tokeniser before the documents are put together.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdhp.core.prefetch import prefetch
from pdhp.core.traits import CHATTY, CROSSPOST, OWN_TEXT, UNTITLED
from pdhp.text import addresses, table
from pdhp.text.boilerplate import clean_text, clean_title
from pdhp.text.cells import COUNT, START, TEXT, Cells, is_last, item, listed, padded
from pdhp.text.characters import (
    ALNUM,
    ASCII,
    CASE,
    SPACE,
    WORD,
    Text,
    after,
    ends_with,
    find,
    is_a,
    past_plain,
    phrases,
)
from pdhp.text.compiling import entry, inlined, jit
from pdhp.text.documents import EXTRAS, FORUM, HEADER, LINK, PARENT, SITE, TRAITS, WORDS
from pdhp.text.hashes import short_hash
from pdhp.text.instructions import cell_at
from pdhp.text.table import SIZE, USED, StringTable
from pdhp.text.words import EXTRA_WORDS, FULL_TITLE, MAX_WORDS

# A post's spans. The texts come serialised as a list for each of the first four.
SPANS = 5
_TITLE, _URL, _OWN, _FORUM, _HOST = range(SPANS)
# The parts of a post that are split. The title as it was counts only if nothing is left of the clean one.
PARTS = 4
_CLEAN, _AS_IT_WAS, _SLUG, _TEXT = range(PARTS)

_PERSONAL = phrases("anyone", "your", "you", "our", "my", "me", "we", "i")
_WWW = phrases("www")
_QUESTION, _SLASH, _AMPERSAND, _COLON, _DOT, _COMMA = b"?/&:.,"
_ALL_SMALL = CASE * 0x0101010101010101
_SPARE_RUNS = 4  # listed beyond the tokens that are wanted, since some will be stop words


class RunCache(NamedTuple):
    runs: StringTable
    # By a run's number: the group of its tokens in `tokens`, which is empty while the run is new.
    # After those come the groups of the batch's ready-made words, by post.
    groups: Cells
    tokens: Cells


class Scan(NamedTuple):
    text: Text  # as much again as the texts take is spare
    spans: Cells  # [post, span, 2]
    headers: Cells  # [post, cell]. At first WORDS says whether a post has ready-made words.
    found: NDArray[np.int32]  # the numbers of the runs that may have tokens
    ends: Cells  # [post, part]: where its runs end in `found`
    # The runs being looked up: their cells, where each starts in those, and their keys.
    cells: Cells
    starts: Cells
    keys: Cells


@entry
def read_sources(batch: Scan, posts: int, spare: int, parents: Cells) -> bool:
    """Find the texts, and fill in what links and subreddits say.

    Returns whether all hosts and subreddits were ASCII. Any others must have been put in lower case.
    """
    text, spans, headers, plain = batch.text, batch.spans, batch.headers, True
    at = listed(text.data, 0)[1]
    for column in range(_HOST):
        given, at = listed(text.data, at)
        for post in range(posts):
            length, start = item(text.data, at, TEXT) if post < given else (0, at)
            spans[post, column, 0], spans[post, column, 1] = start, start + length
            at = start + length
    for post in range(posts):
        for cell in range(HEADER):
            headers[post, cell] = 0
        forum, forum_stop, stop = spans[post, _FORUM, 0], spans[post, _FORUM, 1], spans[post, _URL, 1]
        host, host_stop = addresses.host_in(text, spans[post, _URL, 0], stop)
        spans[post, _HOST, 0], spans[post, _HOST, 1] = host, host_stop
        if host < host_stop:
            headers[post, LINK], headers[post, SITE], headers[post, TRAITS] = addresses.read(
                text, host, host_stop, stop, spare, batch.keys
            )
        if forum < forum_stop:
            headers[post, FORUM] = short_hash(text.data, forum, forum_stop)
        if len(parents) and parents[post]:
            headers[post, PARENT] = parents[post]
            headers[post, TRAITS] |= CROSSPOST
        if spans[post, _OWN, 0] < spans[post, _OWN, 1] and not headers[post, SITE]:
            headers[post, TRAITS] |= OWN_TEXT
        plain &= find(text, host, host_stop, ASCII, 0xFF) == host_stop
        plain &= find(text, forum, forum_stop, ASCII, 0xFF) == forum_stop
    return plain


@jit
def _is_chatty(text: Text, start: int, stop: int) -> bool:
    """A question, or talk of "I" and "you"."""
    if find(text, start, stop, _QUESTION, _QUESTION) < stop:
        return True
    at = start
    while at < stop:
        end = past_plain(text, at, stop)
        if (
            after(text, at, end, _PERSONAL) == end
            and (at == start or not is_a(text, at - 1, WORD))
            and (end == stop or not is_a(text, end, WORD))
        ):
            return True
        at = end + 1
    return False


@inlined
def _is_plain(text: Text, run: int, at: int, stop: int) -> bool:
    """Whether this mark only parts words: it is ASCII, and of no entity, address, initials or decimals."""
    mark, goes_on = text.data[at], at + 1 < stop
    if mark in (_DOT, _COMMA):
        return not (goes_on and (is_a(text, at + 1, ALNUM) or ends_with(text, run, at, _WWW)))
    if mark == _COLON:
        return not (goes_on and text.data[at + 1] == _SLASH)
    return bool(mark < ASCII and mark != _AMPERSAND)


@inlined
def _list_runs(batch: Scan, at: int, stop: int, enough: int) -> tuple[int, int]:
    """Write runs to `batch.cells`. Returns how many, and where the text goes on.

    A plain run is listed word by word and in lower case, so that "Fire," is no news after "fire".
    """
    text, starts = batch.text, batch.starts
    run, count, before, starts[0] = at, 0, 0, 0
    while at < stop and (at > run or count < enough):
        end, case = past_plain(text, at, stop), _ALL_SMALL
        if end < stop and text.data[end] > SPACE and not _is_plain(text, run, end, stop):
            at, end, case, count = run, find(text, end, stop, 0, SPACE), 0, before
        if end > at:
            n = starts[count]
            while end - at >= 8:
                batch.cells[n] = cell_at(text.data, at) | case
                at, n = at + 8, n + 1
            batch.cells[n] = padded(cell_at(text.data, at) | case, end - at)
            count += 1
            starts[count] = n + 1
        at = end + 1
        if text.data[end] <= SPACE:
            run, before = at, count
    return count, at


@jit
def _split(
    batch: Scan, cache: RunCache, at: int, stop: int, n: int, learnt: int, most: int
) -> tuple[int, int]:
    """Write runs' numbers from `found[n]` on, until `most` tokens are certain. Returns `n`, and those."""
    runs, certain = cache.runs, 0
    while at < stop and certain < most:
        count, at = _list_runs(batch, at, stop, most - certain + _SPARE_RUNS)
        for i in range(count):
            batch.keys[i] = table.key_of(runs, batch.cells, batch.starts[i])[0]
            table.expect(runs, batch.keys[i])
        for i in range(count):
            number = table.likely(runs, batch.keys[i])
            prefetch(runs.starts, number)
            prefetch(cache.groups, number)
        for i in range(count):
            number = table.find(runs, batch.cells, batch.starts[i], batch.keys[i])
            if number < 0:
                number = table.add(runs, batch.cells, batch.starts[i], batch.keys[i], number)
            prefetch(cache.tokens, cache.groups[number, START])
            batch.found[n] = number
            n += (cache.groups[number, COUNT] > 0) | (number >= learnt)
            certain += cache.groups[number, COUNT]
    return n, certain


@entry
def find_runs(batch: Scan, cache: RunCache, first: int, posts: int, spare: int, cleans: bool) -> int:
    """Go through the posts from `first` on while the cache has room, and return the first that is left."""
    text, spans, runs = batch.text, batch.spans, cache.runs
    learnt, n = runs.counts[SIZE], 0
    for post in range(first, posts):
        title, title_stop = spans[post, _TITLE, 0], spans[post, _TITLE, 1]
        url, url_stop = spans[post, _URL, 0], spans[post, _URL, 1]
        own, own_stop = spans[post, _OWN, 0], spans[post, _OWN, 1]
        room = min(len(runs.starts) - runs.counts[SIZE], len(runs.cells) - runs.counts[USED])
        if title_stop - title + url_stop - url + own_stop - own + PARTS > room:
            return post
        batch.headers[post, TRAITS] |= CHATTY * _is_chatty(text, title, title_stop)
        start, stop, most = title, title_stop, MAX_WORDS
        if batch.headers[post, WORDS]:
            batch.found[n], most = len(runs.starts) + post, 0
            n += 1
        elif cleans:
            start, stop = clean_title(text, start, stop, spans[post, _HOST, 0], spans[post, _HOST, 1], spare)
        for part in range(PARTS):
            if part == _AS_IT_WAS:
                changed = most == MAX_WORDS and (start != title or stop != title_stop)
                start, stop = title, title_stop if changed else title
            elif part == _SLUG:
                most = EXTRA_WORDS * (FULL_TITLE - (MAX_WORDS - most))
                start, stop = addresses.slug(text, url, url_stop if most > 0 else url)
            elif part == _TEXT:
                start, stop = own, own_stop if most > 0 else own
                if cleans and start < stop:
                    clean_text(text, start, stop)
            if start < stop:
                n, certain = _split(batch, cache, start, stop, n, learnt, most)
                most -= certain * (part != _AS_IT_WAS)
            batch.ends[post, part] = n
    return posts


@entry
def write_rows(batch: Scan, cache: RunCache, first: int, stop: int, out: Cells, ends: Cells) -> int:
    """Write as much as fits of these posts' rows and where each ends, and return the cells that all take."""
    n = i = ends[0] = 0
    for post in range(first, stop):
        row, words, in_title, most = n, 0, 0, MAX_WORDS
        n += HEADER
        for part in range(PARTS):
            if part == _SLUG:
                in_title, most = words, words + EXTRA_WORDS * max(FULL_TITLE - words, 0)
            elif part == _AS_IT_WAS and words:
                i = batch.ends[post, part]
            while i < batch.ends[post, part]:
                at = cache.groups[batch.found[i], START]
                wanted = min(words + cache.groups[batch.found[i], COUNT], most)
                while words < wanted:
                    if n < len(out):
                        out[n] = cache.tokens[at]
                    words += is_last(cache.tokens[at])
                    at, n = at + 1, n + 1
                i += 1
        if n <= len(out):
            for cell in range(HEADER):
                out[row + cell] = batch.headers[post, cell]
            out[row + WORDS], out[row + EXTRAS] = words, words - in_title
            out[row + TRAITS] |= UNTITLED * (in_title == 0)
        ends[post - first + 1] = n
    return n
