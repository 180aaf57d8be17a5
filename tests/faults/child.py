"""What runs in the harness's processes: a real worker, router or ingest, with a trap set in it if asked.

A fork server imports this once, so that a worker starts in a tenth of a second with its code compiled.
"""

import asyncio
import contextlib
import contextvars
import gc
import importlib
import os
import signal
import sys
from dataclasses import dataclass, field

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.producer.sender import EndTxnHandler

from pdhp import Model
from pdhp.choices import Choices
from pdhp.pipeline import Pipeline, buffer
from pdhp_topics.ingest.pacing import Pace
from pdhp_topics.kafka import transactions
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.places import Place
from pdhp_worker import cli
from pdhp_worker.app import partition, schedule, service
from pdhp_worker.checkpoint import changelog, publisher
from pdhp_worker.checkpoint.publisher import Publisher
from pdhp_worker.router import merge
from tests.faults import agents

STEP = ["computed", "begun", "records sent", "offset sent", "commit asked", "committed"]
SNAPSHOT = ["computed", "begun", "records sent", "part committed", "offset sent", "commit asked", "committed"]
RECOVERY = ["barrier written", "replaying"]
POINTS = [
    *(f"step: {point}" for point in STEP),
    *(f"snapshot: {point}" for point in SNAPSHOT),
    *(f"recovery: {point}" for point in RECOVERY),
]
FEED_POINTS = ["begun", "records sent", "place sent", "commit asked", "committed"]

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
    agent: tuple | None = None
    """A user's: how it behaves, and the file that it writes to."""
    feeder: bool = False
    """A router or an ingest: `args` is the whole command."""
    impatient: bool = False
    """It waits 8 s for an answer, not 40, and 12 s for a transaction."""


def work(plan, env, log, steps, offsets, snapshots):
    """Run the command. The last three are shared memory that it keeps up to date."""
    os.nice(5)  # The brokers and the proxies serve every process, and must not queue behind them all.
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

    if plan.feeder:
        _watch_feeder(reach, steps)
        paced = ["--speed=1", "--allow-old"] if plan.args[0] == "ingest" and plan.backlog else []
        cli.main([*plan.args, *paced])  # It exits.

    def committed_step(self, outputs, progress):
        steps.value += 1
        offsets[self.partition] = max(progress.offset, offsets[self.partition])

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
    cli.main(["worker", "--web-port=0", *plan.args], plan.agent and agents.adding(*plan.agent))


def _adjust(plan):
    if plan.impatient:
        options = Connection.client_options
        Connection.client_options = lambda self: options(self) | {"request_timeout_ms": 8000}
        transactions.SECONDS = publisher.TRANSACTION_SECONDS = 12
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
    feed = Model.settle

    def feed_less(self, ids, times, documents, **options):
        fewer = [msgspec.structs.replace(d, tokens=d.tokens[version % 3 :: 3] or d.tokens) for d in documents]
        return feed(self, ids, times, fewer, **options)

    Model.settle = feed_less


def _watch_feeder(reach, steps):
    """Many small transactions, with traps in each."""
    moving_to, handle = Place.moving_to, EndTxnHandler.handle_response
    moving = False

    @contextlib.asynccontextmanager
    async def watched(self, place):
        nonlocal moving
        async with moving_to(self, place):
            moving = True
            reach("begun")
            yield
            reach("records sent")
        moving = False
        reach("committed")
        steps.value += 1

    async def trickle(self, posts):
        for start in range(0, len(posts), 2):
            yield posts[start : start + 2]
            await asyncio.sleep(0.15)

    merge.BACKFILL_WAIT_SECONDS, Pace.release, Place.moving_to = 0, trickle, watched
    _after(Place, "_write", lambda: moving and reach("place sent"))
    EndTxnHandler.handle_response = lambda *args: (moving and reach("commit asked"), handle(*args))[1]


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


service.warm(Choices())
# Once here, not in every process.
for name in "worker", "route", "ingest":
    cli.cli.get_command(None, name)
importlib.import_module("pdhp_worker.router.service")
gc.freeze()
