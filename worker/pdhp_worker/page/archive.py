"""`--database` and `--report`: hands a run's records to `builder`, so that clustering keeps its core."""

import contextlib
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import msgspec

from pdhp.choices import Choices
from pdhp.errors import UserError
from pdhp.pipeline import Output
from pdhp.settings import Settings
from pdhp_worker.page.columns import Posts, encode
from pdhp_worker.page.report import write_report
from pdhp_worker.page.store import check_sqlite

_BATCH = 1024
_MOST_QUEUED = 16


def _place_of(file: BinaryIO | None) -> Path | None:
    """Where an output file lies, if SQLite can build in it."""
    name = getattr(file, "name", None)
    return name if isinstance(name, Path) and name.is_file() and os.access(name, os.R_OK | os.W_OK) else None


class Archive:
    def __init__(
        self,
        database: BinaryIO | None,
        report: BinaryIO | None,
        choices: Choices,
        stack: contextlib.ExitStack,
    ) -> None:
        check_sqlite()
        self._report, self._choices = report, choices
        if place := _place_of(database):
            self._path, self._copy_to, self._where = place.resolve(), None, f"the database in {place.parent}"
        else:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="pdhp-"))
            self._path, self._copy_to = Path(folder, "stories.db").resolve(), database
            self._where = f"a temporary file in {tempfile.gettempdir()} (TMPDIR)"
        command, pipe = [sys.executable, "-P", "-m", "pdhp_worker.page.builder"], subprocess.PIPE
        # In a process group of its own, Ctrl-C does not reach it.
        self._builder = subprocess.Popen(command, stdin=pipe, stdout=pipe, process_group=0)
        self._sender = ThreadPoolExecutor(1)
        stack.callback(self._close)
        self._queued: deque[Future[None]] = deque()
        self._held, self._shown = Output(), database is not None
        self._send((self._path, choices, self._shown))

    def add(self, output: Output) -> None:
        held = self._held
        held.assignments += output.assignments
        held.events += output.events
        held.titles += output.titles
        held.links += output.links
        if len(held.assignments) >= _BATCH:
            self._hand_over()

    def finish(self, settings: Settings) -> None:
        self._hand_over()
        self._send(msgspec.structs.replace(self._choices, settings=settings))
        self._sender.shutdown()
        self._await_builder()
        if self._copy_to:
            with self._path.open("rb") as file:
                shutil.copyfileobj(file, self._copy_to, 2**20)
        if self._report:
            write_report(self._report, self._path)

    def _hand_over(self) -> None:
        held, self._held = self._held, Output()
        self._send(encode(Posts.of(held.assignments, held.titles, held.links), held.events, self._shown))

    def _send(self, message: object) -> None:
        self._queued.append(self._sender.submit(self._write, pickle.dumps(message)))
        if len(self._queued) > _MOST_QUEUED and self._queued.popleft().exception():
            self._await_builder()

    def _write(self, data: bytes) -> None:
        assert self._builder.stdin
        self._builder.stdin.write(data)
        self._builder.stdin.flush()

    def _await_builder(self) -> None:
        assert self._builder.stdout
        if trouble := self._builder.stdout.read().decode().strip():
            raise UserError(f"{self._where}: {trouble}; make room, or write it elsewhere")
        if code := self._builder.wait():
            raise RuntimeError(f"the process that builds the stories' database ended with status {code}")

    def _close(self) -> None:
        with contextlib.suppress(BrokenPipeError), self._builder:
            self._builder.kill()
            self._sender.shutdown(cancel_futures=True)
