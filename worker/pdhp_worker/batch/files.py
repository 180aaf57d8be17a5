"""Output files that appear only when they are whole."""

import errno
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

_WORTH_A_THREAD = 1 << 19  # bytes
_WAYS_OUT = dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), "; make room, or write it elsewhere")


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}{_WAYS_OUT.get(error.errno or 0, '')}", name) from error


class _Named(io.FileIO):
    """The system's error for a failed write names no file, and a run may be writing several."""

    def __init__(self, target: Path | int, name: str, mode: str = "w") -> None:
        with _naming(name):
            super().__init__(target, mode, closefd=isinstance(target, Path))
        self._shown = name

    def write(self, data: Any) -> int:
        with _naming(self._shown):
            return super().write(data)


@contextmanager
def scratch_file() -> Iterator[BinaryIO]:
    """A temporary file, to write and read back."""
    with tempfile.TemporaryFile(buffering=0) as file:
        name = f"a temporary file in {tempfile.gettempdir()} (TMPDIR)"
        with io.BufferedRandom(_Named(file.fileno(), name, "r+")) as named:
            yield named


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    try:
        number = sys.stdout.fileno()
    except io.UnsupportedOperation:  # The caller has put a buffer in its place.
        yield sys.stdout.buffer
    else:
        with io.BufferedWriter(_Named(number, "standard output")) as out:
            yield out


@contextmanager
def whole_file(name: str) -> Iterator[BinaryIO]:
    """Write beside the file, and take its name only on success. `-`, pipes and devices get no copy."""
    if name == "-":
        with _standard_output() as out:
            yield out
        return
    path = Path(name)
    if path.exists() and not path.is_file():
        with io.BufferedWriter(_Named(path, name)) as device:
            yield device
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    file = io.BufferedWriter(_Named(partial, name))
    try:
        with file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            with _naming(name):
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def written_behind(file: BinaryIO) -> Iterator[Callable[[bytes], None]]:
    """Yield what writes and flushes. A thread takes large pieces, and the next call raises its error."""

    def write(data: bytes) -> None:
        file.write(data)
        file.flush()

    def put(data: bytes) -> None:
        if pending:
            pending.pop().result()
        # A pipe can block for ever, and Ctrl-C would not end the thread.
        if len(data) >= _WORTH_A_THREAD and file.seekable():
            pending.append(thread.submit(write, data))
        else:
            write(data)

    pending: list[Future[None]] = []
    with ThreadPoolExecutor(1, "writing") as thread:
        yield put
        put(b"")
