"""One input partition in its owner's hands: when to feed, flush and snapshot."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from aiokafka import ConsumerRecord

from topics.connection import Connection
from worker.app.changelog import Manifest, Progress
from worker.app.publisher import Publisher
from worker.app.recovery import Recovered, recover
from worker.app.stats import Stats

log = logging.getLogger("pdhp.worker")

QUIET_SECONDS = 0.25
REPLAY_SECONDS = 3.0
# A large state waits longer, so that snapshots take at most a twentieth of the worker's time.
WORK_PER_SNAPSHOT = 20
# A slow stream would otherwise lean on input so old that retention deletes it.
SNAPSHOT_AGE_SECONDS = 300.0


class Fetch(NamedTuple):
    """All committed records of a partition with offsets from `start` to just before `stop`; perhaps none."""

    partition: int
    start: int
    stop: int
    records: Sequence[ConsumerRecord]
    caught_up: bool
    """The broker had nothing beyond `stop`."""
    lag: int = 0


@dataclass
class Unsaved:
    """The steps since the last snapshot, which a recovery would have to redo."""

    seconds: float = 0.0
    since: float = field(default_factory=time.monotonic)

    def is_due(self, snapshot_seconds: float) -> bool:
        too_long = self.seconds >= max(REPLAY_SECONDS, WORK_PER_SNAPSHOT * snapshot_seconds)
        return too_long or time.monotonic() - self.since >= SNAPSHOT_AGE_SECONDS


class Partition:
    """After any exception the pipeline may be ahead of Kafka, and the object must be dropped."""

    def __init__(self, topic: str, partitions: int, publisher: Publisher, state: Recovered) -> None:
        self.pipeline = state.pipeline
        self.offset = state.offset
        self.finished = False
        """All input there is has its outcome."""
        self.stats = Stats()
        self._topic = topic
        self._partitions = partitions
        self._publisher = publisher
        self._step = state.step
        self._waiting_since: float | None = None
        self._unsaved: Unsaved | None = None
        self._snapshot_seconds = 0.0

    @classmethod
    async def resume(
        cls, connection: Connection, publisher: Publisher, given: Mapping[str, Any], number: int, count: int
    ) -> Self:
        began = time.monotonic()
        state = await recover(connection, publisher, given, number, count)
        partition = cls(connection.submissions_topic, count, publisher, state)
        partition.stats.recovery_seconds = time.monotonic() - began
        if state.replayed is None:
            log.info("partition %d: starting at offset %d", number, state.offset)
        else:
            resumed = "partition %d: resumed at offset %d in %.1f s, replaying %d steps"
            log.info(resumed, number, state.offset, time.monotonic() - began, state.replayed)
        # The first snapshot fixes the settings. One after a replay keeps repeated crashes from adding up.
        if state.replayed != 0:
            await partition._snapshot()
        return partition

    async def advance(self, fetch: Fetch) -> None:
        """Publish what a fetch settles. It may overlap what was read before, but must leave no gap."""
        if fetch.stop < self.offset:
            return
        records = fetch.records
        if fetch.start < self.offset:
            records = [record for record in records if record.offset >= self.offset]
        began = time.monotonic()
        fed = self.pipeline.feed_records(records) if records else None
        flushed = self.pipeline.flush() if self._has_waited(began) and fetch.caught_up else None
        if not self.pipeline.waiting:
            self._waiting_since = None
        if fetch.stop > self.offset or flushed is not None:
            self._unsaved = self._unsaved or Unsaved()
            self._unsaved.seconds += time.monotonic() - began
            progress = Progress(
                step=self._step + 1,
                offset=fetch.stop,
                records=len(records),
                fed=None if fed is None else fed.decisions,
                flushed=None if flushed is None else flushed.decisions,
            )
            outputs = [out for out in (fed, flushed) if out is not None]
            await self._publisher.publish(outputs, progress)
            self.stats.count(records, outputs, self.pipeline.waiting)
            self._step, self.offset = progress.step, progress.offset
        self.stats.lag = fetch.lag
        self.finished = fetch.caught_up and not self.pipeline.waiting
        if self._unsaved and self._unsaved.is_due(self._snapshot_seconds):
            await self._snapshot()

    async def save(self) -> None:
        """Leave the next owner nothing to replay. Waiting posts go into the snapshot unflushed."""
        if self._unsaved:
            await self._snapshot()

    def _has_waited(self, now: float) -> bool:
        # Counted from when nothing last waited: the buffer may hold one post while others pass through it.
        if self._waiting_since is None and self.pipeline.waiting:
            self._waiting_since = now
        return self._waiting_since is not None and now - self._waiting_since >= QUIET_SECONDS

    async def _snapshot(self) -> None:
        began = time.monotonic()
        manifest = Manifest(
            step=self._step, offset=self.offset, topic=self._topic, partitions=self._partitions
        )
        sections = self.pipeline.snapshot()
        await self._publisher.write_snapshot(manifest, sections)
        self.stats.checkpoint_time, self.stats.checkpoint_bytes = (
            time.time(),
            sum(map(len, sections.values())),
        )
        self._unsaved = None
        self._snapshot_seconds = time.monotonic() - began
