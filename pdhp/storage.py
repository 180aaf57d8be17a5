"""The format of a saved model: a header, then its tables, then their checksum.

The header is two lines of JSON. The first has the settings and names each table's fields, so a release that
adds one can still read the files of those before it. The second has the tables' lengths, and the extras.
Tables go in blocks, so a large model is never held twice. A block has the first byte of every row, then
the second, and so on, which compresses well; a small table goes as it is. Format 1 had one line, and a whole
column after another.
"""

import math
import struct
import zlib
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np
import orjson
from numpy.lib.recfunctions import require_fields

from pdhp.core.state import layout, memory
from pdhp.core.state.layout import Array, State
from pdhp.errors import DamagedStateError, UserError
from pdhp.settings import Settings, from_format_1

VERSION = 2
_MAGIC = b"PDHP"
_PREFIX = struct.Struct("<4sIII")  # magic, version, the header's length and its checksum
_CHECKSUM = struct.Struct("<I")
_DAMAGED = "this saved model is damaged or cut off: its checksum does not match"
_BLOCK_BYTES = 1 << 20
# Turning a smaller table about would take longer than all else, and save little.
_SMALL_BYTES = 1 << 14
_LINKS_OF_FORMAT_1 = {"words.posting", "postings.older", "posts.previous"}
_KERNELS = "kernel_sums", "kernel_anchors", "kernel_powers", "kernel_oldest"
_MEANINGS = "vector_sums", "vector_signs", "vectors", "centre"
_RECORDS = {
    "tally": layout.TALLY,
    "clusters": layout.CLUSTER,
    "posts": layout.POST,
    "tokens": layout.TOKEN,
    "words": layout.WORD,
    "postings": layout.POSTING,
    "window": layout.CHOICE,
}


class SavedModel(NamedTuple):
    version: int
    settings: Settings
    state: State
    extras: dict[str, Any]


class _Table(NamedTuple):
    name: str
    saved: np.dtype[Any]
    ours: np.dtype[Any]
    row: tuple[int, ...]  # its shape


def _tables(state: State) -> dict[str, Array]:
    """The parts of a state that are in use and cannot be worked out from the rest."""
    tally, kernels = state.tally, state.kernels
    slots, waiting = tally["slots"], tally["fed"] - tally["settled"]
    return {
        "tally": np.frombuffer(tally, layout.TALLY),
        "clusters": state.clusters[:slots],
        "posts": memory.live_posts(state),
        "tokens": memory.live_tokens(state),
        "words": state.lexicon.words[: tally["words"]],
        "listings": state.lexicon.listings[: tally["listings"]],
        "postings": state.lexicon.postings[: tally["postings"]],
        "kernel_sums": kernels.sums[:slots],
        "kernel_anchors": kernels.anchors,
        "kernel_powers": kernels.powers,
        "kernel_oldest": kernels.oldest,
        "alphas": state.alphas.mean[:slots],
        "alpha_evidence": state.alphas.evidence[:slots],
        "weights": state.particles.weights,
        "window": state.particles.window[:waiting],
        "vector_sums": state.meanings.sums[:slots],
        "vector_signs": state.meanings.signs[:slots],
        "vectors": state.meanings.window,
        "centre": state.meanings.centre,
    }


@lru_cache(maxsize=64)
def _spelt(kind: np.dtype[Any]) -> str:
    """A type as the header gives it."""
    fields = [
        f"{name}:{field.base.str}:{math.prod(field.shape) if field.shape else 0}:{offset}"
        for name, (field, offset, *_) in (kind.fields or {}).items()
    ]
    return " ".join([str(kind.itemsize), *fields]) if fields else kind.str


@lru_cache(maxsize=64)
def _type(spelt: str) -> np.dtype[Any]:
    size, *fields = spelt.split()
    if not fields:
        return np.dtype(size)
    names, kinds, counts, offsets = zip(*(field.split(":") for field in fields), strict=True)
    formats = [
        (kind, (int(count),)) if int(count) else kind for kind, count in zip(kinds, counts, strict=True)
    ]
    return np.dtype(
        {"names": names, "formats": formats, "offsets": list(map(int, offsets)), "itemsize": int(size)}
    )


def _blocks(table: Array) -> list[Array]:
    """Views of its bytes, as [byte of a row, row]."""
    size, count = table.itemsize, _BLOCK_BYTES // table.itemsize
    whole = np.ndarray((size, table.size), np.uint8, table, 0, (1, size))
    return [whole[:, at : at + count] for at in range(0, table.size, count)]


@lru_cache(maxsize=32)
def _first_line(settings: Settings, tables: tuple[tuple[str, np.dtype[Any], tuple[int, ...]], ...]) -> bytes:
    listed = [(name, _spelt(kind), shape) for name, kind, shape in tables]
    return orjson.dumps({"settings": msgspec.structs.asdict(settings), "tables": listed}) + b"\n"


@lru_cache(maxsize=32)
def _read_first_line(line: bytes) -> tuple[Settings, list[_Table]]:
    """Thousands of small models have the same."""
    given, tables = orjson.loads(line), []
    for name, spelt, shape in given["tables"]:
        ours = _RECORDS[name] if name in _RECORDS else _type(spelt).newbyteorder("=")
        tables.append(_Table(name, ours if _spelt(ours) == spelt else _type(spelt), ours, tuple(shape)))
    return Settings.of(**given["settings"]), tables


