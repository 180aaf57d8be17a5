"""What runs in the harness's processes: a real worker, with a trap set in it if asked.

A fork server imports this once, so that a worker starts in a tenth of a second with its code compiled.
"""

import contextvars
import os
import signal
import sys
from dataclasses import dataclass, field

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.producer.sender import EndTxnHandler

from pdhp import Model
from worker import cli
from worker.app import changelog, partition, publisher, schedule, service
from worker.app.publisher import Publisher
from worker.pipeline import Pipeline, buffer

STEP = ["computed", "begun", "records sent", "offset sent", "commit asked", "committed"]
SNAPSHOT = ["computed", "begun", "records sent", "part committed", "offset sent", "commit asked", "committed"]
RECOVERY = ["barrier written", "replaying"]
POINTS = [
    *(f"step: {point}" for point in STEP),
    *(f"snapshot: {point}" for point in SNAPSHOT),
    *(f"recovery: {point}" for point in RECOVERY),
]

_writing = contextvars.ContextVar("writing", default=None)


@dataclass
class Plan:
    """`trap` is a point, at which the worker sends itself `signal` once it has committed `after` steps."""

    args: list[str] = field(default_factory=list)
    trap: str | None = None
    signal: int = signal.SIGKILL
    after: int = 0
    backlog: bool = True
    """More input is always on its way, so nothing is flushed by the wall clock."""
    snapshots: str = "frequent"
    """Or "usual", "eager" for a large state, or "never"."""
    other_version: int = 0


def work(plan, env, log, steps, offsets, snapshots):
    """Run `pdhp worker`. The last three are shared memory that it keeps up to date."""
    os.environ.update(env)
    with log.open("w") as file:
        os.dup2(file.fileno(), 2)
    _adjust(plan)
    armed = plan.trap

    def reach(point):
        nonlocal armed
        if point == armed and steps.value >= plan.after:
            armed = None
            print(f"trapped at {point}", file=sys.stderr, flush=True)
            os.kill(os.getpid(), plan.signal)

    def committed_step(self, outputs, progress):
        steps.value += 1
        offsets[self._partition] = max(progress.offset, offsets[self._partition])

    def committed_snapshot(self, manifest, snapshot):
        snapshots.value += 1

    _watch_write("step", "publish", reach, committed_step)
    _watch_write("snapshot", "write_snapshot", reach, committed_snapshot)
    _after(AIOKafkaProducer, "begin_transaction", lambda: reach(f"{_writing.get()}: begun"))
    _after(Publisher, "_log", lambda: reach(f"{_writing.get()}: records sent"))
    _after(AIOKafkaProducer, "send_offsets_to_transaction", lambda: reach(f"{_writing.get()}: offset sent"))
    _after(AIOKafkaProducer, "commit_transaction", lambda: reach(f"{_writing.get()}: part committed"))
    _after(Publisher, "write_barrier", lambda: reach("recovery: barrier written"))
    _watch_commit_requests(reach)
    replay = Pipeline.replay
    Pipeline.replay = lambda *args: (replay(*args), reach("recovery: replaying"))[0]
    cli.main(["worker", "--web-port=0", *plan.args])


def _adjust(plan):
    if plan.backlog:
        partition.QUIET_SECONDS = float("inf")
    if plan.snapshots == "frequent":  # Each of several transactions, as a large state's are.
        schedule.REPLAY_SECONDS, schedule.WORK_PER_SNAPSHOT = 0.1, 0
        changelog.CHUNK_BYTES, publisher.CHUNKS_PER_TRANSACTION = 64 << 10, 8
    elif plan.snapshots == "eager":
        schedule.REPLAY_SECONDS, schedule.WORK_PER_SNAPSHOT = 0, 0
    elif plan.snapshots == "never":
        schedule.Schedule.is_due = False
    if plan.other_version:
        become_other_version(plan.other_version)


def become_other_version(version):
    """Another reorder buffer, and a sampler that is shown only some of each post's words."""
    buffer.DEPTH = 300 + 100 * version
    feed = Model.feed

    def feed_less(self, ids, times, documents, **options):
        fewer = [msgspec.structs.replace(d, tokens=d.tokens[version % 3 :: 3] or d.tokens) for d in documents]
        return feed(self, ids, times, fewer, **options)

    Model.feed = feed_less


def _watch_write(kind, name, reach, note):
    real = getattr(Publisher, name)

    async def watched(self, *args):
        token = _writing.set(kind)
        reach(f"{kind}: computed")
        await real(self, *args)
        reach(f"{kind}: committed")
        note(self, *args)
        _writing.reset(token)

    setattr(Publisher, name, watched)


def _after(kind, name, then):
    real = getattr(kind, name)

    async def followed(*args, **options):
        result = await real(*args, **options)
        then()
        return result

    setattr(kind, name, followed)


def _watch_commit_requests(reach):
    """The request to commit a step or a manifest has left, and its answer has not been acted on."""
    asked = {}
    send_offset, handle = Publisher._send_offset, EndTxnHandler.handle_response

    async def noting(self):
        asked[self._producer._sender] = _writing.get()
        await send_offset(self)

    def handle_response(self, response):
        reach(f"{asked.pop(self._sender, None)}: commit asked")
        return handle(self, response)

    Publisher._send_offset, EndTxnHandler.handle_response = noting, handle_response


service._load_compiled_code({})
