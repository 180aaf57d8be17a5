"""The ids of the posts that the sampler knows by number."""

from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np

# The latest ids stay objects, which are quick to look up. Earlier ones are packed, at a quarter of the size.
_AT_HAND = 1 << 15
_END = "\n"


class Names:
    """Every id from post `first` on, and the earlier ones that live clusters still refer to."""

    __slots__ = ("_due", "_ends", "_older", "_packed", "_recent", "first")

    def __init__(self, first: int = 0, recent: Iterable[str] = ()) -> None:
        self.first = first
        self._older: dict[int, str] = {}
        self._packed = bytearray()
        self._ends = array("q", [0])  # of the packed ids, counted from where the bytes began
        self._recent = list(recent)
        self._due = 2 * _AT_HAND

    def __len__(self) -> int:
        return len(self._ends) - 1 + len(self._recent)

    def add(self, ids: Sequence[str]) -> None:
        if len(self._recent) > self._due:
            self._pack()
        self._recent += ids

    def drop_last(self) -> None:
        self._recent.pop()

    def of(self, numbers: Iterable[int]) -> list[str]:
        start, recent, earlier = self.first + len(self._ends) - 1, self._recent, self._earlier
        return [recent[number - start] if number >= start else earlier(number) for number in numbers]

    def span(self, numbers: range) -> list[str]:
        """Of posts that were waiting at the last `add`, or came with it."""
        start = self.first + len(self._ends) - 1
        return self._recent[numbers.start - start : numbers.stop - start]

    def trim(self, first: int, kept: list[int]) -> None:
        """Forget the ids before post `first`, but for those `kept`."""
        self._older, ends = dict(zip(kept, self.of(kept), strict=True)), self._ends
        packed = min(first - self.first, len(ends) - 1)
        del self._packed[: ends[packed] - ends[0]], ends[:packed], self._recent[: first - self.first - packed]
        self.first = first

    def saved(self) -> dict[str, Any]:
        """For a model's header."""
        if len(self._recent) > _AT_HAND:
            self._pack()
        return {"packed_ids": self._packed.decode(), "ids": self._recent, "older": list(self._older.items())}

    @classmethod
    def loaded(cls, first: int, header: dict[str, Any]) -> Self:
        self = cls(first, header["ids"])
        self._older = dict(header["older"])
        if packed := header.get("packed_ids"):
            self._append(packed.encode())
        return self

    def _earlier(self, number: int) -> str:
        if number < self.first:
            return self._older[number]
        ends, place = self._ends, number - self.first
        return self._packed[ends[place] - ends[0] : ends[place + 1] - ends[0] - 1].decode()

    def _pack(self) -> None:
        """Ids that would not come back as they are, such as numbers, stay objects."""
        ids = self._recent[:-_AT_HAND]
        with suppress(TypeError, UnicodeError):
            if (text := _END.join([*ids, ""])).count(_END) == len(ids):
                self._append(text.encode())
                del self._recent[:-_AT_HAND]
        self._due = 2 * len(self._recent)

    def _append(self, packed: bytes) -> None:
        ends = np.flatnonzero(np.frombuffer(packed, np.uint8) == ord(_END)) + (self._ends[-1] + 1)
        self._ends.frombytes(ends.astype(np.int64).tobytes())
        self._packed += packed
