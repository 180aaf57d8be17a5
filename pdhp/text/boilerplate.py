"""Text that unrelated posts share, and that says nothing of what any of them is about. Compiled."""

from pdhp.text.characters import (
    BLANK,
    CASE,
    NO_MATCH,
    SPACE,
    WORD,
    Text,
    after,
    after_word,
    find,
    forward,
    is_a,
    lower,
    past,
    phrases,
    search,
)
from pdhp.text.compiling import jit

_CROSS = phrases("x-", "x ", "x", "cross-", "cross ", "cross")
_POST = phrases("posted", "posting", "post")
_WHENCE = phrases("from", "to", "in")
_FROM, _FORUM = phrases("from "), phrases("/r/", "r/")
_SIGNS_OF_A_NOTE = phrases("r/", "ost", "OST", any_case=False)
_LONGEST_TAG = 24
_SEPARATORS = phrases(" | ", " - ", " – ", " — ", " » ", " :: ")
# A suffix has at most so many words, and leaves at least so many characters.
_SUFFIX_WORDS, _SHORTEST_TITLE = 5, 15
_SHORTEST_NAME, _NO_NAMES = 3, phrases("the", "and")
_GONE = phrases("[removed", "[deleted")
_STOCK = phrases(
    "this post contains content not supported on old reddit",
    "click here to view the full post",
    "[view poll]",
    "&amp;#x200b;",
    "&#x200b;",
)
_OPEN, _CLOSE, _BAR, _COLON, _SLASH, _C, _F, _R, _X = b"[]|:/cfrx"


@jit
def _names_site(text: Text, at: int, stop: int, host: int, host_stop: int) -> bool:
    while at < stop:
        end = past(text, at, stop, WORD)
        if forward(text, at, end, _SHORTEST_NAME - 1) < end and after(text, at, end, _NO_NAMES) != end:
            for place in range(host, host_stop - (end - at) + 1):
                same = at
                while same < end and lower(text, same) == lower(text, place + same - at):
                    same += 1
                if same == end:
                    return True
        at = end + 1
    return False


@jit
def _before_suffix(text: Text, start: int, stop: int, host: int, host_stop: int) -> int:
    """A short last part goes if a bar sets it off, or if it names the site."""
    first = search(text, start, stop, _SEPARATORS)
    at, spaces = stop - 1, 0
    while at >= first and spaces <= _SUFFIX_WORDS:
        if text.data[at] == SPACE:
            suffix = after(text, at, stop, _SEPARATORS)
            if suffix != NO_MATCH:
                goes = text.data[at + 1] == _BAR or _names_site(text, suffix, stop, host, host_stop)
                return at if goes and forward(text, start, stop, _SHORTEST_TITLE) <= at else stop
            spaces += 1
        at -= 1
    return stop


@jit
def _after_note(text: Text, at: int, stop: int) -> int:
    """Of "x-post", "crossposted from /r/boats", "from r/boats", "r/boats" and the like."""
    end = after_word(text, after(text, at, stop, _CROSS), stop, _POST)
    if end == NO_MATCH:
        name = after(text, max(at, after(text, at, stop, _FROM)), stop, _FORUM)
        end = name if name == NO_MATCH else past(text, name, stop, WORD)
        return end if end > name else NO_MATCH
    name = after_word(text, past(text, end, stop, BLANK), stop, _WHENCE)
    if name == NO_MATCH:
        return end
    while name < stop and (text.data[name] == _COLON or is_a(text, name, BLANK)):
        name += 1
    return past(text, max(name, after(text, name, stop, _FORUM)), stop, WORD)


@jit
def clean_title(text: Text, start: int, stop: int, host: int, host_stop: int, spare: int) -> tuple[int, int]:
    """The span of the title without tags, notes of crossposting and the site's name.

    If need be it is written out from `spare` on.
    """
    shorter = _before_suffix(text, start, stop, host, host_stop)
    stop = stop if shorter == stop else _before_suffix(text, start, shorter, host, host_stop)
    noted = search(text, start, stop, _SIGNS_OF_A_NOTE) < stop
    if not noted and find(text, start, stop, _OPEN, _OPEN) == stop:
        return start, stop
    data, at, out, tag = text.data, start, spare, NO_MATCH
    while at < stop:
        byte, end = data[at], NO_MATCH
        if noted and (
            byte == _SLASH
            or (byte | CASE in (_C, _F, _R, _X) and (at == start or not is_a(text, at - 1, WORD)))
        ):
            end = _after_note(text, at, stop)
        data[out] = byte if end == NO_MATCH else SPACE
        if byte == _OPEN:
            tag = out
        elif byte == _CLOSE:
            if tag != NO_MATCH and forward(text, tag + 1, out, _LONGEST_TAG) == out:
                out = tag
                data[out] = SPACE
            tag = NO_MATCH
        out += 1
        at = max(at + 1, end)
    return spare, out


@jit
def clean_text(text: Text, at: int, stop: int) -> None:
    """Write spaces over Reddit's stock phrases in a post's own text."""
    end = after(text, past(text, at, stop, BLANK), stop, _GONE)
    end = stop if end == NO_MATCH else find(text, end, stop, _CLOSE, _CLOSE)
    end = end + 1 if end < stop else at
    while at < stop:
        while at < end:
            text.data[at] = SPACE
            at += 1
        at = search(text, at, stop, _STOCK)
        end = after(text, at, stop, _STOCK)
