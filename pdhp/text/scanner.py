"""Takes a batch through the compiled passes, and keeps their cache and their arrays."""

import threading
from collections.abc import Sequence

import numpy as np

from pdhp.text import links, scanning, table
from pdhp.text.cells import Cells, cut, pack_into, serialised, strings
from pdhp.text.characters import SLACK, TABLE, Text
from pdhp.text.documents import HEADER, WORDS
from pdhp.text.scanning import PARTS, SPANS, RunCache, Scan
from pdhp.text.table import SIZE, USED
from pdhp.text.words import Tokeniser

Column = Sequence[str | None] | None
Words = Sequence[Sequence[str] | None] | None

MOST_POSTS = 2048
# The cache starts afresh once it has this many runs, or this many cells for each.
_RUNS, _CELLS_PER_RUN = 300_000, 2
# Arrays for a batch of more bytes than this are not kept for the next.
_KEPT_BYTES = 1 << 21


def _batch(size: int) -> Scan:
    """For texts of so many bytes. What is never written to takes no memory."""
    room = size + PARTS * MOST_POSTS
    return Scan(
        Text(np.empty(2 * (size + SLACK), np.uint8), TABLE),
        np.empty((MOST_POSTS, SPANS, 2), np.int64),
        np.empty((MOST_POSTS, HEADER), np.int64),
        np.empty(room, np.int32),
        np.empty((MOST_POSTS, PARTS), np.int64),
        *[np.empty(room, np.int64) for _ in range(3)],
    )


class Scanner:
    """Threads take turns."""

    def __init__(self, tokeniser: Tokeniser) -> None:
        self._tokeniser = tokeniser
        self._lock = threading.Lock()
        self._kept = _batch(_KEPT_BYTES)
        self._out, self._ends = np.empty(_KEPT_BYTES // 8, np.int64), np.empty(MOST_POSTS + 1, np.int64)
        self.clear()

    def clear(self, least: int = 0) -> None:
        runs = max(_RUNS, least)
        groups = np.zeros((runs + MOST_POSTS, 2), np.int64)
        cells = _CELLS_PER_RUN * runs
        self._cache = RunCache(table.empty(runs, cells), groups, np.empty(cells, np.int64))
        self._tokens = 0  # the cells used

    def scan(self, columns: list[Column], words: Words, parents: Cells, cleans: bool) -> list[bytes]:
        """The rows of up to MOST_POSTS documents. `columns` are titles, links, selftexts and subreddits."""
        titles, urls, selftexts, forums = columns
        posts, rows = len(titles or ()), list[bytes]()
        with self._lock:
            batch, spare = self._load(columns)
            if not scanning.read_sources(batch, posts, spare, parents):
                urls = urls and [url and links.with_small_host(url) for url in urls]
                forums = forums and [name and name.lower() for name in forums]
                batch, spare = self._load([titles, urls, selftexts, forums])
                scanning.read_sources(batch, posts, spare, parents)
            if words:
                batch.headers[:posts, WORDS] = [given is not None for given in words]
            try:
                while True:
                    added = self._rows(batch, len(rows), posts, spare, words, cleans)
                    rows += added
                    if len(rows) == posts:
                        break
                    self.clear(0 if added else spare + PARTS)
            except BaseException:
                self.clear()  # It has runs whose tokens never came.
                raise
            if len(self._cache.runs.starts) > _RUNS or self._tokens > 2 * _CELLS_PER_RUN * _RUNS:
                self.clear()
        return rows

    def _load(self, columns: list[Column]) -> tuple[Scan, int]:
        data = serialised(columns)
        batch = self._kept if len(data) <= _KEPT_BYTES else _batch(len(data))
        batch.text.data.data[: len(data)] = data
        return batch, len(data)

    def _rows(
        self, batch: Scan, first: int, posts: int, spare: int, words: Words, cleans: bool
    ) -> list[bytes]:
        """Of the posts from `first` on, as far as the cache has room."""
        runs = self._cache.runs
        learnt, used = runs.counts.item(SIZE), runs.counts.item(USED)
        stop = scanning.find_runs(batch, self._cache, first, posts, spare, cleans)
        if runs.counts.item(SIZE) > learnt:
            new = strings(runs.cells[used : runs.counts.item(USED)].tobytes())
            self._tokens = self._pack(self._tokeniser.split_all(new), learnt)
        if words:
            self._pack(words, len(runs.starts))
        out = self._out
        while (needed := scanning.write_rows(batch, self._cache, first, stop, out, self._ends)) > len(out):
            out = np.empty(needed, np.int64)
        return cut(out, self._ends[: stop - first + 1])

    def _pack(self, lists: Sequence[Sequence[str] | None], group: int) -> int:
        runs, groups, before = self._cache
        tokens, end = pack_into(lists, before, self._tokens, groups[group:])
        if tokens is not before:
            self._cache = RunCache(runs, groups, tokens)
        return end
