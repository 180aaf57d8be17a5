"""Slow results that do not depend on our model, kept in the user's cache folder between runs."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import orjson
from numpy.typing import NDArray
from platformdirs import user_cache_path

from pdhp.text.embeddings import Encoder, Vectors

FOLDER = user_cache_path("pdhp") / "benchmarks"


def digest(*parts: object) -> str:
    """A name for JSON values and for the contents of files."""
    values = [part.read_text(encoding="utf-8") if isinstance(part, Path) else part for part in parts]
    return hashlib.sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]


def _store(path: Path, array: NDArray[Any]) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}.npy")
    np.save(partial, array)
    partial.replace(path)


def cached(name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    path = FOLDER / f"{name}.npy"
    if not path.exists():
        _store(path, compute())
    array: NDArray[Any] = np.load(path)
    return array


def _key(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


@contextmanager
def remembered_vectors(stream: str) -> Iterator[None]:
    """Make every encoder keep its vectors under a stream's name, and encode only texts that are new to it.

    That changes no result: a vector ignores its batch.
    """
    encode = Encoder.encode
    tables: dict[Path, dict[int, Vectors]] = {}
    grown: dict[Path, int] = {}

    def look_up(encoder: Encoder, texts: Sequence[str]) -> Vectors:
        path = FOLDER / f"vectors-{encoder.fingerprint}{'-rounded' * encoder.rounded}-{stream}.npy"
        if path not in tables:
            rows = np.load(path) if path.exists() else {"key": np.empty(0), "vector": []}
            tables[path] = dict(zip(rows["key"].tolist(), rows["vector"], strict=True))
        table, keys = tables[path], list(map(_key, texts))
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in table}:
            table.update(zip(new, encode(encoder, list(new.values())), strict=True))
            grown[path] = encoder.dimensions
        return np.array([table[key] for key in keys], np.float32).reshape(-1, encoder.dimensions)

    with patch.object(Encoder, "encode", look_up):
        yield
    for path, dimensions in grown.items():
        _store(path, np.array(list(tables[path].items()), [("key", "u8"), ("vector", "f4", dimensions)]))
