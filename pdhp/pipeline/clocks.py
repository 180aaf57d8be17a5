"""Which dates of a partition's arriving posts are believed, and the clock that its streams share."""

from collections.abc import Iterable

from pdhp.pipeline.buffer import Entry, by_stream
from pdhp.pipeline.notices import Notices
from pdhp.pipeline.snapshot import PartitionState
from pdhp.pipeline.stream import Stream
from pdhp.pipeline.streams import Streams
from pdhp.records.times import HOUR


class Clocks:
    def __init__(self, partition: PartitionState, streams: Streams, notices: Notices) -> None:
        self._partition, self._streams, self._notices = partition, streams, notices

    def hear(self, tell: bool) -> None:
        """Take in the posts that came since the last release. Without `tell` nothing is logged."""
        buffer = self._partition.buffer
        groups = by_stream(buffer.fresh)
        if most := self._leads(groups, tell):
            buffer.believe(most)
            groups = by_stream(buffer.fresh)
        self._look_ahead(buffer.arrivals(), groups)

    def _leads(self, groups: dict[str, list[Entry]], tell: bool) -> dict[str, float]:
        """How far to believe waiting posts that agree on being dated ahead, by their order of arrival."""
        leads, most = self._partition.buffer.leads, {}
        for name, entries in groups.items():
            lead = self._streams[name].timeline.lead
            if leads or lead.latest:
                most[name] = lead.hear(entries, leads)
                if tell:
                    self._notices.lead(name, lead.believed)
        return most

    def _look_ahead(self, arrivals: list[Entry], groups: dict[str, list[Entry]]) -> None:
        partition = self._partition
        partition.lookahead.hear(arrivals, partition.settings.horizon * HOUR)
        for name, entries in groups.items():
            stream = self._streams[name]
            line = stream.timeline
            if line.heard is None or line.clock >= line.heard - stream.horizon:
                known = (partition.clock - stream.horizon, partition.lookahead.edge)
                line.lookahead.hear(entries, stream.horizon, known)
            else:
                # A backfill that runs behind the other streams: their dates prove nothing about its own.
                line.lookahead.hear(entries, stream.horizon)

    def move(self, active: Iterable[Stream]) -> list[str]:
        """Move the partition's clock, and name the streams that it has left a horizon behind."""
        partition, clock = self._partition, self._partition.clock
        for stream in active:
            line = stream.timeline
            # Silence is counted from now, not from the stream's own clock, which in a backfill is years back.
            self._streams.hear(stream, max(partition.clock, line.clock))
            if clock < line.clock <= max(line.lookahead.edge, partition.lookahead.edge):
                clock = line.clock
        return self.reach(clock)

    def reach(self, clock: float) -> list[str]:
        """As `move`, to a time that is known."""
        partition = self._partition
        if clock <= partition.clock:
            return []
        partition.clock = clock
        return self._streams.quiet(clock - partition.settings.horizon * HOUR, partition.buffer.held)
