"""Where the large parts of a snapshot wait, between the state and Kafka or a file: mostly not in memory."""

import io
import logging
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

log = logging.getLogger("pdhp.worker")

# A section up to this size is plain bytes. A larger one comes in pieces of about this size.
PIECE_BYTES = 256 * 1024
# A spool holds so much in memory, so that a modest state never touches a disk.
MEMORY_BYTES = 32 << 20


class _Extent(NamedTuple):
    spool: "Spool"
    start: int
    size: int


class Pieces:
    """Bytes that are read a piece at a time."""

    __slots__ = ("_size", "parts")

    def __init__(self, parts: list[bytes | _Extent]) -> None:
        self.parts = parts
        self._size = sum(len(part) if isinstance(part, bytes) else part.size for part in parts)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[bytes]:
        return (part if isinstance(part, bytes) else part.spool.read(part) for part in self.parts)

    def __bytes__(self) -> bytes:
        return b"".join(self)


Section = bytes | Pieces


class Spool:
    """Its file has no name, and is freed with the last section in it. Any thread may use it."""

    def __init__(self) -> None:
        self._room: float = MEMORY_BYTES
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def keep(self, piece: bytes) -> Section:
        with self._lock:
            self._room -= len(piece)
            if self._room >= 0:
                return piece
            try:
                return Pieces([self._write(piece)])
            except OSError as error:
                log.warning("a snapshot is held in memory, as TMPDIR cannot take it: %s", error)
                self._room = float("inf")
                return piece

    def read(self, extent: _Extent) -> bytes:
        assert self._file is not None
        with self._lock:
            self._file.seek(extent.start)
            return self._file.read(extent.size)

    def _write(self, piece: bytes) -> _Extent:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start, rest = self._file.seek(0, io.SEEK_END), memoryview(piece)
        while rest:
            rest = rest[self._file.write(rest) :]
        return _Extent(self, start, len(piece))


def pieces(section: Section) -> Iterable[bytes]:
    return (section,) if isinstance(section, bytes) else section


def joined(sections: Iterable[Section]) -> Section:
    whole = Pieces([part for s in sections for part in ([s] if isinstance(s, bytes) else s.parts)])
    return bytes(whole) if len(whole) <= PIECE_BYTES else whole


def kept_in(spool: Spool | None, section: Section) -> Section:
    """A section moved to this spool or else to memory, so that it does not keep an earlier spool alive."""
    if isinstance(section, bytes):
        return section
    return bytes(section) if spool is None else joined(map(spool.keep, section))


def read_section(file: io.BufferedIOBase, size: int, spool: Spool) -> Section:
    """The next so many bytes, or all that are left."""
    if size <= PIECE_BYTES:
        return file.read(size)
    return joined(spool.keep(file.read(min(left, PIECE_BYTES))) for left in range(size, 0, -PIECE_BYTES))


class _Reader(io.RawIOBase):
    def __init__(self, section: Pieces) -> None:
        self._pieces, self._rest = filter(None, section), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def opened(section: Section) -> io.BufferedIOBase:
    return io.BytesIO(section) if isinstance(section, bytes) else io.BufferedReader(_Reader(section))


def checksum(parts: Iterable[bytes]) -> int:
    total = 0
    for part in parts:
        total = zlib.crc32(part, total)
    return total
