"""The pipeline of one partition: order, de-duplicate, cluster, publish."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, Protocol, Self

from pdhp import Model
from pdhp.settings import Settings
from pdhp.words import Document, tokeniser
from topics.parsing import parse_post
from topics.partitioning import home_partition
from topics.records import Assignment, Post, Rejected
from worker.pipeline import snapshot
from worker.pipeline.buffer import Entry, by_stream
from worker.pipeline.decisions import Decisions, Round, Step, Tape
from worker.pipeline.output import Output
from worker.pipeline.stream import HOUR, Stream

# How far a post's date may be ahead of the time at which it was sent.
SKEW = HOUR
# Causes and ready-made words go into records, and one too large for Kafka would stop the worker for good.
_LONGEST_QUOTE = 1000


class Record(Protocol):
    """A Kafka record. Its timestamp is in milliseconds."""

    @property
    def value(self) -> bytes | None: ...
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int | None: ...


def _latest(record: Record) -> float:
    """The latest date that a record's post can have. Kafka marks an unknown time with -1."""
    sent = record.timestamp
    return math.inf if sent is None or sent < 0 else sent / 1000 + SKEW


def documents_of(posts: Sequence[Post], settings: Settings) -> list[Document]:
    return tokeniser(settings.language).documents(
        [p.title for p in posts],
        [p.url for p in posts],
        [p.selftext for p in posts],
        [p.words and [word[:_LONGEST_QUOTE] for word in p.words] for p in posts],
    )


