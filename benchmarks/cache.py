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

from pdhp.embeddings import Encoder, Vectors

FOLDER = user_cache_path("pdhp") / "benchmarks"


def digest(*parts: object) -> str:
    """A name for JSON values and for the contents of files."""
    values = [part.read_text(encoding="utf-8") if isinstance(part, Path) else part for part in parts]
    return hashlib.sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]


def cached(name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    path = FOLDER / f"{name}.npy"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.npy")
        np.save(partial, compute())
        partial.replace(path)
    array: NDArray[Any] = np.load(path)
    return array


@contextmanager
def remembered_vectors(titles: Sequence[str]) -> Iterator[None]:
    """Make every encoder look these titles up. That changes no result: a vector ignores its batch."""
    encode, name = Encoder.encode, digest(titles)
    rows = {title: row for row, title in enumerate(titles)}
    tables: dict[str, Vectors] = {}

    def look_up(encoder: Encoder, wanted: Sequence[str]) -> Vectors:
        if not all(title in rows for title in wanted):
            return encode(encoder, wanted)
        if (model := encoder.fingerprint) not in tables:
            tables[model] = cached(f"vectors-{model}-{name}", lambda: encode(encoder, titles))
        return tables[model][[rows[title] for title in wanted]]

    with patch.object(Encoder, "encode", look_up):
        yield
