"""One input partition in its owner's hands: when to feed, flush, commit and snapshot.

The pipeline works in its thread while the step before is committed and a snapshot is sent. It is at most one
step ahead of Kafka, and nothing that it has done counts until that step's transaction commits.
"""

import asyncio
import logging
import time
from collections.abc import Coroutine, Sequence
from typing import Any, NamedTuple, Self

import msgspec
from aiokafka import ConsumerRecord

from pdhp.choices import Choices
from pdhp.pipeline import Output
from pdhp.spool import Spool
from pdhp_topics.kafka.connection import Connection
from pdhp_worker.app.schedule import Schedule
from pdhp_worker.app.stats import Stats
from pdhp_worker.app.sweeper import Sweeper
from pdhp_worker.checkpoint.changelog import Progress, Rejections, Snapshot
from pdhp_worker.checkpoint.encoded import Encoded
from pdhp_worker.checkpoint.publisher import Publisher
from pdhp_worker.checkpoint.recovery import Recovered, Rehearsal, recover, with_settings
from pdhp_worker.serving.rejections import RejectionLog
from pdhp_worker.serving.thread import in_pipeline_thread

log = logging.getLogger("pdhp.worker")

QUIET_SECONDS = 0.25
# Each stream may have to be woken, and no outcome of a flush is seen before the last.
FLUSH_STREAMS = 500
# Kafka closes a segment, and so can compact it, only on a write. It also forgets a producer idle for a week.
IDLE_SECONDS = 1200.0


class Fetch(NamedTuple):
    """All committed records of a partition with offsets from `start` to just before `stop`; perhaps none."""

    partition: int
    start: int
    stop: int
    records: Sequence[ConsumerRecord]
    caught_up: bool
    """The broker had nothing beyond `stop`."""
    lag: int = 0


class Background:
    """One write at a time, beside the clustering. Its error is raised by the next call."""

    def __init__(self) -> None:
        self.task: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        if self.task is not None and self.task.done():
            self.task.result()
            self.task = None
        return self.task is not None

    def start(self, write: Coroutine[Any, Any, None]) -> None:
        assert not self.busy
        self.task = asyncio.create_task(write)

    async def finish(self) -> None:
        if self.task is not None:
            await self.task

    async def cancel(self) -> None:
        if self.task is not None:
            self.task.cancel()
            await asyncio.gather(self.task, return_exceptions=True)


