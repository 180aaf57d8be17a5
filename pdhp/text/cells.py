"""Strings as compiled code holds them, and the way there and back.

A string is its UTF-8 in cells of eight bytes, padded so that a NUL after it is the top byte of its last cell.
A SPELT in it ends a cell likewise, so a token's stem and its spelling are whole cells each.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pdhp.text.characters import Bytes
from pdhp.text.compiling import entry, inlined, jit
from pdhp.text.words import SPELT

Cells = NDArray[np.int64]

TOP = 56  # the first bit of a cell's top byte
BELOW_TOP = (1 << TOP) - 1
SPELT_BYTE = ord(SPELT)
# Neither is ever in UTF-8. The second stands for a NUL inside a string.
_PAD, _NUL = b"\xff", b"\xfe"
_NUL_BYTE = ord(_NUL)

# A group of strings is the place of its first cell, and their number.
START, COUNT = range(2)

# By the first byte of a MessagePack item: its kind, how many more bytes give its length, or else that length.
TEXT, _LIST = 1, 2
_TAGS = np.zeros((256, 3), np.int8)
_TAGS[0xA0:0xC0] = [(TEXT, 0, length) for length in range(32)]
_TAGS[0x90:0xA0] = [(_LIST, 0, length) for length in range(16)]
_TAGS[0xC4:0xC7] = _TAGS[0xD9:0xDC] = [(TEXT, 1, 0), (TEXT, 2, 0), (TEXT, 4, 0)]
_TAGS[0xDC:0xDE] = [(_LIST, 2, 0), (_LIST, 4, 0)]
_TAGS[0xC0] = TEXT | _LIST, 0, 0  # None is an empty one of either.

_encode = msgspec.msgpack.Encoder().encode


def _as_bytes(item: Any) -> Any:
    if isinstance(item, str):
        return item.encode("utf-8", "surrogatepass")
    return None if item is None else list(map(_as_bytes, item))


def serialised(lists: Sequence[Sequence[str | None] | None]) -> bytes:
    """As MessagePack, which is the quickest way to the UTF-8 and the lengths of many strings."""
    try:
        return _encode(lists)
    except (TypeError, UnicodeEncodeError):  # a subclass of str, or half a surrogate pair
        return _encode(_as_bytes(lists))


@jit
def item(data: Bytes, at: int, kind: int) -> tuple[int, int]:
    """The length of what is serialised here, and where its content starts."""
    tag = data[at]
    if not _TAGS[tag, 0] & kind:
        raise TypeError("a text must be a str")
    length, start = _TAGS[tag, 2] & 0xFF, at + 1 + _TAGS[tag, 1]
    for place in range(at + 1, start):
        length = length << 8 | data[place]
    return int(length), int(start)


@jit
def listed(data: Bytes, at: int) -> tuple[int, int]:
    return item(data, at, _LIST)


@inlined
def is_last(cell: int) -> bool:
    return cell >> TOP == 0


@inlined
def padded(cell: int, length: int) -> int:
    """The last cell of a string, of whose bytes it has up to seven."""
    return (cell | -1 << 8 * length) & BELOW_TOP


@entry
def _pack(data: Bytes, cells: Cells, n: int, groups: Cells) -> int:
    count, at = listed(data, 0)
    for group in range(count):
        groups[group, START] = n
        groups[group, COUNT], at = listed(data, at)
        for _ in range(groups[group, COUNT]):
            length, start = item(data, at, TEXT)
            at, cell, filled = start + length, 0, 0
            for place in range(start, at):
                byte = data[place] if data[place] else _NUL_BYTE
                cell = padded(cell, filled) | byte << TOP if byte == SPELT_BYTE else cell | byte << 8 * filled
                filled += 1
                if filled == 8 or byte == SPELT_BYTE:
                    cells[n], cell, filled = cell, 0, 0
                    n += 1
            cells[n] = padded(cell, filled)
            n += 1
    return n


def pack_into(
    lists: Sequence[Sequence[str] | None], cells: Cells, n: int, groups: Cells
) -> tuple[Cells, int]:
    """Write each list as a group, from `cells[n]` on. Returns `cells` or a larger copy, and their end."""
    data = serialised(lists)
    if n + len(data) > len(cells):
        cells, before = np.empty(2 * n + len(data), np.int64), cells
        cells[:n] = before[:n]
    return cells, _pack(np.frombuffer(data, np.uint8), cells, n, groups)


def pack(lists: Sequence[Sequence[str]]) -> list[bytes]:
    """The cells of each list's strings."""
    groups = np.empty((len(lists) + 1, 2), np.int64)
    cells, groups[-1, START] = pack_into(lists, np.empty(0, np.int64), 0, groups)
    return cut(cells, groups[:, START])


def cut(cells: Cells, ends: Cells) -> list[bytes]:
    data = cells[: ends[-1]].tobytes()
    return [data[start:stop] for start, stop in pairwise((8 * ends).tolist())]


def strings(cells: bytes) -> list[str]:
    """
    >>> strings(*pack([["comet", "", "a\\0b", "собор"]]))
    ['comet', '', 'a\\x00b', 'собор']
    """
    data = cells.translate(None, _PAD)
    if _NUL in data:
        found = [each.replace(_NUL, b"\0").decode("utf-8", "surrogatepass") for each in data.split(b"\0")]
    else:
        found = data.decode("utf-8", "surrogatepass").split("\0")
    found.pop()
    return found
