"""A step's output as the keys and values of Kafka records."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from pdhp.records import ClusterEvent, Rejected
from pdhp_topics.kafka.sending import KeyValue

if TYPE_CHECKING:
    from pdhp.pipeline import Output

_encode = msgspec.json.Encoder().encode


def event_keys(events: list[ClusterEvent]) -> list[bytes]:
    return [f"{event.stream}/{event.cluster}".encode() for event in events]


def event_records(events: list[ClusterEvent]) -> Iterator[KeyValue]:
    return zip(event_keys(events), map(_encode, events), strict=True)


class Encoded:
    """It takes the output round by round: objects still in the cache cost far less to read and free."""

    def __init__(self, run: int = 0) -> None:
        """A `run` is put on every assignment and event."""
        self._run = run
        self.streams: list[str] = []  # of the assignments
        self.event_keys: list[bytes] = []
        self.rejected: list[Rejected] = []
        self.late = 0
        self.skipped = Counter[str]()
        self._assignments: list[bytes] = []
        self._events: list[bytes] = []

    def take(self, out: "Output") -> None:
        """Leaves it no records."""
        outcomes, events = out.assignments, out.events
        if self._run:
            for outcome in outcomes:
                outcome.run = self._run
            for event in events:
                event.run = self._run
        self.streams += [outcome.stream for outcome in outcomes]
        self.late += sum([outcome.late for outcome in outcomes])
        self.skipped.update([outcome.skipped for outcome in outcomes if outcome.skipped])
        self._assignments += map(_encode, outcomes)
        self.event_keys += event_keys(events)
        self._events += map(_encode, events)
        self.rejected += out.rejected
        out.assignments, out.events, out.rejected = [], [], []

    def assignments(self) -> Iterator[KeyValue]:
        return zip(map(str.encode, self.streams), self._assignments, strict=True)

    def events(self) -> Iterator[KeyValue]:
        return zip(self.event_keys, self._events, strict=True)

    def rejections(self) -> Iterator[KeyValue]:
        return ((None, _encode(each)) for each in self.rejected)
