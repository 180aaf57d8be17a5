"""A checkpoint as records in one partition of the changelog topic.

    manifest                           the current snapshot: its step, input offset and sections
    snapshot/<step>/<section>/<chunk>  the pipeline's state after that step
    progress/<step>/<chunk>            what a later step read and published
    barrier                            written by each new owner, which then reads up to it

Keys are reused or tombstoned, so compaction keeps the topic near the size of one snapshot.
"""

import itertools
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

import msgspec

FORMAT = 1
CHUNK_BYTES = 256 * 1024
MANIFEST = b"manifest"
BARRIER = b"barrier"

Records = dict[bytes, bytes]


class CheckpointError(ValueError):
    """The worker cannot go on from this checkpoint without losing or repeating outcomes."""


class Versioned(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT


class Manifest(Versioned, frozen=True):
    step: int
    offset: int
    """The first input offset that the snapshot has not seen."""
    topic: str
    partitions: int
    checksums: dict[str, int] = {}
    """Each section's CRC-32."""


class Progress(Versioned, frozen=True):
    """One transaction: `records` inputs were fed, reading up to `offset`, and then perhaps came a flush."""

    step: int
    offset: int
    records: int
    fed: bytes | None
    flushed: bytes | None
    """The pipeline's decisions in each of the two calls, or None for a call that was not made."""


class Checkpoint(NamedTuple):
    manifest: Manifest
    sections: dict[str, bytes]
    progress: list[Progress]

    @property
    def latest(self) -> Manifest | Progress:
        return self.progress[-1] if self.progress else self.manifest


def progress_records(progress: Progress) -> Iterator[tuple[bytes, bytes]]:
    return _split(f"progress/{progress.step}", msgspec.msgpack.encode(progress))


def snapshot_records(manifest: Manifest, sections: Mapping[str, bytes]) -> Iterator[tuple[bytes, bytes]]:
    """The chunks, then the manifest with their checksums filled in."""
    for name, section in sections.items():
        yield from _split(f"snapshot/{manifest.step}/{name}", section)
    checksums = {name: zlib.crc32(section) for name, section in sections.items()}
    yield MANIFEST, msgspec.msgpack.encode(msgspec.structs.replace(manifest, checksums=checksums))


def assemble(records: Records) -> Checkpoint | None:
    """The checkpoint in these live records, if any. It takes their values, so that none is held twice."""
    records.pop(BARRIER, None)
    if not records:
        return None
    if MANIFEST not in records:
        raise CheckpointError("its snapshot has no manifest")
    manifest = _decode(records.pop(MANIFEST), Manifest)
    sections = {name: _join(f"snapshot/{manifest.step}/{name}", records) for name in manifest.checksums}
    for name, checksum in manifest.checksums.items():
        if zlib.crc32(sections[name]) != checksum:
            raise CheckpointError(f"section {name!r} of its snapshot is damaged")
    progress: list[Progress] = []
    while packed := _join(f"progress/{manifest.step + len(progress) + 1}", records):
        progress.append(_decode(packed, Progress))
    checkpoint = Checkpoint(manifest, sections, progress)
    steps = [int(key.split(b"/")[1]) for key in records if key.startswith(b"progress/")]
    if max(steps, default=0) > checkpoint.latest.step:
        raise CheckpointError(f"its progress record {checkpoint.latest.step + 1} is missing")
    return checkpoint


def _split(name: str, value: bytes) -> Iterator[tuple[bytes, bytes]]:
    for number, start in enumerate(range(0, len(value), CHUNK_BYTES)):
        yield f"{name}/{number}".encode(), value[start : start + CHUNK_BYTES]


def _join(name: str, records: Records) -> bytes:
    keys = (f"{name}/{number}".encode() for number in itertools.count())
    return b"".join(records.pop(key) for key in itertools.takewhile(records.__contains__, keys))


_Record = TypeVar("_Record", bound=Versioned)


def _decode(packed: bytes, kind: type[_Record]) -> _Record:
    try:
        version = msgspec.msgpack.decode(packed, type=Versioned).format
        if version > FORMAT:
            raise CheckpointError(f"it is in format {version}, which needs a later release of pdhp")
        return msgspec.msgpack.decode(packed, type=kind)
    except msgspec.DecodeError as error:
        raise CheckpointError(f"its {kind.__name__.lower()} record is damaged ({error})") from error
