"""A checkpoint as records in one partition of the changelog topic.

    manifest                   the current snapshot: its number, step, input offset and checksum
    snapshot/<number>/<chunk>  an index of the pipeline's sections after that step, then the shared ones
    stream/<digest>/<chunk>    a section of one stream, which later snapshots share while it does not change
    forgotten/<number>/<chunk> the ids of its forgotten posts again, which a reset keeps even if it is damaged
    progress/<step>/<chunk>    what a later step read and published
    barrier                    written by each new owner, which then reads up to it

Chunks count for nothing until a manifest names them. Keys are reused or tombstoned, so compaction keeps the
topic near the size of one snapshot.
"""

import contextlib
import itertools
import re
import zlib
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
import xxhash

from pdhp.errors import DamagedStateError, UserError
from pdhp.spool import Section, Spool, hash_of, joined, opened, pieces, read_section

FORMAT = 2
CHUNK_BYTES = 256 * 1024
MANIFEST = b"manifest"
BARRIER = b"barrier"
_INDEX_LENGTH_BYTES = 8
_DIGEST_BYTES = 12

Records = dict[bytes, Section]


class CheckpointError(DamagedStateError):
    """The worker cannot go on from this checkpoint without losing or repeating outcomes."""


class Versioned(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT


class Rejections(msgspec.Struct, frozen=True):
    """How many records a partition has rejected in this run, and the latest of them."""

    count: int
    offset: int
    cause: str


class Manifest(Versioned, frozen=True):
    """One with no chunks is left by a reset, and says only where a new pipeline starts."""

    step: int
    offset: int
    """The first input offset that the snapshot has not seen."""
    topic: str
    partitions: int
    time: float
    waiting: int = 0
    """Posts before `offset` that have no outcome yet."""
    run: int = 0
    """Set by a reset, and put on every assignment and event."""
    rejections: Rejections | None = None
    number: int = 0
    chunks: int = 0
    size: int = 0
    checksum: int = 0
    topic_id: str = ""
    """Tells the input from a later topic of the same name. Format 1 has none."""
    settings: dict[str, Any] = {}
    """A copy of the snapshot's, so that they can be shown without loading it."""
    changed: dict[str, Any] = {}
    """Those that `pdhp set` gave. A reset keeps them."""


class Progress(Versioned, frozen=True):
    """One transaction: `records` inputs were fed, reading up to `offset`, and then perhaps came a flush."""

    step: int
    offset: int
    records: int
    fed: bytes | None
    flushed: bytes | None
    """The pipeline's decisions in each of the two calls, or None for a call that was not made."""
    waiting: int
    clocks: dict[str, float]
    """Of the streams that had outcomes."""
    rejections: Rejections | None = None
    changed: dict[str, Any] = {}
    """As in a manifest, after this step."""


class _Index(msgspec.Struct):
    lengths: dict[str, int]
    clocks: dict[str, float]
    digests: dict[str, bytes] = {}  # of the sections that have keys of their own. Format 1 has none.
    chunk_bytes: int = 0


class Snapshot(NamedTuple):
    sections: dict[str, Section]
    clocks: dict[str, float]
    """Each stream's, so that they can be shown without loading a model."""
    forgotten: Sequence[str] = ()
    """Read back only where there are no sections, which otherwise hold the same."""


class Checkpoint(NamedTuple):
    manifest: Manifest
    snapshot: Snapshot
    progress: list[Progress]

    @property
    def latest(self) -> Manifest | Progress:
        return self.progress[-1] if self.progress else self.manifest

    @property
    def clocks(self) -> dict[str, float]:
        return self.snapshot.clocks | {name: at for step in self.progress for name, at in step.clocks.items()}


def progress_records(progress: Progress) -> list[tuple[bytes, bytes]]:
    return list(_split(f"progress/{progress.step}", [msgspec.msgpack.encode(progress)]))


def _digest(name: str, section: Section, chunk_bytes: int) -> bytes:
    """Cut otherwise, a section gets other keys, and so spoils none of the current snapshot."""
    return xxhash.xxh3_128_digest(f"{chunk_bytes} {hash_of(section):x} {name}".encode())[:_DIGEST_BYTES]


class SnapshotRecords:
    """The records of one snapshot."""

    def __init__(self, manifest: Manifest, snapshot: Snapshot) -> None:
        self._manifest, self._snapshot = manifest, snapshot
        sections = snapshot.sections
        self._digests = {name: _digest(name, s, CHUNK_BYTES) for name, s in sections.items() if "/" in name}
        self.size = sum(map(len, sections.values()))
        self.stream_keys = {
            _key(_stream_key(digest), start // CHUNK_BYTES): min(len(sections[name]) - start, CHUNK_BYTES)
            for name, digest in self._digests.items()
            for start in range(0, len(sections[name]), CHUNK_BYTES)
        }
        """With the size of each. One key never has two values."""

    def but_for(self, stored: Container[bytes] = ()) -> Iterator[tuple[bytes, bytes]]:
        """The sections not `stored` yet, then the manifest. Sections are let go as they are written."""
        manifest, (sections, clocks, forgotten) = self._manifest, self._snapshot
        yield from zip(_keys(f"forgotten/{manifest.number}"), _id_chunks(forgotten), strict=False)
        for name, digest in self._digests.items():
            section, prefix = sections.pop(name), _stream_key(digest)
            if _key(prefix, 0) not in stored:
                yield from _split(prefix, [section])
        parts: Iterable[Section] = ()
        if sections:
            lengths = {name: len(section) for name, section in sections.items()}
            index = msgspec.msgpack.encode(_Index(lengths, clocks, self._digests, CHUNK_BYTES))
            parts = itertools.chain(
                [len(index).to_bytes(_INDEX_LENGTH_BYTES), index], map(sections.pop, lengths)
            )
        chunks = checksum = 0
        for key, chunk in _split(f"snapshot/{manifest.number}", parts):
            chunks, checksum = chunks + 1, zlib.crc32(chunk, checksum)
            yield key, chunk
        whole = msgspec.structs.replace(manifest, chunks=chunks, size=self.size, checksum=checksum)
        yield MANIFEST, msgspec.msgpack.encode(whole)


def in_parts(records: Iterable[tuple[bytes, bytes]], chunks: int) -> Iterator[dict[bytes, bytes]]:
    """Parts of about the size of so many full chunks."""
    part, size = {}, 0
    for key, value in records:
        part[key] = value
        if (size := size + len(value)) >= chunks * CHUNK_BYTES:
            yield part
            part, size = {}, 0
    if part:
        yield part


def _stream_key(digest: bytes) -> str:
    return f"stream/{digest.hex()}"


def _id_chunks(ids: Iterable[str]) -> Iterator[bytes]:
    """Each can be read without the others."""
    chunk, size = [], 0
    for each in ids:
        chunk.append(each)
        if (size := size + len(each.encode()) + 3) >= CHUNK_BYTES:
            yield msgspec.msgpack.encode(chunk)
            chunk, size = [], 0
    if chunk:
        yield msgspec.msgpack.encode(chunk)


def forgotten_in(records: Records) -> list[str]:
    """The forgotten posts that these live records name, whatever state the rest of them is in."""
    ids = []
    for key, chunk in records.items():
        if key.startswith(b"forgotten/"):
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
                ids += msgspec.msgpack.decode(bytes(chunk), type=list[str])
    return ids


def assemble(records: Records, earlier: Checkpoint | None = None) -> Checkpoint | None:
    """The checkpoint in these live records, if any. It takes their values, so that none is held twice.

    Given an `earlier` reading of the same snapshot, it needs the values only of the steps since.
    """
    steps = [int(found[1]) for key in records if (found := re.match(rb"progress/(\d{1,18})/", key))]
    if MANIFEST not in records:
        if steps:
            raise CheckpointError("its snapshot has no manifest")
        return None  # Any chunks are of a first snapshot that was cut short.
    manifest = earlier.manifest if earlier else _decode(records.pop(MANIFEST), Manifest)
    progress = list(earlier.progress if earlier else ())
    while packed := _join(f"progress/{manifest.step + len(progress) + 1}", records):
        progress.append(_decode(packed, Progress))
    checkpoint = Checkpoint(manifest, earlier.snapshot if earlier else _snapshot(manifest, records), progress)
    if max(steps, default=0) > checkpoint.latest.step:
        raise CheckpointError(f"its progress record {checkpoint.latest.step + 1} is missing")
    return checkpoint


def _snapshot(manifest: Manifest, records: Records) -> Snapshot:
    chunks, checksum = [], 0
    for number in range(manifest.chunks):
        chunk = records.pop(f"snapshot/{manifest.number}/{number}".encode(), None)
        if chunk is None:
            raise CheckpointError(f"its snapshot is damaged: chunk {number} of {manifest.chunks} is missing")
        checksum = zlib.crc32(bytes(chunk), checksum)
        chunks.append(chunk)
    if checksum != manifest.checksum:
        raise CheckpointError("its snapshot is damaged: the checksum does not match")
    if not manifest.chunks:
        return Snapshot({}, {}, forgotten_in(records))
    whole, spool = opened(joined(chunks)), Spool()
    index = msgspec.msgpack.decode(whole.read(int.from_bytes(whole.read(_INDEX_LENGTH_BYTES))), type=_Index)
    sections = {name: read_section(whole, length, spool) for name, length in index.lengths.items()}
    for name, digest in index.digests.items():
        sections[name] = _join(_stream_key(digest), records)
        if _digest(name, sections[name], index.chunk_bytes) != digest:
            raise CheckpointError(f"its snapshot is damaged: section {name!r} is missing or altered")
    return Snapshot(sections, index.clocks)


def _split(name: str, sections: Iterable[Section]) -> Iterator[tuple[bytes, bytes]]:
    keys, chunk = _keys(name), bytearray()
    for part in (memoryview(piece) for section in sections for piece in pieces(section)):
        while len(part) > (room := CHUNK_BYTES - len(chunk)):
            yield next(keys), b"".join([chunk, part[:room]])
            chunk, part = bytearray(), part[room:]
        chunk += part
    if chunk:
        yield next(keys), bytes(chunk)


def _join(name: str, records: Records) -> Section:
    return joined(records.pop(key) for key in itertools.takewhile(records.__contains__, _keys(name)))


def _key(name: str, number: int) -> bytes:
    return f"{name}/{number}".encode()


def _keys(name: str) -> Iterator[bytes]:
    return map(_key, itertools.repeat(name), itertools.count())


_Record = TypeVar("_Record", bound=Versioned)


def _decode(section: Section, kind: type[_Record]) -> _Record:
    packed = bytes(section)
    try:
        version = msgspec.msgpack.decode(packed, type=Versioned).format
        if version > FORMAT:
            raise UserError(f"it is in format {version}, which needs a later release of pdhp: upgrade")
        return msgspec.msgpack.decode(packed, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CheckpointError(f"its {kind.__name__.lower()} record is damaged ({error})") from error
