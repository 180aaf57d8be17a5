"""Blocks of bytes to be read back: the first in memory, and the rest compressed in a temporary file."""

import tempfile
from array import array
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO

from pdhp.zstd import zstd

_MOST_UNWRITTEN = 4


class Blocks:
    """The file has no name, so the system frees it however the process ends. A thread writes it."""

    def __init__(self, memory: int) -> None:
        self._room = memory
        self._held: list[bytes] = []
        self._ends = array("q", [0])  # of the later blocks, in the file
        self._file: IO[bytes] | None = None
        self._writer = ThreadPoolExecutor(1, "sorting")
        self._unwritten: list[Future[None]] = []
        self.count = 0

    def append(self, block: bytes) -> None:
        self.count += 1
        self._room -= len(block)
        if self._room >= 0:
            self._held.append(block)
        else:
            self._unwritten.append(self._writer.submit(self._write, block))
            self.wait(_MOST_UNWRITTEN)

    def wait(self, unwritten: int = 0) -> None:
        """Raises what writing raised."""
        while len(self._unwritten) > unwritten:
            self._unwritten.pop(0).result()

    def __getitem__(self, number: int) -> bytes:
        """Call `wait` first."""
        if number < len(self._held):
            return self._held[number]
        assert self._file
        number -= len(self._held)
        start = self._file.seek(self._ends[number])
        return zstd.decompress(self._file.read(self._ends[number + 1] - start))

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)
        if self._file:
            self._file.close()

    def _write(self, block: bytes) -> None:
        block = zstd.compress(block, level=1)
        try:
            # Unbuffered, so that a full disk is noticed here and not at closing.
            self._file = self._file or tempfile.TemporaryFile(prefix="pdhp-sort-", buffering=0)  # noqa: SIM115
            self._ends.append(self._file.seek(0, 2) + len(block))
            while block:
                block = block[self._file.write(block) :]
        except OSError as error:
            raise OSError(
                f"cannot sort in {tempfile.gettempdir()} ({error.strerror}); set TMPDIR to a folder with room"
            ) from None
