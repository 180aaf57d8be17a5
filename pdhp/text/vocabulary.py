"""An open vocabulary: tokens get numbers as they come and give them back once unused."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdhp.core.prefetch import prefetch
from pdhp.text import table
from pdhp.text.cells import BELOW_TOP, SPELT_BYTE, TOP, Cells, is_last, pack, strings
from pdhp.text.compiling import entry
from pdhp.text.table import FREE, HELD, SIZE, USED, StringTable

_EMPTY_STRING = BELOW_TOP
_AHEAD = 8
_USUAL_CELLS = 3


@entry
def _gather(known: StringTable, numbers: NDArray[np.int32], whole: bool, out: Cells) -> int:
    """Write as much as fits of these tokens, or of their spellings, and return the cells that all take."""
    n, size = 0, known.counts[SIZE]
    for i in range(len(numbers)):
        if i + 2 * _AHEAD < len(numbers):
            prefetch(known.starts, numbers[i + 2 * _AHEAD])
            if 0 <= numbers[i + _AHEAD] < size:
                prefetch(known.cells, known.starts[numbers[i + _AHEAD]])
        first, cut, cell = n, whole, -1
        at = known.starts[numbers[i]] & 0xFFFFFFFF if 0 <= numbers[i] < size else -1
        while not is_last(cell):
            cell = known.cells[at] if at >= 0 else FREE
            if n < len(out):
                out[n] = cell if whole or cell != FREE else _EMPTY_STRING
            n, at = n + 1, at + 1
            if not cut and cell >> TOP == SPELT_BYTE and known.cells[at] != _EMPTY_STRING:
                n, cut = first, True
    return n


class Vocabulary:
    """No result depends on which number a token has, but it keeps its number while it is in use.

    >>> vocabulary = Vocabulary.of(["comet", None, "fade\\x1ffades"])
    >>> len(vocabulary), vocabulary.spellings([2, 0, -1])
    (2, ['fades', 'comet', ''])
    """

    __slots__ = ("table",)

    def __init__(self, cells: Cells | None = None) -> None:
        """It takes over what `in_order` gave."""
        self.table = table.empty(0, 0) if cells is None else table.holding(cells)

    @classmethod
    def of(cls, tokens: Sequence[str | None]) -> Self:
        """`tokens` are by number, with None for one that is free."""
        packed = pack([() if token is None else (token,) for token in tokens])
        return cls(np.frombuffer(b"".join([cells or bytes(8) for cells in packed]), np.int64).copy())

    def in_order(self) -> Cells:
        """A copy of all tokens, by number."""
        return self._cells(np.arange(self.size, dtype=np.int32), True, self.table.counts.item(USED))

    def __len__(self) -> int:
        return int(self.table.counts.item(HELD))

    @property
    def size(self) -> int:
        """The numbers given out so far, free ones included."""
        return int(self.table.counts.item(SIZE))

    def _cells(self, numbers: NDArray[np.int32], whole: bool, room: int) -> Cells:
        while (needed := _gather(self.table, numbers, whole, out := np.empty(room, np.int64))) > room:
            room = needed
        out.resize(needed, refcheck=False)
        return out

    def spellings(self, numbers: ArrayLike) -> list[str]:
        """The words as they were written. A number that has none gives an empty one."""
        flat = np.asarray(numbers, np.int32).ravel()
        return strings(self._cells(flat, False, _USUAL_CELLS * len(flat)).tobytes())

    def release(self, numbers: NDArray[np.integer]) -> None:
        """Free these numbers, of which some may be free already."""
        cells, starts = self.table.cells, self.table.starts[numbers]
        if (cells[starts] != FREE).any():
            cells[starts] = FREE
            self.table = table.holding(self.in_order())
