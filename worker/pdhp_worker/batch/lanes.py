"""Many streams on all cores: `pdhp run` splits them into partitions, and gives each process a few.

The partitions are the same on every machine, and so are the results and their order. They help on one core
too, since a partition's round holds fewer streams with more posts each.
"""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from itertools import chain

import msgspec
from xxhash import xxh3_64_intdigest

from pdhp.errors import UserError
from pdhp.pipeline import Output, Pipeline
from pdhp.records import Post
from pdhp_worker import GC_THRESHOLD
from pdhp_worker.warm import warm

PARTITIONS = 32
# The process that reads and writes can keep no more busy.
MOST_LANES = 8
# Below these, starting processes costs more than it saves.
MANY_STREAMS = 16
MANY_POSTS = 30_000
# A partition works only when its buffer is full, so a process needs a long queue to stay busy.
_BATCHES_AHEAD = 16
# A partition's posts wait packed until they are so many bytes. As objects they would leave the cache.
FED_BYTES = 1 << 20

_encode = msgspec.msgpack.Encoder().encode
_decode_posts = msgspec.msgpack.Decoder(list[Post]).decode
_decode_output = msgspec.msgpack.Decoder(Output).decode
_Answer = list[list[bytes]]  # the outputs of each of a lane's partitions

_pipelines: list[Pipeline] = []  # in a lane's process
_unfed: list[list[bytes]] = []  # for each of them


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _as_user_error() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool:
        raise UserError("a process of this run was killed, perhaps for lack of memory") from None


class Lanes:
    """The processes, which get ready while the input is read. `stack` ends them.

    Of n lanes, lane i has the partitions i, i + n, i + 2n and so on.
    """

    def __init__(self, stack: ExitStack) -> None:
        # Or each would start by importing any `socket.py` that lies beside the user's data.
        os.environ["PYTHONSAFEPATH"] = "1"
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and no lane uses them.
        context = multiprocessing.get_context("spawn")
        self._pools = [ProcessPoolExecutor(1, context, _start) for _ in range(min(cores(), MOST_LANES))]
        # A task starts a lane, which inherits this deafness, so Ctrl-C in its imports shows no traceback.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            for pool in self._pools:
                stack.callback(pool.shutdown, cancel_futures=True)
                pool.submit(int)
        finally:
            signal.signal(signal.SIGINT, handler)
        # After an install one process compiles, and the others find its work.
        with _as_user_error():
            self._pools[0].submit(warm)

    def cluster(
        self, batches: Iterable[list[Post]], new: Callable[[], Pipeline]
    ) -> Generator[Output, None, None]:
        """`new`, which must pickle, makes a partition's pipeline."""
        pools, count = self._pools, len(self._pools)
        with _as_user_error():
            for opened in [
                pool.submit(_open, new, len(range(i, PARTITIONS, count))) for i, pool in enumerate(pools)
            ]:
                opened.result()
            pending: deque[list[Future[_Answer]]] = deque()
            for parts in map(_by_partition, batches):
                pending.append(
                    [pool.submit(_feed, parts[i::count], FED_BYTES) for i, pool in enumerate(pools)]
                )
                if len(pending) > _BATCHES_AHEAD:
                    yield from _in_order(pending.popleft())
            pending.append([pool.submit(_flush) for pool in pools])
            clocks = [pool.submit(_clock) for pool in pools]
            while pending:
                yield from _in_order(pending.popleft())
            latest = max(clock.result() for clock in clocks)
            yield from _in_order([pool.submit(_finish, latest) for pool in pools])


def _by_partition(posts: list[Post]) -> list[bytes]:
    parts: list[list[Post]] = [[] for _ in range(PARTITIONS)]
    for post in posts:
        parts[xxh3_64_intdigest(post.stream.encode()) % PARTITIONS].append(post)
    return list(map(_encode, parts))


def _in_order(answers: list[Future[_Answer]]) -> Iterator[Output]:
    lanes = [answer.result() for answer in answers]
    for number in range(PARTITIONS):
        yield from map(_decode_output, lanes[number % len(lanes)][number // len(lanes)])


def _start() -> None:
    """The run's own process hears signals and ends this one, which must not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(GC_THRESHOLD)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _open(new: Callable[[], Pipeline], count: int) -> None:
    _pipelines.extend(new() for _ in range(count))
    _unfed.extend([] for _ in range(count))


def _fed(pipeline: Pipeline, unfed: list[bytes]) -> bytes:
    posts = list(chain.from_iterable(map(_decode_posts, unfed)))
    unfed.clear()
    return _encode(pipeline.feed(posts, time.time()))


def _feed(parts: list[bytes], least: int) -> _Answer:
    answer = []
    for pipeline, unfed, part in zip(_pipelines, _unfed, parts, strict=True):
        unfed.append(part)
        answer.append([_fed(pipeline, unfed)] if sum(map(len, unfed)) >= least else [])
    return answer


def _flush() -> _Answer:
    pairs = zip(_pipelines, _unfed, strict=True)
    return [[_fed(pipeline, unfed), *map(_encode, pipeline.drain())] for pipeline, unfed in pairs]


def _clock() -> float:
    return max(pipeline.clock for pipeline in _pipelines)


def _finish(clock: float) -> _Answer:
    outputs = [[_encode(pipeline.catch_up(clock))] for pipeline in _pipelines]
    gc.freeze()  # Or leaving would walk every model's objects.
    return outputs
