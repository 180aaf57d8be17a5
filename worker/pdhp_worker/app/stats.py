"""What one partition has done in this worker's hands, for metrics and health checks."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pdhp.pipeline import Pipeline, Record
from pdhp_worker.checkpoint.encoded import Encoded
from pdhp_worker.serving.thread import in_pipeline_thread

LATENCY_BOUNDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 3600.0)
SURVEY_SECONDS = 2.0


@dataclass
class Latency:
    """A histogram of the seconds from a record's Kafka time to the commit of its outcome.

    Records are taken to leave in the order they came, which the reorder buffer changes only a little.
    """

    counts: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BOUNDS) + 1))
    """For each of LATENCY_BOUNDS and then infinity; not cumulative."""
    total: float = 0.0
    _sent: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))

    def observe(self, arrivals: Sequence[Record], waiting: int) -> None:
        sent = np.append(self._sent, np.array([record.timestamp for record in arrivals], float) / 1000)
        done, self._sent = np.split(sent, [max(len(sent) - waiting, 0)])
        seconds = np.maximum(time.time() - done[done > 0], 0)
        added = np.bincount(np.searchsorted(LATENCY_BOUNDS, seconds), minlength=len(self.counts))
        self.counts = (added + self.counts).tolist()
        self.total += float(seconds.sum())


@dataclass
class Stats:
    """Counts are of committed work, and start from zero at each take-over."""

    lag: int = 0
    """Offsets between the last commit and the end of the partition, as of the last fetch."""
    posts: int = 0
    """Outcomes published, those of skipped posts included."""
    late: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    rejected: int = 0
    events: int = 0
    latency: Latency = field(default_factory=Latency)
    recovery_seconds: float = 0.0
    snapshots: int = 0
    snapshot_seconds: float = 0.0
    """The time that all those snapshots kept the partition from clustering."""
    checkpoint_time: float = 0.0
    """When the current snapshot was made, in seconds since 1970."""
    checkpoint_bytes: int = 0
    waiting: int = 0
    streams: int = 0
    live_clusters: int = 0
    _surveyed: float | None = None

    async def survey(self, pipeline: Pipeline) -> None:
        """Counting clusters visits every stream, so it is done only now and then."""
        self.waiting, now = pipeline.waiting, time.monotonic()
        if self._surveyed is None or now - self._surveyed >= SURVEY_SECONDS:
            models, self._surveyed = await in_pipeline_thread(lambda: pipeline.models), now
            self.streams, self.live_clusters = len(models), models.live

    def count(self, records: Sequence[Record], output: Encoded, waiting: int) -> None:
        self._surveyed = self._surveyed if self.posts else None
        self.latency.observe(records, waiting)
        self.posts += len(output.streams)
        self.late += output.late
        self.skipped += output.skipped
        self.rejected += len(output.rejected)
        self.events += len(output.event_keys)
