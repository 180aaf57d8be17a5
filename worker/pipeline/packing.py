"""The envelope of everything that the pipeline stores: a version byte, then MessagePack."""

from typing import Any, TypeVar

import msgspec

from topics.zstd import zstd

VERSION = 1

T = TypeVar("T")


def compress(data: bytes) -> bytes:
    # Copied, as the compressor shrinks a larger block in place and leaves the heap full of holes.
    return bytes(memoryview(zstd.compress(data, level=1)))


def decompress(data: bytes) -> bytes:
    try:
        return zstd.decompress(data)
    except zstd.ZstdError as error:
        raise ValueError(f"the snapshot is damaged: {error}") from error


def pack(value: Any) -> bytes:
    return bytes([VERSION]) + msgspec.msgpack.encode(value)


def unpack(data: bytes, kind: type[T], what: str) -> T:
    if data and data[0] > VERSION:
        raise ValueError(f"{what} has format {data[0]} and this pdhp reads up to {VERSION}: upgrade pdhp")
    try:
        return msgspec.msgpack.decode(memoryview(data)[1:], type=kind)
    except msgspec.DecodeError as error:
        raise ValueError(f"{what} is damaged: {error}") from error
