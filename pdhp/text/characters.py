"""Text as an array of code points, and what compiled code asks of it. A span is a start and a stop."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from pdhp.core.caching import cached
from pdhp.core.linking import InnerCompiler

F = TypeVar("F", bound=Callable[..., Any])
Text = NDArray[np.uint32]
Phrases = NDArray[np.uint32]

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_FILES = ["characters", "boilerplate", "scanning", "documents", "words", "../core/traits"]
_SOURCES = zlib.crc32(b"".join((Path(__file__).parent / f"{name}.py").read_bytes() for name in _FILES))

SPACE, NO_MATCH = 32, -1
ALNUM, BLANK, DIGIT, WORD = 1, 2, 4, 8  # as the `re` module has them: WORD is ALNUM or an underscore
_KIND_BITS = 4
_PAST_LETTERS = 0x3FFFF


def jit(function: F) -> F:
    """Compile into the entry points that call it."""
    register_jitable(pipeline_class=InnerCompiler, **_OPTIONS)(function)
    return function


def inlined(function: F) -> F:
    """As `jit`, for what is so short that passing it the arrays would cost more than its work."""
    register_jitable(pipeline_class=InnerCompiler, forceinline=True, **_OPTIONS)(function)
    return function


def entry(function: F) -> F:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return cast(F, cached(function, _SOURCES, _OPTIONS))


def encode(text: str) -> Text:
    """The first code point is a byte order mark, so the text starts at 1."""
    return np.frombuffer(bytearray(text, "utf-32", "surrogatepass"), np.uint32)


def decode(text: Text) -> str:
    return text.tobytes().decode("utf-32-le", "surrogatepass")


def _table() -> Text:
    """Each character's lower case, above the bits of its kinds."""
    points = np.arange(_PAST_LETTERS + 1, dtype=np.uint32)
    letters = points.view("U1")
    kinds = (
        (ALNUM | WORD) * np.strings.isalnum(letters)
        + BLANK * np.strings.isspace(letters)
        + DIGIT * np.strings.isdecimal(letters)
    )
    kinds[ord("_")] = WORD
    # The dotted capital I is the one letter whose lower case is two.
    lower = encode(decode(points).replace("İ", "i").lower())[1:]
    table: Text = (lower << _KIND_BITS | kinds).astype(np.uint32)
    return table


TABLE = _table()


def phrases(*options: str) -> Phrases:
    """For `after`: a row for each, in lower case and closed by a zero."""
    width = max(map(len, options)) + 1
    return np.array(options, f"U{width}").view(np.uint32).reshape(-1, width)


@inlined
def lower(table: Text, point: int) -> int:
    return int(table[point] >> _KIND_BITS) if point < _PAST_LETTERS else point


@inlined
def is_a(table: Text, point: int, kinds: int) -> bool:
    return point < _PAST_LETTERS and table[point] & kinds != 0


@inlined
def past(table: Text, text: Text, at: int, stop: int, kinds: int) -> int:
    """Where the characters of these kinds end."""
    while at < stop and is_a(table, text[at], kinds):
        at += 1
    return at


@inlined
def after(table: Text, text: Text, at: int, stop: int, options: Phrases) -> int:
    """The end of the first phrase that stands here in any case, or NO_MATCH. NO_MATCH leads to NO_MATCH."""
    if at != NO_MATCH:
        for option in range(options.shape[0]):
            end = at
            while end < stop and 0 != options[option, end - at] == lower(table, text[end]):
                end += 1
            if options[option, end - at] == 0:
                return end
    return NO_MATCH


@jit
def after_word(table: Text, text: Text, at: int, stop: int, options: Phrases) -> int:
    """As `after`, if no word goes on there."""
    end = after(table, text, at, stop, options)
    return NO_MATCH if at <= end < stop and is_a(table, text[end], WORD) else end
