"""Runs a generator ahead of its reader, in a thread."""

import queue
import threading
from collections.abc import Generator
from contextlib import closing
from typing import Generic, Self, TypeVar

T = TypeVar("T")


class ReadAhead(Generic[T]):
    """Holds up to `ahead` items. The generator's errors reach the reader after the items before them."""

    def __init__(self, items: Generator[T, None, None], ahead: int) -> None:
        # A queue with a bound of its own takes longer over an item than parsing a post does.
        self._queue: queue.SimpleQueue[T | BaseException] = queue.SimpleQueue()
        self._ahead, self._closed, self._room = ahead, False, threading.Event()
        self._end: BaseException | None = None
        # A daemon, because nothing can interrupt a read from a silent pipe.
        self._thread = threading.Thread(target=self._fill, args=(items,), daemon=True)
        self._thread.start()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        return self.get(None)

    def get(self, timeout: float | None) -> T:
        """The next item. Raises `queue.Empty` after `timeout` seconds, and `StopIteration` at the end."""
        item = self._end or self._queue.get(timeout=timeout)
        if not self._room.is_set() and self._queue.qsize() <= self._ahead // 2:
            self._room.set()
        if isinstance(item, BaseException):
            self._end = item
            raise item
        return item

    def close(self, *, wait: bool) -> None:
        self._closed = True
        self._room.set()
        if wait:
            self._thread.join()

    def _fill(self, items: Generator[T, None, None]) -> None:
        end: BaseException = StopIteration()
        try:
            with closing(items):
                for item in items:
                    self._queue.put(item)
                    if self._queue.qsize() >= self._ahead:
                        self._room.clear()
                        if self._queue.qsize() >= self._ahead and not self._closed:
                            self._room.wait()
                    if self._closed:
                        return
        except BaseException as error:
            end = error
        self._queue.put(end)
