"""Other people's data, which is read from beside the checkout."""

import gzip
from pathlib import Path

import orjson
import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def path_of(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in ../shared/data")
    return DATA / name


def records(name):
    with gzip.open(path_of(f"{name}.jsonl.gz")) as lines:
        return sorted(map(orjson.loads, lines), key=lambda record: record["created_utc"])
