"""A hash table that gives strings numbers. It compares all their cells, so it never takes one for another."""

import secrets
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pdhp.core.prefetch import prefetch
from pdhp.text.cells import Cells, is_last
from pdhp.text.compiling import entry, inlined, jit
from pdhp.text.instructions import folded

# What a table keeps count of: the numbers given out, the cells used, the lowest number that may be free and
# the strings held. Keys begin with SECRET, so that nobody can write strings that crowd one place.
SIZE, USED, NEXT, HELD, _SECRET = range(5)
FREE = 0  # the one cell of a number that has no string. An empty string's has padding.

_COUNTS = np.array([0, 0, 0, 0, secrets.randbits(63)])
_MIX = 0x5851F42D4C957F2D
_FULLEST = 0.75


class StringTable(NamedTuple):
    counts: NDArray[np.int64]
    slots: NDArray[np.uint32]  # 0, or one more than a number, under as many bits of its key as fit
    starts: NDArray[np.uint32]  # by number: the place of its first cell
    cells: Cells


def _slots(numbers: int) -> int:
    return 1 << int(numbers / _FULLEST).bit_length()


def empty(numbers: int, cells: int) -> StringTable:
    slots = np.zeros(_slots(numbers), np.uint32)
    return StringTable(_COUNTS.copy(), slots, np.zeros(numbers, np.uint32), np.zeros(cells, np.int64))


def holding(cells: Cells) -> StringTable:
    """It takes over these cells, and numbers their strings in order."""
    numbers = np.count_nonzero(cells.view(np.uint8)[7::8] == 0)
    table = empty(int(numbers), 0)._replace(cells=cells)
    table.counts[USED] = len(cells)
    _index(table, True)
    return table


def with_room(table: StringTable, numbers: int, cells: int) -> StringTable:
    """For so many in all. It grows in place where it can, so a large array is never held twice."""
    if cells > len(table.cells):
        table.cells.resize(cells + cells // 8, refcheck=False)
    if numbers > len(table.starts):
        table.starts.resize(numbers + numbers // 8, refcheck=False)
        if (slots := _slots(len(table.starts))) > len(table.slots):
            table = StringTable(table.counts, np.zeros(slots, np.uint32), table.starts, table.cells)
            _index(table, False)
    return table


@inlined
def key_of(table: StringTable, cells: Cells, at: int) -> tuple[int, int]:
    """Of the string that starts here, and where it ends."""
    key = secret = table.counts[_SECRET]
    while True:
        key = folded(key ^ cells[at], secret ^ _MIX)
        at += 1
        if is_last(cells[at - 1]):
            return folded(key, _MIX), at


@inlined
def expect(table: StringTable, key: int) -> None:
    """Start to load the slot that `find` will look at first."""
    prefetch(table.slots, key & len(table.slots) - 1)


@inlined
def likely(table: StringTable, key: int) -> int:
    """The number in that slot, or -1."""
    mask = len(table.slots) - 1
    return int(table.slots[key & mask] & mask) - 1


@inlined
def _tag(table: StringTable, key: int) -> int:
    return key >> 32 & 0xFFFFFFFF & -len(table.slots)


@inlined
def find(table: StringTable, cells: Cells, at: int, key: int) -> int:
    """A string's number. If it has none, the complement of the slot for `add`, which is negative."""
    mask, tag = len(table.slots) - 1, _tag(table, key)
    slot = key & mask
    while table.slots[slot]:
        number = (table.slots[slot] ^ tag) - 1
        if number < mask:
            ours, theirs = at, table.starts[number] & 0xFFFFFFFF
            while cells[ours] == table.cells[theirs]:
                if is_last(cells[ours]):
                    return int(number)
                ours, theirs = ours + 1, theirs + 1
        slot = slot + 1 & mask
    return ~slot


@inlined
def next_number(table: StringTable) -> int:
    """The lowest that is free."""
    counts = table.counts
    while counts[NEXT] < counts[SIZE] and table.cells[table.starts[counts[NEXT]]] != FREE:
        counts[NEXT] += 1
    return int(counts[NEXT])


@jit
def add(table: StringTable, cells: Cells, at: int, key: int, missing: int) -> int:
    """Number a string for which `find` has just said `missing`. There must be room."""
    counts, number = table.counts, next_number(table)
    table.slots[~missing] = _tag(table, key) | number + 1
    table.starts[number] = used = counts[USED]
    while True:
        table.cells[used] = cells[at]
        used, at = used + 1, at + 1
        if is_last(cells[at - 1]):
            break
    counts[USED], counts[NEXT], counts[SIZE] = used, number + 1, max(counts[SIZE], number + 1)
    counts[HELD] += 1
    return number


@entry
def _index(table: StringTable, anew: bool) -> None:
    """Fill empty slots. If `anew`, the cells are in order of number, and all else is worked out from them."""
    counts, mask, at = table.counts, len(table.slots) - 1, 0
    while anew and at < counts[USED]:
        table.starts[counts[SIZE]] = at
        counts[HELD] += table.cells[at] != FREE
        counts[SIZE] += 1
        while not is_last(table.cells[at]):
            at += 1
        at += 1
    for number in range(counts[SIZE]):
        at = table.starts[number] & 0xFFFFFFFF
        if table.cells[at] != FREE:
            key = key_of(table, table.cells, at)[0]
            slot = key & mask
            while table.slots[slot]:
                slot = slot + 1 & mask
            table.slots[slot] = _tag(table, key) | number + 1
