"""What a post's link says: which page it leads to, on what kind of site, and perhaps its headline."""

from pdhp.core.traits import ARTICLE, OWN_TEXT
from pdhp.text import links
from pdhp.text.cells import Cells
from pdhp.text.characters import (
    ALNUM,
    DIGIT,
    SPACE,
    Text,
    after,
    continues,
    ends_with,
    find,
    forward,
    is_a,
    past,
    phrases,
)
from pdhp.text.compiling import jit
from pdhp.text.hashes import page_hash, short_hash

_SCHEMES, _PREFIXES = phrases(*links.SCHEMES), phrases(*links.PREFIXES)
_REDDIT, _PLATFORMS = phrases(links.REDDIT), phrases(*links.PLATFORMS)
_TRACKING, _PICTURES = phrases(*links.TRACKING, any_case=False), phrases(*links.PICTURES, any_case=False)
_SLUG_WORDS, _SLUG_WITHIN = 3, 400
_QUESTION, _SLASH, _HASH, _HYPHEN, _AMPERSAND, _DOT = b"?/#-&."


@jit
def _is_host(text: Text, at: int, stop: int) -> bool:
    return 0 <= at < stop and text.data[at] not in (_SLASH, _QUESTION, _HASH)


@jit
def host_in(text: Text, at: int, stop: int) -> tuple[int, int]:
    """Its span, which is empty if the link has none."""
    start = after(text, at, stop, _SCHEMES)
    at = start if _is_host(text, start, stop) else at
    start = after(text, at, stop, _PREFIXES)
    start = at = start if _is_host(text, start, stop) else at
    while _is_host(text, at, stop):
        at += 1
    return start, at


@jit
def _copy(text: Text, start: int, stop: int, out: int, then: int) -> int:
    """Write a span and one byte more at `out`, and return where they end."""
    for at in range(start, stop):
        text.data[out + at - start] = text.data[at]
    text.data[out + stop - start] = then
    return out + stop - start + 1


@jit
def read(text: Text, host: int, host_stop: int, stop: int, spare: int, room: Cells) -> tuple[int, int, int]:
    """A hash of the page, one of the site, and traits. No model holds a link itself.

    A site's front page has the hash 0. The page is written out from `spare` on, without what only tracks.
    """
    site = short_hash(text.data, host, host_stop)
    text.data[spare] = _DOT
    out = _copy(text, host, host_stop, spare + 1, _SLASH)
    traits = 0 if ends_with(text, spare, out - 1, _PLATFORMS) else ARTICLE
    if ends_with(text, spare, out - 1, _REDDIT):
        site, traits = 0, OWN_TEXT
    stop = find(text, host_stop, stop, _HASH, _HASH)
    path = host_stop + (host_stop < stop and text.data[host_stop] == _SLASH)
    end = at = find(text, path, stop, _QUESTION, _QUESTION)
    has_path = at > path
    if ends_with(text, path, end, _PICTURES):
        traits &= ~ARTICLE
    while end > path and text.data[end - 1] == _SLASH:
        end -= 1
    query = out = _copy(text, path, end, out, _QUESTION)
    while at < stop:
        end = find(text, at + 1, stop, _AMPERSAND, _AMPERSAND)
        if after(text, at + 1, end, _TRACKING) < 0:
            out = _copy(text, at + 1, end, out, _AMPERSAND)
        at = end
    out = max(out - 1, query)
    return page_hash(text.data, spare + 1, out, room) if has_path or out > query else 0, site, traits


@jit
def slug(text: Text, start: int, stop: int) -> tuple[int, int]:
    """The longest chain of words and hyphens in a link's path, where sites spell out the headline.

    Its hyphens become spaces.
    """
    if find(text, start, stop, _HYPHEN, _HYPHEN) == stop:
        return stop, stop
    stop = find(text, start, stop, _QUESTION, _QUESTION)
    stop = forward(text, start, stop, _SLUG_WITHIN) if stop - start > _SLUG_WITHIN else stop
    at, best, best_stop, longest = start, stop, stop, 0
    for _ in range(3):
        end = find(text, at, stop, _SLASH, _SLASH)
        at = end + 1 if end < stop else at
    while at < stop:
        end, last, words, letters, length = at, at, 0, 0, 0
        while True:
            word = end
            while end < stop and is_a(text, end, ALNUM) and not is_a(text, end, DIGIT):
                letters += not continues(text, end)
                end += 1
            if end == word or (end < stop and is_a(text, end, DIGIT)):
                break
            words, last, length = words + 1, end, letters + words
            if end == stop or text.data[end] != _HYPHEN:
                break
            end += 1
        if words >= _SLUG_WORDS and length > longest:
            best, best_stop, longest = at, last, length
        at = past(text, last, stop, ALNUM) + 1
    for at in range(best, best_stop):
        if text.data[at] == _HYPHEN:
            text.data[at] = SPACE
    return best, best_stop
