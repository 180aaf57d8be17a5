"""The documents of a round. Arriving posts are read in a thread, while the sampler works on earlier ones."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, repeat

from pdhp.pipeline.documents import documents_and_causes
from pdhp.pipeline.parts import Part
from pdhp.pipeline.streams import Streams
from pdhp.records import Post
from pdhp.text.documents import Document, Documents

# Posts to one task of the thread. Fewer than half as many are not worth starting it.
_TASK = 1024
[_NO_WORDS] = Documents.of([Document([])]).rows


class RoundReader:
    """What it has read is no part of the state: a post gives the same document whenever it is read."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._rows: dict[int, bytes] = {}  # by arrival number
        self._tasks: deque[tuple[int, Future[None]]] = deque()  # each with its first number
        self.causes: dict[int, str] = {}
        """By arrival number, why posts could not be split into words."""

    def expect(self, first: int, posts: Sequence[Post]) -> None:
        """Start on posts that are about to get the arrival numbers from `first` on."""
        # A sentence model takes all cores, and is too slow to be spent on duplicates.
        if 2 * len(posts) < _TASK or self._streams.settings.embeddings:
            return
        # A new thread each time: a lasting one would have to be closed, and would not survive a fork.
        thread = ThreadPoolExecutor(1, "words")
        for start in range(0, len(posts), _TASK):
            part = posts[start : start + _TASK]
            numbers = range(first + start, first + start + len(part))
            self._tasks.append((numbers.start, thread.submit(self._read, numbers, part)))
        thread.shutdown(wait=False)

    def read(self, parts: list[Part], repeats: Callable[[], set[int]], ready: dict[int, bytes]) -> None:
        """Give them their rows and lengths. A post whose key is among the `repeats` need not be read.

        `ready` has rows by arrival number, and gives up those used.
        """
        numbers, rows = list(chain.from_iterable([part.numbers for part in parts])), self._rows
        last = max(numbers, default=-1)
        while self._tasks and self._tasks[0][0] <= last:
            self._tasks.popleft()[1].result()
        for number in ready.keys() & numbers if ready else ():
            rows[number] = ready.pop(number)
            self.causes.pop(number, None)
        if not all(map(rows.__contains__, numbers)):
            known = repeats()
            every = chain.from_iterable([zip(p.numbers, p.posts, p.keys, strict=True) for p in parts])
            unread = {number: post for number, post, key in every if number not in rows and key not in known}
            self._read(list(unread), list(unread.values()))
        documents = Documents(list(map(rows.pop, numbers, repeat(_NO_WORDS))))
        lengths, stop = documents.lengths.tolist(), 0
        for part in parts:
            start, stop = stop, stop + len(part.numbers)
            part.rows, part.lengths = documents.rows[start:stop], lengths[start:stop]

    def _read(self, numbers: Sequence[int], posts: Sequence[Post]) -> None:
        for settings, places in self._streams.by_language(posts):
            own = [numbers[place] for place in places]
            documents, causes = documents_and_causes([posts[place] for place in places], settings)
            self._rows.update(zip(own, documents.rows, strict=True))
            self.causes.update({own[place]: cause for place, cause in causes.items()})