class Partition:
    """After any exception the pipeline may be ahead of Kafka, and the object must be closed."""

    def __init__(
        self, publisher: Publisher, state: Recovered, sweeper: Sweeper, rejection_log: RejectionLog
    ) -> None:
        self.pipeline = state.pipeline
        self.pipeline.flush_streams = FLUSH_STREAMS
        self.offset = state.latest.offset
        """The first input offset that the pipeline has not seen."""
        self.finished = False
        """All input there is has its outcome, committed."""
        self.stats = Stats(checkpoint_time=state.manifest.time, checkpoint_bytes=state.manifest.size)
        self._publisher = publisher
        self._sweeper = sweeper
        self._rejection_log, self._rejections = rejection_log, state.latest.rejections
        self._manifest = state.manifest
        self._step = state.latest.step
        self._changed = state.pipeline.changed
        self._schedule = Schedule()
        self._commit, self._upload = Background(), Background()
        self._waiting_since: float | None = None
        self._written = time.monotonic()

    @classmethod
    async def resume(
        cls,
        connection: Connection,
        publisher: Publisher,
        choices: Choices,
        number: int,
        count: int,
        rehearsal: Rehearsal | None = None,
    ) -> Self:
        began = time.monotonic()
        state = await recover(connection, publisher, choices, number, count, rehearsal)
        sweeper = Sweeper(connection, number, count, state.pipeline.unswept)
        self = cls(publisher, state, sweeper, RejectionLog(log, connection.rejected_topic))
        self.stats.recovery_seconds = seconds = time.monotonic() - began
        await self.stats.survey(self.pipeline)
        for name, value in self._changed.items():
            if name in choices.named and (option := getattr(choices.settings, name)) != value:
                outranks = "partition %d: %s is %s from `pdhp set`, which outranks this worker's %s"
                log.warning(outranks, number, name, value, option)
        if not state.manifest.chunks:
            log.info("partition %d: starting at offset %d", number, state.latest.offset)
            await self._write_snapshot(*await self._take_snapshot())  # It fixes the settings.
            return self
        replayed = state.latest.step - state.manifest.step
        resumed = "partition %d: resumed at offset %d in %.1f s, replaying %d steps"
        log.info(resumed, number, state.latest.offset, seconds, replayed)
        if state.manifest.topic_id != publisher.topic_id:  # Format 1 did not name its input.
            await self._write_snapshot(*await self._take_snapshot())
        elif replayed:  # Or repeated crashes would add up.
            self._schedule.note_replay(state.manifest.size)
        self._waiting_since = began - 1  # Posts have waited through the take-over.
        return self

    async def advance(self, fetch: Fetch) -> None:
        """Start to publish what a fetch settles. It may overlap what was read before, but leaves no gap."""
        self._publisher.transactions.wake()
        if fetch.stop < self.offset:
            return
        records = fetch.records
        if fetch.start < self.offset:
            records = [record for record in records if record.offset >= self.offset]
        if fetch.stop > self.offset or self._should_flush(fetch):
            await self._take_step(records, *await in_pipeline_thread(self._work, records, fetch))
        if self._sweeper.poll():
            await self._commit.finish()
            self._schedule.note_step(urgent=True)
            # They keep their own run, which may be an earlier one.
            (encoded := Encoded()).take(corrections := self._sweeper.corrections())
            await self._take_step((), [corrections], encoded, self._progress(self.offset))
        if not self._upload.busy and self._schedule.is_due:
            await self._start_snapshot()
        if not self._commit.busy and time.monotonic() - self._written >= IDLE_SECONDS:
            await self._publisher.write_barrier()
            self._written = time.monotonic()
        done = fetch.caught_up and not self.pipeline.waiting
        if done:
            await self._commit.finish()
        self.finished = done and not self._sweeper.busy
        self._rejection_log.note()
        self.stats.lag = fetch.lag
        await self.stats.survey(self.pipeline)

    async def rest(self) -> None:
        """Commit the last step, and write nothing more until the next call of `advance` or `save`."""
        await self._commit.finish()
        await self._publisher.transactions.rest()

    async def save(self) -> None:
        """Leave the next owner nothing to replay. Waiting posts go into the snapshot unflushed."""
        self._publisher.transactions.wake()
        await self._upload.finish()
        if self._schedule.unsaved:
            await self._start_snapshot()
            await self._upload.finish()

    async def close(self) -> None:
        self._rejection_log.flush()
        self._sweeper.cancel()
        await self._commit.cancel()
        await self._upload.cancel()

    def _should_flush(self, fetch: Fetch) -> bool:
        # Counted from when nothing last waited: the buffer may hold one post while others pass through it.
        if not self.pipeline.waiting:
            self._waiting_since = None
            return False
        self._waiting_since = self._waiting_since or time.monotonic()
        return fetch.caught_up and time.monotonic() - self._waiting_since >= QUIET_SECONDS

    def _work(
        self, records: Sequence[ConsumerRecord], fetch: Fetch
    ) -> tuple[list[Output], Encoded, Progress]:
        """Runs in the pipeline's thread."""
        began, encoded = time.monotonic(), Encoded(self._manifest.run)
        if records and self._waiting_since is None:
            self._waiting_since = began
        fed = self.pipeline.feed_records(records, encoded.take) if records else None
        flushed = self.pipeline.flush() if self._should_flush(fetch) else None
        if not self.pipeline.waiting:
            self._waiting_since = None
        outputs = [out for out in (fed, flushed) if out is not None]
        for out in outputs:
            encoded.take(out)
        if rejected := encoded.rejected:
            before = self._rejections.count if self._rejections else 0
            self._rejections = Rejections(before + len(rejected), rejected[-1].offset, rejected[-1].cause)
        self._schedule.note_step(time.monotonic() - began, urgent=any(out.forgets for out in outputs))
        progress = msgspec.structs.replace(
            self._progress(fetch.stop),
            records=len(records),
            fed=None if fed is None else fed.decisions,
            flushed=None if flushed is None else flushed.decisions,
            clocks=self.pipeline.clocks(set(encoded.streams)),
        )
        return outputs, encoded, progress

    def _progress(self, offset: int) -> Progress:
        waiting, changed = self.pipeline.waiting, self.pipeline.changed
        return Progress(self._step + 1, offset, 0, None, None, waiting, {}, self._rejections, changed)

    async def _take_step(
        self, records: Sequence[ConsumerRecord], outputs: list[Output], encoded: Encoded, progress: Progress
    ) -> None:
        async def commit() -> None:
            await self._publisher.publish(encoded, progress)
            self._sweeper.note(outputs, encoded.event_keys)
            for name, value in sorted(progress.changed.items() - self._changed.items()):
                log.info("partition %d: `pdhp set` made %s %s", self._publisher.partition, name, value)
            self._changed = progress.changed
            self._rejection_log.note(encoded.rejected)
            self.stats.count(records, encoded, progress.waiting)

        await self._commit.finish()
        self._commit.start(commit())
        self._step, self.offset, self._written = progress.step, progress.offset, time.monotonic()

    async def _start_snapshot(self) -> None:
        taken = await self._take_snapshot()
        committed = self._commit.task

        async def upload() -> None:
            # It wakes when its own step is committed, and so before the next step's commit can be started.
            if committed is not None:
                await committed
            await self._write_snapshot(*taken)

        self._upload.start(upload())

    async def _take_snapshot(self) -> tuple[Snapshot, float]:
        def take() -> tuple[Snapshot, float]:
            began, pipeline = time.thread_time(), self.pipeline
            snapshot = Snapshot(pipeline.snapshot(Spool()), pipeline.clocks(), pipeline.forgotten)
            return snapshot, time.thread_time() - began

        self._schedule.note_snapshot()
        self._manifest = msgspec.structs.replace(
            with_settings(self._manifest, self.pipeline),
            number=self._manifest.number + 1,
            step=self._step,
            offset=self.offset,
            waiting=self.pipeline.waiting,
            rejections=self._rejections,
            time=time.time(),
        )
        return await in_pipeline_thread(take)

    async def _write_snapshot(self, snapshot: Snapshot, seconds: float) -> None:
        manifest, size = self._manifest, sum(map(len, snapshot.sections.values()))
        await self._publisher.write_snapshot(manifest, snapshot)
        self._schedule.note_cost(seconds, size)
        self.stats.snapshots += 1
        self.stats.snapshot_seconds += seconds
        self.stats.checkpoint_time, self.stats.checkpoint_bytes = manifest.time, size
