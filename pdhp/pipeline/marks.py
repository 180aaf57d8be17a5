"""A hash of each id on a compressed page. Four bytes a post say which pages a request to forget must open."""

from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

BYTES = 4


def of(ids: Iterable[str]) -> bytes:
    return np.fromiter(map(crc32, map(str.encode, ids)), "<u4").tobytes()


@lru_cache(1)  # Every stream is asked for the same ids.
def _sought(ids: frozenset[str]) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
    marks, halves = of(ids), np.zeros(1 << 16, bool)
    halves[np.frombuffer(marks, "<u2")[::2]] = True
    return np.unique(np.frombuffer(marks, "<u4")), halves


def places(marks: bytes | bytearray, ids: frozenset[str]) -> NDArray[np.intp]:
    """Where these posts may be.

    >>> places(of(["a", "b", "c", "b"]), frozenset(["b", "d"])).tolist()
    [1, 3]
    """
    sought, halves = _sought(ids)
    # A table by half of each mark leaves few for the search.
    likely = halves[np.frombuffer(marks, "<u2")[::2]].nonzero()[0]
    found = np.frombuffer(marks, "<u4")[likely]
    there: NDArray[np.intp] = likely[sought.take(sought.searchsorted(found), mode="clip") == found]
    return there