class Pipeline:
    """Its results depend on the records, their order and the flushes, and never on the batches they come in.

    `given` holds only the settings that the user gave.
    """

    def __init__(self, given: Mapping[str, Any], partition: int = 0, partitions: int = 1) -> None:
        self._partition = snapshot.Partition(partition, partitions, Settings.of(**given))
        self._streams: dict[str, Stream] = {}
        self._unsettled: dict[str, int] = {}
        tokeniser(self.settings.language)  # An unknown language is an error now, not at the first post.

    @property
    def settings(self) -> Settings:
        return self._partition.settings

    @property
    def waiting(self) -> int:
        """How many posts have no outcome yet."""
        return len(self._partition.buffer) + sum(self._unsettled.values())

    @property
    def models(self) -> Mapping[str, Model]:
        """The model of each stream that has had a post within the horizon."""
        return {name: stream.model for name, stream in self._streams.items() if stream.model is not None}

    def feed_records(self, records: Iterable[Record]) -> Output:
        out, decisions = Output(), Decisions()
        number, count = self._partition.number, self._partition.count
        posts, latest = [], []
        for place, record in enumerate(records):
            try:
                post = parse_post(record.value or b"")
                if count > 1 and home_partition(post.stream, count) != number:
                    raise ValueError(
                        f"stream {post.stream!r} belongs on partition {home_partition(post.stream, count)}: "
                        "key each record by its stream and use the murmur2 partitioner"
                    )
            except ValueError as error:
                out.rejected.append(Rejected(str(error)[:_LONGEST_QUOTE], number, record.offset))
                decisions.rejected.append(place)
            else:
                posts.append(post)
                latest.append(_latest(record))
        return self._feed(posts, latest, decisions, out)

    def feed(self, posts: Sequence[Post], now: float) -> Output:
        """Take posts from a file, for which the present stands in for the time of sending."""
        return self._feed(posts, [now + SKEW] * len(posts), Decisions(), Output())

    def flush(self) -> Output:
        """Give every waiting post its outcome."""
        out, tape = Output(), Tape()
        if self.waiting:
            out.decisions = Decisions([], [self._round(tape, out, flush=True)], tape.choices).to_bytes()
        return out

    def replay(self, records: Iterable[Record], decisions: bytes) -> None:
        """Redo a call to `feed_records` just as it was published."""
        recorded = Decisions.from_bytes(decisions)
        rejected = set(recorded.rejected)
        posts, latest = [], []
        for place, record in enumerate(records):
            if place not in rejected:
                try:
                    posts.append(parse_post(record.value or b""))
                except ValueError as error:
                    raise ValueError(
                        f"the record at offset {record.offset} was accepted once and cannot be read now "
                        f"({error}): run the previous version and stop it cleanly before upgrading"
                    ) from error
                latest.append(_latest(record))
        buffer, tape, start = self._partition.buffer, Tape(recorded.choices), 0
        for past in recorded.rounds:
            stop = start + past.arrived - buffer.arrived
            if not start <= stop <= len(posts):
                raise ValueError("a progress record does not match the input that it was made from")
            buffer.add(posts[start:stop], latest[start:stop])
            self._round(tape, Output(), past.flush, past)
            start = stop
        buffer.add(posts[start:], latest[start:])

    def replay_flush(self, decisions: bytes) -> None:
        """Redo a call to `flush` just as it was published."""
        self.replay((), decisions)

    def snapshot(self) -> dict[str, bytes]:
        return snapshot.save(self._partition, self._streams)

    @classmethod
    def restore(
        cls, sections: Mapping[str, bytes], given: Mapping[str, Any], partition: int = 0, partitions: int = 1
    ) -> Self:
        """Settings come from the snapshot. One that is given and differs raises ValueError."""
        self = cls({})
        self._partition, self._streams = snapshot.load(sections, given, partition, partitions)
        self._unsettled = {name: len(s.window.posts) for name, s in self._streams.items() if s.window.posts}
        return self

    def _feed(self, posts: Sequence[Post], latest: list[float], decisions: Decisions, out: Output) -> Output:
        buffer, tape, start = self._partition.buffer, Tape(), 0
        while start < len(posts):
            stop = start + buffer.room
            buffer.add(posts[start:stop], latest[start:stop])
            if not buffer.room:
                decisions.rounds.append(self._round(tape, out, flush=False))
            start = stop
        decisions.choices = tape.choices
        out.decisions = decisions.to_bytes()
        return out

    def _round(self, tape: Tape, out: Output, flush: bool, past: Round | None = None) -> Round:
        """Release posts from the buffer and cluster them, deciding afresh or as in a past round."""
        buffer = self._partition.buffer
        self._look_ahead(buffer.arrivals())
        if past is None:
            groups = by_stream(buffer.release(everything=flush))
        else:
            taken = buffer.take([list(accumulate(step.strides)) for step in past.steps])
            groups = {step.stream: entries for step, entries in zip(past.steps, taken, strict=True)}

        steps: list[Step] = []
        skipped: list[Assignment] = []
        for name, entries in groups.items():
            stream = self._stream(name)
            documents = documents_of([entry[4] for entry in entries], stream.settings)
            if past is None:
                verdicts = stream.timeline.judge(entries, documents, stream.horizon, self._partition.clock)
            else:
                verdicts = past.steps[len(steps)].verdicts
            steps.append(Step(name, [b - a for a, b in pairwise([0] + [e[3] for e in entries])], verdicts))
            skipped += stream.take(entries, documents, verdicts, tape, out)
            self._unsettled[name] = len(stream.window.posts)
        if flush:
            for name in sorted(name for name, posts in self._unsettled.items() if posts):
                self._streams[name].flush(tape, out)
            self._unsettled.clear()

        quiet = self._move_clock([self._streams[name] for name in groups])
        retired = quiet if past is None else past.retired
        for name in retired:
            self._streams[name].close(tape, out)
            self._streams[name].timeline.retire()
            self._unsettled.pop(name, None)
        out.assignments += skipped
        return Round(buffer.arrived, steps, flush, retired)

    def _look_ahead(self, arrivals: list[Entry]) -> None:
        partition = self._partition
        partition.lookahead.hear(arrivals, self.settings.horizon * HOUR)
        for name, entries in by_stream(arrivals).items():
            stream = self._stream(name)
            line = stream.timeline
            if line.heard is None or line.clock >= line.heard - stream.horizon:
                known = (partition.clock - stream.horizon, partition.lookahead.edge)
                line.lookahead.hear(entries, stream.horizon, known)
            else:
                # A backfill that runs behind the other streams: their dates prove nothing about its own.
                line.lookahead.hear(entries, stream.horizon)

    def _move_clock(self, active: list[Stream]) -> list[str]:
        """Move the partition's clock, and name the streams that it has left a horizon behind."""
        partition, before = self._partition, self._partition.clock
        for stream in active:
            line = stream.timeline
            # Silence is counted from now, not from the stream's own clock, which in a backfill is years back.
            line.heard = max(before, line.clock)
            if partition.clock < line.clock <= max(line.lookahead.edge, partition.lookahead.edge):
                partition.clock = line.clock
        if partition.clock == before:
            return []
        quiet = {
            name
            for name, stream in self._streams.items()
            if stream.timeline.heard is not None and partition.clock > stream.timeline.heard + stream.horizon
        }
        return sorted(quiet - {entry[4].stream for entry in partition.buffer.held}) if quiet else []

    def _stream(self, name: str) -> Stream:
        if name not in self._streams:
            self._streams[name] = Stream(name, self.settings)
        return self._streams[name]
