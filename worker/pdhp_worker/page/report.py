"""The page for a whole run, as one file that holds a store and the SQLite to read it with."""

import base64
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from pdhp_worker.page.document import document
from pdhp_worker.page.scripts import run
from pdhp_worker.page.store import connect, describe

MOST_BYTES = 9_900_000
# However short the posts, more would be slow to open.
MOST_POSTS = 150_000
_PART_BYTES = 2**21
# How many posts fit is judged by a sample of one in so many.
_SAMPLE = 16
_WORTH_SAMPLING = 40_000


def _beside(source: Path) -> closing[sqlite3.Connection]:
    """An empty database, to which the run's store is attached."""
    db = connect(":memory:", uri=True)
    db.execute("ATTACH ? AS whole", [f"{source.as_uri()}?immutable=1"])
    return closing(db)


def _ranking(source: Path) -> tuple[bytes, int]:
    """The order in which posts get a place, and how many the run has."""
    with _beside(source) as db:
        held = run(db, "report/rank", most=MOST_POSTS)["held"]
        return db.serialize(), held


def _copy(source: Path, ranking: bytes, held: int, most: int, every: int) -> bytes:
    """A store of the `most` first posts, or one part in `every` of it. The browser builds its indexes."""
    with _beside(source) as db:
        db.execute("ATTACH ':memory:' AS ranking")
        db.deserialize(ranking, name="ranking")
        run(db, "store/tables")
        run(db, "report/pack", most=most, every=every)
        describe(db, run_posts=held, report_posts=most)
        db.commit()
        return db.serialize()


def _packed(data: bytes) -> list[str]:
    """In parts, so that every core can work at it."""
    parts = [memoryview(data)[start : start + _PART_BYTES] for start in range(0, len(data), _PART_BYTES)]
    with ThreadPoolExecutor() as threads:
        return [
            base64.b64encode(part).decode()
            for part in threads.map(lambda part: zlib.compress(part, 5), parts)
        ]


def _size(parts: list[str]) -> int:
    return sum(map(len, parts))


def write_report(file: BinaryIO, source: Path) -> None:
    ranking, held = _ranking(source)

    def parts_of(most: int, every: int = 1) -> list[str]:
        return _packed(_copy(source, ranking, held, most, every))

    most = limit = min(held, MOST_POSTS)
    room = MOST_BYTES - len(document(parts=[]))
    # Twice, because the posts of stories take more room than the lone ones that follow them.
    for _ in range(2 if held > _WORTH_SAMPLING else 0):
        most = min(limit, most * room // (_SAMPLE * _size(parts_of(most, _SAMPLE))))
    parts = parts_of(most)
    while most < limit and _size(parts) < 0.9 * room:  # The samples have misled.
        parts = parts_of(most := min(limit, int(0.97 * most * room / _size(parts)) + 1))
    while len(page := document(parts=parts)) > MOST_BYTES and most:
        parts = parts_of(most := int(0.97 * most * room / _size(parts)))
    file.write(page)
