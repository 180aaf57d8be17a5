"""When a partition's next snapshot is due."""

import time

REPLAY_SECONDS = 3.0
# A large state waits longer, so that snapshots take at most a twentieth of the worker's time.
WORK_PER_SNAPSHOT = 20
# A slow stream would otherwise lean on input so old that retention deletes it.
SNAPSHOT_AGE_SECONDS = 300.0
# Sending runs beside the steps and cannot be timed apart from them, so it is charged by size.
SEND_BYTES_PER_SECOND = 200e6
# The snapshot after a replay waits as if the state were at most this large, which is for two seconds.
CATCH_UP_BYTES = 20_000_000


class Schedule:
    """Follows the steps since the last snapshot, which a recovery would have to redo."""

    def __init__(self) -> None:
        self._cost = 0.0
        self._last = time.monotonic()
        self._since: float | None = None
        self._work = 0.0
        self._urgent = False

    @property
    def unsaved(self) -> bool:
        return self._since is not None

    @property
    def is_due(self) -> bool:
        if self._since is None:
            return False
        now, pause = time.monotonic(), WORK_PER_SNAPSHOT * self._cost
        wanted = self._urgent or self._work >= REPLAY_SECONDS
        return (wanted and now - self._last >= pause) or now - self._since >= SNAPSHOT_AGE_SECONDS

    def note_step(self, seconds: float = 0.0, urgent: bool = False) -> None:
        """An `urgent` step is saved as soon as the snapshots' share of time allows."""
        self._since = self._since or time.monotonic()
        self._work += seconds
        self._urgent |= urgent

    def note_replay(self, size: int) -> None:
        """Of steps after a snapshot of so many bytes. The posts that waited meanwhile come first."""
        self.note_step(urgent=True)
        self.note_cost(0.0, min(size, CATCH_UP_BYTES))

    def note_cost(self, seconds: float, size: int) -> None:
        """Of the last snapshot: the processor time that taking it took, and its bytes."""
        self._cost = seconds + size / SEND_BYTES_PER_SECOND

    def note_snapshot(self) -> None:
        self._last, self._since, self._work, self._urgent = time.monotonic(), None, 0.0, False
