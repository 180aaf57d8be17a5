"""The quotes of posts that opened a cluster, by the model's numbers for them.

Most such posts stay alone, and end in the order in which they came. So they need no index, and are read
once, from the front.
"""

from collections.abc import Iterable
from itertools import compress as chosen
from itertools import count

import msgspec

from pdhp.pipeline import marks
from pdhp.pipeline.packing import Blobs, compress, decompress
from pdhp.records import RecentPost

# Posts to a page. More would hardly compress better, and the whole page is read when one post is joined.
PAGE = 128


class _OnlyId(msgspec.Struct, gc=False):
    id: str


_encode = msgspec.msgpack.Encoder().encode
_quote = msgspec.msgpack.Decoder(RecentPost | None).decode
_named = msgspec.msgpack.Decoder(_OnlyId | None).decode
_rows = msgspec.msgpack.Decoder(list[bytes]).decode
_BLANK = _encode(None)


def _ids(rows: list[bytes]) -> list[str]:
    return [post.id if post else "" for post in map(_named, rows)]


def _places(rows: list[bytes], ids: frozenset[str]) -> list[int]:
    return list(chosen(count(), map(ids.__contains__, _ids(rows))))


class Log(msgspec.Struct, array_like=True):
    """A row for each post from number `first` on: those of `front`, then of `pages`, then of `back`."""

    first: int = 0
    front: list[bytes] = []  # what is left of the page that was opened last
    pages: Blobs = msgspec.field(default_factory=Blobs)
    back: list[bytes] = []
    marks: bytearray = bytearray()  # of the rows in `pages`

    @property
    def loose(self) -> int:
        """The posts that would fill pages."""
        return len(self.back) // PAGE * PAGE

    def add(self, number: int, quotes: list[RecentPost | None]) -> None:
        """The posts from this number on. Any that it missed, as it does all of format 1, have no quote."""
        held = len(self.front) + PAGE * len(self.pages) + len(self.back)
        if not held:
            self.first = number
        self.back += [_BLANK] * (number - self.first - held)
        self.back += map(_encode, quotes)

    def take_before(self, number: int) -> Iterable[tuple[int, RecentPost | None]]:
        """Remove the posts below this number. They are decoded only if they are asked for."""
        if (wanted := number - self.first) <= 0:
            return ()
        while len(self.front) < wanted and self.pages:
            self.front += _rows(decompress(self.pages.pop(0)))
            del self.marks[: marks.BYTES * PAGE]
        rows = self.front[:wanted] + self.back[: (beyond := max(wanted - len(self.front), 0))]
        del self.front[:wanted], self.back[:beyond]
        first, self.first = self.first, number
        return zip(count(first), map(_quote, rows))

    def get(self, number: int) -> RecentPost | None:
        if (place := number - self.first) < 0:
            return None
        if place < len(self.front):
            return _quote(self.front[place])
        page, row = divmod(place := place - len(self.front), PAGE)
        if page < len(self.pages):
            return _quote(_rows(decompress(self.pages[page]))[row])
        place -= PAGE * len(self.pages)
        return _quote(self.back[place]) if place < len(self.back) else None

    def find(self, ids: frozenset[str]) -> dict[str, RecentPost]:
        found: dict[str, RecentPost] = {}
        for rows in self.front, self.back, *self._pages_with(ids).values():
            found |= {quote.id: quote for place in _places(rows, ids) if (quote := _quote(rows[place]))}
        return found

    def all_marks(self) -> bytes:
        return marks.of(_ids(self.front + self.back)) + self.marks

    def erase(self, ids: frozenset[str]) -> None:
        opened = self._pages_with(ids)
        for rows in self.front, self.back, *opened.values():
            for place in _places(rows, ids):
                rows[place] = _BLANK
        for page, rows in opened.items():
            self.pages[page] = compress(_encode(rows))

    def shelve(self) -> None:
        """Compress about the older half of `back`."""
        stop = (len(self.back) // PAGE + 1) // 2 * PAGE
        self.pages += [compress(_encode(self.back[start : start + PAGE])) for start in range(0, stop, PAGE)]
        self.marks += marks.of(_ids(self.back[:stop]))
        del self.back[:stop]

    def _pages_with(self, ids: frozenset[str]) -> dict[int, list[bytes]]:
        """The rows of each page that may have one of these posts."""
        if not self.pages:
            return {}
        pages = set((marks.places(self.marks, ids) // PAGE).tolist())
        return {page: _rows(decompress(self.pages[page])) for page in pages}
