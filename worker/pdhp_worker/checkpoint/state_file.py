"""`pdhp run`'s state, saved for a worker: a mark, a checksum, an index, then a snapshot's sections.

Format 1 had the sections inside the index.
"""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

import msgspec

from pdhp.errors import DamagedStateError, UserError
from pdhp.pipeline.packing import VERSION, pack, stow, unpack
from pdhp.pipeline.snapshot import PartitionState
from pdhp.records.partitioning import home_partition
from pdhp.spool import PIECE_BYTES, Section, Spool, joined, opened, pieces, read_section

_MARK = b"pdhp state\0"
_CHECKSUM_BYTES = 4
_LENGTH_BYTES = 8


def _checksum(parts: Iterable[bytes]) -> bytes:
    total = 0
    for part in parts:
        total = zlib.crc32(part, total)
    return total.to_bytes(_CHECKSUM_BYTES)


def write_state(file: BinaryIO, sections: Mapping[str, Section]) -> None:
    index = pack({name: len(section) for name, section in sections.items()})

    def body() -> Iterator[bytes]:
        # The version comes first of all, where every release looks for it.
        yield bytes([VERSION]) + len(index).to_bytes(_LENGTH_BYTES) + index
        for section in sections.values():
            yield from pieces(section)

    file.writelines([_MARK, _checksum(body())])
    file.writelines(body())


def read_state(path: Path) -> dict[str, Section]:
    with path.open("rb") as file:
        if file.read(len(_MARK)) != _MARK:
            raise UserError(f"{path} was not written by `pdhp run --save-state`")
        stored = file.read(_CHECKSUM_BYTES)
        whole = joined(map(Spool().keep, iter(partial(file.read, PIECE_BYTES), b"")))
    if stored != _checksum(pieces(whole)):
        raise DamagedStateError(f"{path} is damaged or cut off: copy it again, or save it again")
    body, spool = opened(whole), Spool()
    if body.read(1) != bytes([VERSION]):
        return dict(unpack(whole, dict[str, bytes], str(path)))
    index = unpack(body.read(int.from_bytes(body.read(_LENGTH_BYTES))), dict[str, int], str(path))
    return {name: read_section(body, length, spool) for name, length in index.items()}


def share_of(sections: Mapping[str, Section], number: int, count: int) -> dict[str, Section]:
    """The snapshot of one of `count` partitions, from that of a flushed pipeline which had every stream."""

    def is_home(stream: str) -> bool:
        return home_partition(stream, count) == number

    whole = unpack(sections["partition"], PartitionState, "the state")
    retired = {stream: timeline for stream, timeline in whole.retired.items() if is_home(stream)}
    share = {"partition": stow(msgspec.structs.replace(whole, number=number, count=count, retired=retired))}
    listed = unpack(sections["streams"], dict[str, msgspec.Raw], "the state")
    share["streams"] = stow({name: facts for name, facts in listed.items() if is_home(name)})
    return share | {name: s for name, s in sections.items() if "/" in name and is_home(name.split("/", 1)[1])}
