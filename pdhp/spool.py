"""Where the sections of a large state wait, between its objects and Kafka or a file: mostly not in memory."""

import contextlib
import io
import logging
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any

import xxhash

log = logging.getLogger("pdhp.worker")

# A section up to this size is read whole. A larger one comes in pieces of about this size.
PIECE_BYTES = 256 * 1024
# A spool holds so much in memory, so that a modest state never touches a disk.
MEMORY_BYTES = 32 << 20


class _Extent:
    __slots__ = ("size", "spool", "start")

    def __init__(self, spool: "Spool", start: int, size: int) -> None:
        self.spool, self.start, self.size = spool, start, size

    def __del__(self) -> None:
        self.spool.freed.append((self.start, self.size))


class Pieces:
    """Bytes that are read a piece at a time."""

    __slots__ = ("_size", "known_hash", "parts")

    def __init__(self, parts: list[bytes | _Extent], known_hash: int | None = None) -> None:
        self.parts, self.known_hash = parts, known_hash
        self._size = sum([len(part) if isinstance(part, bytes) else part.size for part in parts])

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[bytes]:
        return (part if isinstance(part, bytes) else part.spool.read(part) for part in self.parts)

    def __bytes__(self) -> bytes:
        return b"".join(self)


Section = bytes | Pieces


def _slot(size: int) -> int:
    """Small pieces come and go, so they have slots of a few sizes."""
    return size if size >= PIECE_BYTES else 1 << (size - 1).bit_length()


class Spool:
    """Its file has no name, and is freed with the last section in it. Any thread may use it."""

    def __init__(self, in_memory: bool = True) -> None:
        """`in_memory` is whether its first pieces stay there."""
        self.freed: list[tuple[int, int]] = []  # extents, noted without the lock
        self._room: float = MEMORY_BYTES if in_memory else 0
        self._file: IO[bytes] | None = None
        self._end = 0
        self._vacant: defaultdict[int, list[int]] = defaultdict(list)  # the starts of slots, by their size
        self._unwiped: dict[int, int] = {}  # the sizes of those that still have what they held, by start
        self._lock = threading.Lock()

    def keep(self, piece: bytes) -> Section:
        with self._lock:
            self._room -= len(piece)
            if self._room >= 0 or not piece:
                return piece
            try:
                return Pieces([self._place(piece)], xxhash.xxh3_128_intdigest(piece))
            except OSError as error:
                log.warning("a snapshot is held in memory, as TMPDIR cannot take it: %s", error)
                self._room = float("inf")
                return piece

    def take_in(self, section: Section) -> Section:
        """Move a section here, so that it does not keep another spool alive."""
        if isinstance(section, bytes):
            return self.keep(section)
        if isinstance(last := section.parts[-1], _Extent) and last.spool is self:
            return section
        return joined(map(self.keep, section))

    def wipe(self) -> None:
        """Leave nothing in the file of the sections that are gone."""
        with self._lock, contextlib.suppress(OSError):  # `keep` reports a file that cannot be written.
            self._vacate()
            while self._unwiped:
                start, size = self._unwiped.popitem()
                self._write(start, bytes(size))

    def read(self, extent: _Extent) -> bytes:
        assert self._file is not None
        with self._lock:
            self._file.seek(extent.start)
            return self._file.read(extent.size)

    def _vacate(self) -> None:
        while self.freed:
            start, size = self.freed.pop()
            self._vacant[_slot(size)].append(start)
            self._unwiped[start] = size

    def _place(self, piece: bytes) -> _Extent:
        self._vacate()
        if vacant := self._vacant.get(size := _slot(len(piece))):
            start = vacant.pop()
        else:
            start, self._end = self._end, self._end + size
        self._write(start, piece.ljust(self._unwiped.pop(start, 0), b"\0"))
        return _Extent(self, start, len(piece))

    def _write(self, start: int, data: bytes) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._file.seek(start)
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]


def pieces(section: Section) -> Iterable[bytes]:
    return (section,) if isinstance(section, bytes) else section


def joined(sections: Iterable[Section]) -> Section:
    if len(sections := list(sections)) == 1:
        return sections[0]
    whole = Pieces([part for s in sections for part in ([s] if isinstance(s, bytes) else s.parts)])
    return bytes(whole) if len(whole) <= PIECE_BYTES else whole


def hash_of(section: Section) -> int:
    """128 bits. One that is spooled is read for them at most once."""
    if isinstance(section, bytes):
        return xxhash.xxh3_128_intdigest(section)
    if section.known_hash is None:
        whole = xxhash.xxh3_128()
        for piece in section:
            whole.update(piece)
        section.known_hash = whole.intdigest()
    return section.known_hash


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
