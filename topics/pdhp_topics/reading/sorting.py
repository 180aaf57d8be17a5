"""Any number of posts in time order, in bounded memory."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec

from pdhp.records import Post, time_order
from pdhp_topics.reading.blocks import Blocks

MEMORY_BYTES = 128 * 2**20
_BLOCKS_PER_RUN = 512  # A merge holds about one block of each run: 128 MB for a thousand runs.
_POST_BYTES = 450  # Python's objects for a post and its sort key, without their text
_WORD_BYTES = 60

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[Post]).decode


class SortedPosts:
    """An external merge sort, which is stable and can be read more than once.

    A dump is nearly in order. A batch that overlaps only the one before it is packed as a block at once,
    while it is in the processor's cache. Others gather into a run, which is sorted and cut into blocks.
    """

    def __init__(self, memory: int = MEMORY_BYTES) -> None:
        self._blocks = Blocks(memory // 2)
        self._firsts: list[tuple[tuple[float, int, str], int]] = []  # each block's first key, and its number
        self._run: list[Post] = []
        self._room = self._run_bytes = memory // 2
        self._count = 0
        self._latest = self._latest_before = -math.inf  # in the blocks, and in those before the last

    def __len__(self) -> int:
        return self._count

    def add(self, posts: Iterable[Post]) -> None:
        if not (posts := sorted(posts, key=time_order)):
            return
        self._count += len(posts)
        if not self._run and posts[0].created_utc > self._latest_before:
            self._pack(posts)
            return
        self._run += posts
        self._room -= _size(posts)
        if self._room <= 0:
            self._pack_run()

    def __iter__(self) -> Iterator[Post]:
        self._pack_run()
        self._blocks.wait()
        return chain.from_iterable(self._merged(sorted(self._firsts)))

    def close(self) -> None:
        self._blocks.close()

    def _pack(self, posts: list[Post]) -> None:
        self._firsts.append((time_order(posts[0]), self._blocks.count))
        self._blocks.append(_encode(posts))
        self._latest_before, self._latest = self._latest, max(self._latest, posts[-1].created_utc)

    def _pack_run(self) -> None:
        posts, self._run, self._room = self._run, [], self._run_bytes
        posts.sort(key=time_order)
        step = len(posts) // _BLOCKS_PER_RUN + 1
        for start in range(0, len(posts), step):
            self._pack(posts[start : start + step])

    def _merged(self, firsts: list[tuple[tuple[float, int, str], int]]) -> Iterator[list[Post]]:
        """Open blocks in the order of their first posts, and give out what comes before the next one's."""
        opened: dict[int, list[Post]] = {}
        done = 0
        while done < len(firsts):
            # The more are open, the more a look at each has to be worth.
            start, done = done, done + 1 + len(opened) // 4
            for _, number in firsts[start:done]:
                opened[number] = _decode(self._blocks[number])
            pieces = []
            for number, posts in sorted(opened.items()):
                cut = len(posts)
                if done < len(firsts):
                    key, following = firsts[done]
                    cut = (bisect_right if number < following else bisect_left)(posts, key, key=time_order)
                pieces.append(posts[:cut])
                del posts[:cut]
                if not posts:
                    del opened[number]
            yield pieces[0] if len(pieces) == 1 else sorted(chain.from_iterable(pieces), key=time_order)


def _size(posts: list[Post]) -> int:
    # One emoji makes Python keep a whole string at four bytes a character.
    texts = [text for post in posts for text in (post.title, post.selftext) if text and not text.isascii()]
    words = sum([len(post.words) for post in posts if post.words])
    return _POST_BYTES * len(posts) + len(_encode(posts)) + 3 * sum(map(len, texts)) + _WORD_BYTES * words
