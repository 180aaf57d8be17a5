"""Where the quotes of stories that have gone quiet are kept, compressed."""

from collections.abc import Collection, Iterable
from typing import Any

import msgspec
import numpy as np

from pdhp.pipeline import marks
from pdhp.pipeline.packing import compress, decompress
from pdhp.pipeline.sources import Earlier
from pdhp.records import RecentPost

# Clusters to a page. More compress better, but the whole page is rewritten when one of them is taken.
PAGE = 32


class Quotes(msgspec.Struct, array_like=True, gc=False):
    """The posts that a cluster's next event may quote. Events share `recent`, so it is never changed."""

    headline: RecentPost | None
    recent: list[RecentPost]
    given: dict[str, list[str]] | None = None  # by id, the ready-made words of those that have any
    earlier: Earlier | None = None  # once there have been more posts than `recent` holds

    def ids(self) -> list[str]:
        first = self.earlier.first if self.earlier else None
        return [post.id for post in (self.headline, first, *self.recent) if post]

    def giving(self, *sources: dict[str, list[str]] | None) -> "Quotes":
        """Take the ready-made words of its own posts, and of no other."""
        if any(sources):
            ids = self.ids()
            self.given = {name: words for s in sources if s for name, words in s.items() if name in ids}
        return self

    def without(self, ids: Collection[str]) -> "Quotes":
        headline = None if self.headline is None or self.headline.id in ids else self.headline
        recent, earlier = [post for post in self.recent if post.id not in ids], self.earlier
        if earlier and earlier.first and earlier.first.id in ids:
            earlier = msgspec.structs.replace(earlier, first=None)
        return Quotes(headline, recent, None, earlier).giving(self.given)


_Row = tuple[str, int | float, str, str | None, str | None]
_Page = dict[str, msgspec.Raw]


class _Packed(msgspec.Struct, array_like=True, gc=False, omit_defaults=True):
    head: _Row | int | None
    rows: list[_Row]
    given: dict[str, list[str]] | None = None
    earlier: Earlier | None = None


_encode = msgspec.msgpack.Encoder().encode
_decode_page = msgspec.msgpack.Decoder(_Page).decode
_decode_rows = msgspec.msgpack.Decoder(_Packed).decode


def _packed(quotes: Quotes) -> msgspec.Raw:
    """Without names of fields, and with the headline as a place among the recent posts if it has one."""
    headline, recent, row = quotes.headline, quotes.recent, msgspec.structs.astuple
    head: Any = recent.index(headline) if headline in recent else headline and row(headline)
    return msgspec.Raw(_encode(_Packed(head, list(map(row, recent)), quotes.given, quotes.earlier)))


def _unpacked(raw: msgspec.Raw) -> Quotes:
    head, rows, given, earlier = msgspec.structs.astuple(_decode_rows(raw))
    recent = [RecentPost(*row) for row in rows]
    headline = recent[head] if isinstance(head, int) else RecentPost(*head) if head else None
    return Quotes(headline, recent, given, earlier)


class Shelf(msgspec.Struct):
    """Clusters that went quiet together share a page, and mostly end together too."""

    pages: dict[int, bytes] = {}
    places: dict[str, int] = {}  # the page of each cluster
    added: int = 0
    opened: dict[int, _Page] = {}  # empty after `close`
    marks: dict[int, bytes] = {}  # of the posts that each page was given

    def __post_init__(self) -> None:
        """Format 1 had no marks, and listed the posts in `places`."""
        if self.pages and not self.marks:
            self.places = {}
            for number, page in self.pages.items():
                self._index(
                    number, {name: _unpacked(raw) for name, raw in _decode_page(decompress(page)).items()}
                )

    def put(self, clusters: list[tuple[str, Quotes]]) -> None:
        for start in range(0, len(clusters), PAGE):
            self.added = number = self.added + 1
            self._index(number, page := dict(clusters[start : start + PAGE]))
            self._write(number, {cluster: _packed(quotes) for cluster, quotes in page.items()})

    def take(self, cluster: str) -> Quotes | None:
        """Remove a cluster. Its text stays on its page until `close`."""
        number = self.places.pop(cluster, None)
        return None if number is None else _unpacked(self._open(number).pop(cluster))

    def peek(self, clusters: Iterable[str]) -> dict[str, Quotes]:
        """Those of these clusters that it has, which stay where they are."""
        numbers = {cluster: self.places[cluster] for cluster in clusters if cluster in self.places}
        pages = {number: _decode_page(decompress(self.pages[number])) for number in set(numbers.values())}
        return {name: _unpacked(pages[n][name]) for name, n in numbers.items()}

    def take_quoting(self, posts: frozenset[str]) -> dict[str, Quotes]:
        """Remove the clusters that quote any of these posts."""
        if not len(found := marks.places(b"".join(self.marks.values()), posts)):
            return {}
        ends = np.cumsum(list(map(len, self.marks.values()))) // marks.BYTES
        numbers = np.unique(np.array(list(self.marks))[ends.searchsorted(found, "right")]).tolist()
        clusters = [
            cluster
            for number in numbers
            for cluster, raw in self._open(number).items()
            if not posts.isdisjoint(_unpacked(raw).ids())
        ]
        return {cluster: quotes for cluster in clusters if (quotes := self.take(cluster))}

    def close(self) -> None:
        while self.opened:
            self._write(*self.opened.popitem())

    def _index(self, number: int, clusters: dict[str, Quotes]) -> None:
        self.places |= dict.fromkeys(clusters, number)
        self.marks[number] = marks.of([post for quotes in clusters.values() for post in quotes.ids()])

    def _open(self, number: int) -> _Page:
        if number not in self.opened:
            self.opened[number] = _decode_page(decompress(self.pages.pop(number)))
        return self.opened[number]

    def _write(self, number: int, page: _Page) -> None:
        if page:
            self.pages[number] = compress(_encode(page))
        else:
            del self.marks[number]
