"""The envelope of everything that the pipeline stores: a version byte, then MessagePack.

What is stowed compressed has one Zstandard frame after the version byte. It holds the sizes of the large
arrays, their bytes, and then the MessagePack, so that no array is ever copied whole.
"""

import ast
import io
import threading
from collections import UserList
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, BinaryIO, TypeVar, cast

import msgspec
import numpy as np
from numpy.typing import NDArray

from pdhp.errors import DamagedStateError, UserError
from pdhp.spool import PIECE_BYTES, Section, Spool, joined, opened
from pdhp.zstd import zstd

VERSION = 2
_HEAD = bytes([VERSION])
_FRAME = b"\x28\xb5\x2f\xfd"
_LEVEL = 1
_BLOCK_BYTES = 1 << 20
_LARGE_ARRAY_BYTES = 1 << 16
_SIZE_BYTES = 8
# A small stream may be stowed after each post, and compressing it would double the time.
_PLAIN_BYTES = 1 << 14

T = TypeVar("T")


class _Contexts(threading.local):
    """Making a compressor costs more than compressing a small stream."""

    def __init__(self) -> None:
        self.compressor = zstd.ZstdCompressor(_LEVEL)


_contexts = _Contexts()


def compress(data: bytes) -> bytes:
    # Copied, as the compressor shrinks a larger block in place and leaves the heap full of holes.
    return bytes(memoryview(_contexts.compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)))


def decompress(data: bytes) -> bytes:
    with _as_damage():
        return zstd.decompress(data)


class _Compressing(io.RawIOBase):
    """A little is compressed in one call at the end, and more as it comes."""

    def __init__(self, head: bytes, spool: Spool | None) -> None:
        self._spool = spool
        self._plain, self._packed = bytearray(), bytearray(head)
        self._compressor: zstd.ZstdCompressor | None = None
        self._done: list[Section] = []

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        if self._compressor is None:
            if len(self._plain) + len(view) <= PIECE_BYTES:
                self._plain += view
                return len(view)
            self._compressor = zstd.ZstdCompressor(_LEVEL)
            self._packed += self._compressor.compress(self._plain)
        for start in range(0, len(view), _BLOCK_BYTES):
            self._packed += self._compressor.compress(view[start : start + _BLOCK_BYTES])
            if self._spool is not None and len(self._packed) >= PIECE_BYTES:
                self._done.append(self._spool.keep(bytes(self._packed)))
                self._packed.clear()
        return len(view)

    def finish(self) -> Section:
        self._packed += self._compressor.flush() if self._compressor else compress(bytes(self._plain))
        return joined([*self._done, bytes(self._packed)]) if self._done else bytes(self._packed)


def compressed(write: Callable[[BinaryIO], None], spool: Spool | None = None, head: bytes = b"") -> Section:
    """What `write` writes, which may be too large to hold. Without a spool it is all in memory, as bytes."""
    file = _Compressing(head, spool)
    write(cast(BinaryIO, file))
    return file.finish()


@contextmanager
def decompressing(section: Section, start: int = 0) -> Iterator[BinaryIO]:
    with _as_damage():
        if len(section) <= PIECE_BYTES:
            yield io.BytesIO(zstd.decompress(bytes(section)[start:]))
        else:
            (packed := opened(section)).read(start)
            with io.BufferedReader(zstd.ZstdFile(packed)) as file:
                yield file


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (zstd.ZstdError, EOFError) as error:
        raise DamagedStateError(f"the snapshot is damaged: {error}") from error


@lru_cache(maxsize=64)
def _spelling(kind: np.dtype[Any]) -> str:
    return str(kind) if kind.names else repr(kind.str)


@lru_cache(maxsize=64)
def _dtype(spelling: str) -> np.dtype[Any]:
    return cast(np.dtype[Any], np.dtype(ast.literal_eval(spelling)))


class Blobs(UserList[bytes]):
    """A list of bytes that may add up to much. Like a large array, it is stowed without a copy."""


def _to_plain(large: list[Any] | None, value: Any) -> Any:
    """An array gives its type, its shape and its bytes. What joins the `large` gives its place there."""
    if isinstance(value, Blobs):
        if large is None:
            return value.data
        large += value.data
        return list(range(len(large) - len(value), len(large)))
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(f"cannot store a {type(value).__name__}")
    if large is None or value.nbytes < _LARGE_ARRAY_BYTES:
        return _spelling(value.dtype), value.shape, value.tobytes()
    large.append(value.ravel().view(np.uint8).data)
    return _spelling(value.dtype), value.shape, len(large) - 1


def _from_plain(large: dict[int, NDArray[np.uint8]], kind: type, stored: Any) -> Any:
    if kind is Blobs:
        return Blobs(large.pop(each).tobytes() if isinstance(each, int) else each for each in stored)
    spelling, shape, data = stored
    if isinstance(data, int):
        return np.ndarray(shape, _dtype(spelling), large.pop(data))
    return np.ndarray(shape, _dtype(spelling), data).copy()


_encode = msgspec.msgpack.Encoder(enc_hook=partial(_to_plain, None)).encode


def pack(value: Any) -> bytes:
    return _HEAD + _encode(value)


def stow(value: Any, spool: Spool | None = None) -> Section:
    """Like `pack`, but for a value of any size, and compressed unless it is small."""
    large: list[Any] = []
    rest = msgspec.msgpack.encode(value, enc_hook=partial(_to_plain, large))
    if not large and len(rest) <= _PLAIN_BYTES:
        return _HEAD + rest
    sizes = b"".join(size.to_bytes(_SIZE_BYTES) for size in (len(large), *map(len, large)))
    return compressed(lambda file: file.writelines([sizes, *large, rest]), spool, _HEAD)


def _unstow(section: Section) -> tuple[dict[int, NDArray[np.uint8]], bytes]:
    with decompressing(section, len(_HEAD)) as file:
        count = int.from_bytes(file.read(_SIZE_BYTES))
        large = [np.empty(int.from_bytes(file.read(_SIZE_BYTES)), np.uint8) for _ in range(count)]
        for array in large:
            for start in range(0, len(array), _BLOCK_BYTES):
                cast(io.BufferedIOBase, file).readinto(array[start : start + _BLOCK_BYTES].data)
        return dict(enumerate(large)), file.read()


def unpack(section: Section, kind: type[T], what: str) -> T:
    """What was packed or stowed."""
    section = bytes(section) if len(section) <= PIECE_BYTES else section
    head = opened(section).read(len(_HEAD + _FRAME))
    if head and head[0] > VERSION:
        raise UserError(f"{what} has format {head[0]} and this pdhp reads up to {VERSION}: upgrade pdhp")
    large, rest = _unstow(section) if head == _HEAD + _FRAME else ({}, memoryview(bytes(section))[1:])
    try:
        return msgspec.msgpack.decode(rest, type=kind, dec_hook=partial(_from_plain, large))
    except msgspec.DecodeError as error:
        raise DamagedStateError(f"{what} is damaged: {error}") from error
