"""The ids that a stream has seen, as 64-bit hashes: a dense one has millions."""

from collections.abc import Iterable
from itertools import chain, repeat

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Keys = NDArray[np.uint64]

# The latest keys are sorted in with the others once they are so many, and at least this share of them.
FEW, _SHARE = 1000, 1 / 32


def keys_of(stream: str, ids: Iterable[str]) -> list[int]:
    return list(map(xxh3_64_intdigest, map(str.encode, ids), repeat(xxh3_64_intdigest(stream.encode()))))


def as_array(keys: Iterable[int]) -> Keys:
    return np.fromiter(keys, np.uint64)


def found_in(ordered: Keys, keys: Keys) -> list[int]:
    """Those of these keys that a sorted array has."""
    if not len(ordered):
        return []
    found: list[int] = keys[ordered.take(ordered.searchsorted(keys), mode="clip") == keys].tolist()
    return found


class _Sorted(msgspec.Struct, array_like=True):
    keys: Keys
    times: NDArray[np.float64]


class Seen(msgspec.Struct, array_like=True):
    """Keys, each with a time. One that is added again stays until its last time is forgotten."""

    latest: dict[int, float] = {}
    earlier: _Sorted | None = None

    def __len__(self) -> int:
        return len(self.latest) + (len(self.earlier.keys) if self.earlier else 0)

    def among(self, keys: list[int]) -> set[int]:
        found = set(filter(self.latest.__contains__, keys))
        if self.earlier:
            found.update(found_in(self.earlier.keys, np.sort(as_array(keys))))
        return found

    def add(self, keys: list[int], time: float) -> None:
        latest, old = self.latest, self.earlier
        if len(latest) + len(keys) < max(FEW, _SHARE * len(old.keys) if old else 0):
            latest.update(zip(keys, repeat(time)))
            return
        new, times = as_array(chain(latest, keys)), np.full(len(latest) + len(keys), time, np.float64)
        times[: len(latest)] = list(latest.values())
        order = new.argsort()
        new, times = new[order], times[order]
        if old:
            places = old.keys.searchsorted(new)
            new, times = np.insert(old.keys, places, new), np.insert(old.times, places, times)
        self.latest, self.earlier = {}, _Sorted(new, times)

    def forget(self, before: float) -> tuple[list[int], float]:
        """Returns the keys that it lets go, and the last of their times."""
        gone = [key for key, time in self.latest.items() if time < before]
        last = max(map(self.latest.pop, gone), default=-np.inf)
        if (old := self.earlier) and (due := old.times < before).any():
            gone += old.keys[due].tolist()
            last = max(last, float(old.times[due].max()))
            self.earlier = None if due.all() else _Sorted(old.keys[~due], old.times[~due])
        return gone, last