def dump(file: BinaryIO, settings: Settings, state: State, extras: dict[str, Any]) -> None:
    """An extra is an array, or anything that JSON holds."""
    tables = _tables(state) | {name: value for name, value in extras.items() if type(value) is np.ndarray}
    plain = {name: value for name, value in extras.items() if name not in tables}
    header = _first_line(settings, tuple([(name, t.dtype, t.shape[1:]) for name, t in tables.items()]))
    header += orjson.dumps([list(map(len, tables.values())), plain])
    pieces: list[Any] = [_PREFIX.pack(_MAGIC, VERSION, len(header), zlib.crc32(header)), header]
    checksum = 0
    for table in tables.values():
        if table.nbytes <= _SMALL_BYTES:
            pieces.append(table)
            checksum = zlib.crc32(pieces[-1], checksum)
            continue
        file.write(b"".join(pieces))
        pieces.clear()
        for block in _blocks(table):
            checksum = zlib.crc32(data := block.copy().ravel().data, checksum)
            file.write(data)
    file.write(b"".join([*pieces, _CHECKSUM.pack(checksum)]))


def _read_header(file: BinaryIO) -> tuple[int, bytes]:
    prefix = file.read(_PREFIX.size)
    if len(prefix) < _PREFIX.size or not prefix.startswith(_MAGIC):
        raise UserError("this is not a saved pdhp model")
    _, version, length, checksum = _PREFIX.unpack(prefix)
    if version > VERSION:
        raise UserError(f"this model was saved in format {version} by a newer pdhp: upgrade to open it")
    if zlib.crc32(header := file.read(length)) != checksum or not header:
        raise DamagedStateError(_DAMAGED)
    return version, header


class _Body:
    """Reads what follows the header, and checks it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._checksum = file, 0

    def fill(self, array: Array) -> Array:
        if len(data := self._file.read(size := array.nbytes)) < size:
            raise DamagedStateError(_DAMAGED)
        self._checksum = zlib.crc32(data, self._checksum)
        np.ndarray(size, np.uint8, array).data[:] = data
        return array

    def end(self) -> None:
        if self._file.read(_CHECKSUM.size + 1) != _CHECKSUM.pack(self._checksum):
            raise DamagedStateError(_DAMAGED)


def _read_tables(body: _Body, listed: list[_Table], lengths: list[int]) -> dict[str, Array]:
    tables: dict[str, Array] = {}
    for (name, saved, ours, row), length in zip(listed, lengths, strict=True):
        table = tables[name] = np.empty((length, *row), saved)
        if table.nbytes > _SMALL_BYTES:
            for block in _blocks(table):
                block[:] = body.fill(np.empty(block.shape, np.uint8))
        elif table.size:
            body.fill(table)
        if saved is not ours:
            tables[name] = require_fields(table, ours) if ours.names else table.astype(ours)
    return tables


def _read_columns(body: _Body, columns: list[tuple[str, str, list[int]]]) -> dict[str, Array]:
    """Of format 1, which has fields that are gone, and others that are narrower."""
    tables: dict[str, Array] = {"listings": np.zeros(0, np.int64)}
    tables |= zip(_MEANINGS, memory.meanings(np.zeros(0), 0, 0), strict=True)
    for name, kind, shape in columns:
        column, (table, _, field) = body.fill(np.empty(shape, kind)), name.partition(".")
        if not field or name in _LINKS_OF_FORMAT_1:
            tables[name] = column.astype(column.dtype.newbyteorder("="))
            continue
        if table not in tables:
            tables[table] = np.zeros(shape[: 2 if table == "window" else 1], _RECORDS[table])
        if field in (_RECORDS[table].names or ()):
            tables[table][field][*map(slice, shape)] = column
        elif name == "posts.filler":
            tables[table]["length"] += column
    return tables


def _assemble(settings: Settings, tables: dict[str, Array]) -> State:
    """Takes what it uses out of `tables`."""
    take, (parameters, kernels, alphas) = tables.pop, memory.constants(settings)
    tally, tokens, window = take("tally")[0], take("tokens"), take("window")
    first = memory.blank(layout.FIRST, post=tally["oldest"], token=tally["tokens"] - len(tokens))
    window.resize((settings.lag + 1, settings.particles), refcheck=False)
    lexicon = layout.Index(take("words"), take("listings"), take("postings"), np.zeros(0, np.int32))
    memory.fit_buckets(lexicon)
    return State(
        parameters,
        tally,
        take("clusters"),
        layout.History(first, take("posts"), tokens, np.zeros(0, np.uint32)),
        lexicon,
        layout.Kernels(*kernels[:2], *map(take, _KERNELS)),
        layout.Alphas(take("alphas"), take("alpha_evidence"), *alphas[2:]),
        layout.Particles(take("weights"), window),
        layout.Meanings(*map(take, _MEANINGS)),
    )


def load(file: BinaryIO) -> SavedModel:
    (version, header), body = _read_header(file), _Body(file)
    if version == 1:
        extras = orjson.loads(header)
        settings = Settings.of(**from_format_1(extras.pop("settings")))
        tables = _read_columns(body, extras.pop("columns"))
    else:
        first, _, second = header.partition(b"\n")
        (settings, listed), (lengths, extras) = _read_first_line(first), orjson.loads(second)
        tables = _read_tables(body, listed, lengths)
    body.end()
    return SavedModel(version, settings, _assemble(settings, tables), extras | tables)
