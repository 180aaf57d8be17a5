"""The format of a saved model: a JSON header, then raw little-endian columns, then a checksum.

Columns are stored by name, so a release that adds one can still read the files of those before it.
"""

import struct
import zlib
from typing import Any

import numpy as np
import orjson

from pdhp.core import layout, memory
from pdhp.core.layout import Array, State
from pdhp.settings import Settings

VERSION = 1
_MAGIC = b"PDHP"
_PREFIX = struct.Struct("<4sIQ")  # magic, version, length of the header
_CHECKSUM = struct.Struct("<I")


def _tables(state: State) -> dict[str, Array]:
    """The parts of a state that are in use and cannot be worked out from the rest."""
    tally, kernels = state.tally, state.kernels
    slots, waiting = tally["slots"], tally["fed"] - tally["settled"]
    return {
        "clusters": state.clusters[:slots],
        "posts": memory.live_posts(state),
        "tokens": memory.live_tokens(state),
        "words": state.lexicon.words[: tally["words"]],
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
        "vectors": state.meanings.window,
    }


def _columns(state: State) -> dict[str, Array]:
    columns = {f"tally.{name}": np.array([state.tally[name]]) for name in layout.TALLY.names or ()}
    for name, table in _tables(state).items():
        columns |= {f"{name}.{field}": table[field] for field in table.dtype.names or ()} or {name: table}
    del columns["postings.chain"], columns["posts.chains"], columns["tally.free_posting"]
    return columns


def dump(settings: Settings, state: State, extras: dict[str, Any]) -> bytes:
    columns = {
        name: np.ascontiguousarray(column, column.dtype.newbyteorder("<"))
        for name, column in _columns(state).items()
    }
    header = orjson.dumps(
        {
            "settings": {name: getattr(settings, name) for name in settings.__struct_fields__},
            "columns": [[name, column.dtype.str, column.shape] for name, column in columns.items()],
            **extras,
        }
    )
    parts: list[bytes | memoryview] = [
        _PREFIX.pack(_MAGIC, VERSION, len(header)),
        header,
        *(c.ravel().data for c in columns.values()),
    ]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return b"".join([*parts, _CHECKSUM.pack(checksum)])


def _unpack(data: bytes) -> tuple[dict[str, Any], dict[str, Array]]:
    if len(data) < _PREFIX.size + _CHECKSUM.size or not data.startswith(_MAGIC):
        raise ValueError("this is not a saved pdhp model")
    _, version, length = _PREFIX.unpack_from(data)
    if version > VERSION:
        raise ValueError(f"this model was saved in format {version} by a newer pdhp: upgrade to open it")
    if _CHECKSUM.pack(zlib.crc32(memoryview(data)[: -_CHECKSUM.size])) != data[-_CHECKSUM.size :]:
        raise ValueError("this saved model is damaged or cut off: its checksum does not match")
    at = _PREFIX.size + length
    header, columns = orjson.loads(data[_PREFIX.size : at]), {}
    for name, dtype, shape in header.pop("columns"):
        columns[name] = np.ndarray(shape, dtype, data, at)
        at += columns[name].nbytes
    return header, columns


def load(data: bytes) -> tuple[Settings, State, dict[str, Any]]:
    header, columns = _unpack(data)
    settings = Settings.of(**header.pop("settings"))
    state = memory.empty_state(settings)

    def table(name: str, dtype: np.dtype[Any]) -> Array:
        stored = {field: columns[key] for field in dtype.names or () if (key := f"{name}.{field}") in columns}
        rows = np.zeros(next(iter(stored.values())).shape, dtype)
        for field, column in stored.items():
            rows[field] = column
        return rows

    def plain(name: str) -> Array:
        return columns[name].astype(columns[name].dtype.newbyteorder("="))

    tally = table("tally", layout.TALLY)[0]
    posts, tokens = table("posts", layout.POST), table("tokens", layout.TOKEN)
    first = memory.blank(layout.FIRST, post=tally["oldest"], token=tally["tokens"] - len(tokens))
    window = table("window", layout.CHOICE)
    state.particles.window[: len(window)] = window
    index = state.lexicon._replace(
        words=table("words", layout.WORD), postings=table("postings", layout.POSTING)
    )
    state = state._replace(
        tally=tally,
        clusters=table("clusters", layout.CLUSTER),
        history=state.history._replace(first=first, posts=posts, tokens=tokens),
        lexicon=index,
        kernels=state.kernels._replace(
            **{name: plain(f"kernel_{name}") for name in ("sums", "anchors", "powers", "oldest")}
        ),
        alphas=state.alphas._replace(mean=plain("alphas"), evidence=plain("alpha_evidence")),
        particles=state.particles._replace(weights=plain("weights")),
        meanings=layout.Meanings(plain("vector_sums"), plain("vectors")),
    )
    return settings, memory.rehashed(state), header
