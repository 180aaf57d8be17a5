"""What is stored comes back whole, and a large state is never all in memory a second time."""

import random
import tempfile
import tracemalloc

import msgspec
import numpy as np
import pytest
from numpy.typing import NDArray

from pdhp import spool
from pdhp.pipeline.packing import Blobs, pack, stow, unpack
from pdhp.spool import Spool
from pdhp_worker.checkpoint import changelog
from pdhp_worker.checkpoint.state_file import read_state, write_state

RECORD = np.dtype([("small", "i1"), ("large", "f8", 2)], align=True)
MB = 1 << 20


class Held(msgspec.Struct):
    keys: NDArray[np.uint64]
    rows: np.ndarray | None = None
    pages: Blobs = msgspec.field(default_factory=Blobs)


def noise(megabytes):
    return Held(np.random.default_rng(0).integers(2**63, size=megabytes * MB // 8, dtype=np.uint64))


@pytest.mark.parametrize("store", [pack, stow, lambda value: stow(value, Spool())])
@pytest.mark.parametrize("size", [0, 3, 100_000])
def test_arrays_come_back_alike_and_writable(store, size):
    rows = np.zeros((size, 2), RECORD)
    rows["large"] = np.random.default_rng(0).random((size, 2, 2))
    held = Held(np.arange(2 * size, dtype=np.uint64)[::2], rows, Blobs([b"a" * size, b""]))
    found = unpack(store(held), Held, "it")
    for ours, theirs in (found.keys, held.keys), (found.rows, held.rows):
        assert np.array_equal(ours, theirs) and ours.flags.writeable and ours.flags.aligned
    assert found.rows.dtype.isalignedstruct and found.pages == held.pages


def peak(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1] / MB
    finally:
        tracemalloc.stop()


def test_a_large_state_goes_to_a_file_and_comes_back_a_piece_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", MB)
    held = noise(32)
    with (tmp_path / "state").open("wb") as file:
        assert peak(lambda: write_state(file, {"stream/a": stow(held, Spool())}))[1] < 8
    found, megabytes = peak(lambda: unpack(read_state(tmp_path / "state")["stream/a"], Held, "it"))
    assert np.array_equal(found.keys, held.keys) and megabytes < 32 + 8


def test_a_large_state_goes_through_the_changelog_a_piece_at_a_time(monkeypatch):
    def through():
        snapshot = changelog.Snapshot({"partition": stow(held, ours), "stream/a": stow(held, ours)}, {})
        records = changelog.SnapshotRecords(changelog.Manifest(0, 0, "topic", 1, 0), snapshot).but_for()
        return changelog.assemble({key: ours.keep(value) for key, value in records}).snapshot.sections

    monkeypatch.setattr(spool, "MEMORY_BYTES", MB)
    held, ours = noise(16), Spool()
    sections, megabytes = peak(through)
    assert megabytes < 8 and len(sections) == 2
    assert all(np.array_equal(unpack(each, Held, "it").keys, held.keys) for each in sections.values())


def test_without_a_folder_to_write_to_a_snapshot_stays_in_memory(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    held = noise(4)
    assert np.array_equal(unpack(stow(held, Spool()), Held, "it").keys, held.keys)
    assert len(caplog.messages) == 1 and "TMPDIR" in caplog.text


def test_a_spool_uses_the_room_of_what_is_gone_again_and_keeps_nothing_of_it():
    def file():
        ours._file.seek(0)
        return ours._file.read()

    rng, ours, held = random.Random(0), Spool(in_memory=False), {}
    for _ in range(2000):
        piece = rng.choice([b"secret", b"plain"]) * rng.randrange(1, 200)
        held[rng.randrange(20)] = ours.keep(piece), piece
    assert all(bytes(section) == piece for section, piece in held.values())
    assert len(file()) < 20 * 4096 and b"secret" in file()
    held = {place: each for place, each in held.items() if b"secret" not in each[1]}
    ours.wipe()
    assert b"secret" not in file()
    assert all(bytes(section) == piece for section, piece in held.values())
