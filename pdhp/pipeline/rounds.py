"""A round releases posts from the buffer, judges them, and hands them to their streams."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, chain
from operator import sub
from typing import NamedTuple

from pdhp.errors import UserError
from pdhp.pipeline.buffer import by_stream
from pdhp.pipeline.clocks import Clocks
from pdhp.pipeline.decisions import Round, Step
from pdhp.pipeline.notices import Notices
from pdhp.pipeline.parts import Part
from pdhp.pipeline.reading import RoundReader
from pdhp.pipeline.snapshot import PartitionState
from pdhp.pipeline.stream import Stream, Turn
from pdhp.pipeline.streams import Streams
from pdhp.records import Outcome, Rejected

# One flush settles about so many posts at most, which bounds its memory and its transaction.
FLUSH_POSTS = 16_384

Parts = Mapping[Stream, Part]


class Released(NamedTuple):
    arrived: int  # the posts that had come by then
    parts: dict[str, Part]
    in_past: set[int]  # their keys that the partition's `Past` has


class Rounds:
    def __init__(self, partition: PartitionState, streams: Streams) -> None:
        self._partition, self._streams = partition, streams
        self._unsettled = {name for name in streams if streams.facts(name).waiting}
        self.in_windows = sum(streams.facts(name).waiting for name in self._unsettled)
        """Posts that were released and have no outcome yet."""
        self.reader = RoundReader(streams)
        self._flushed_to = ""
        self._notices = Notices()
        self._clocks = Clocks(partition, streams, self._notices)

    def release(self, everything: bool = False, past: Round | None = None) -> Released:
        """The first half of a round, which needs nothing from any model."""
        partition, buffer = self._partition, self._partition.buffer
        self._clocks.hear(tell=past is None)
        if past is None:
            groups = by_stream(buffer.release(everything))
        else:
            taken = buffer.take([list(accumulate(step.strides)) for step in past.steps])
            groups = {step.stream: entries for step, entries in zip(past.steps, taken, strict=True)}
        parts = {name: Part.of(name, entries) for name, entries in groups.items()}
        in_past = partition.past.among(list(chain.from_iterable(part.keys for part in parts.values())))
        released = Released(buffer.arrived, parts, in_past)
        with self._naming(released):
            # A replay goes by its verdicts, which may be those of a version that remembered other ids.
            self.reader.read(
                list(parts.values()), set if past else partial(self._known, released), buffer.documents
            )
        return released

    def run_all(self, coming: Iterator[Released], turn: Turn) -> Iterator[Round]:
        """Rounds that are no flushes. Each is released while the sampler works on the one before."""
        ready: list[Released | None] = []

        def fetch() -> None:
            ready.append(next(coming, None))

        fetch()
        while released := ready.pop():
            yield self.run(released, turn, 0, None, fetch)
            if not ready:
                turn.chores.do()

    def run(
        self,
        released: Released,
        turn: Turn,
        flushed: int,
        past: Round | None,
        fetch: Callable[[], None] | None = None,
    ) -> Round:
        """Decide afresh, or as in a past round. A flush settles at most `flushed` streams; 0 is no flush.

        `fetch` becomes a chore as soon as the next round may be released.
        """
        settled_before = turn.tape.settled
        with self._naming(released):
            parts = {self._streams[name]: part for name, part in released.parts.items()}
            steps = self._judge(parts, self._known(released), flushed > 0) if past is None else past.steps
            quiet = self._follow(parts, steps, tell=past is None)
            retired = quiet if past is None else past.retired
            if fetch and not retired:
                turn.chores.append(fetch)
            skipped, rejected = self._hand_out(parts, steps, turn)
            after = self._flushed_to if past is None else past.after
            unflushed = self._flush(turn, after, flushed, past) if flushed else 0
            self._retire(retired, turn)
        settled = turn.tape.settled - settled_before + len(skipped) + len(rejected)
        self.in_windows += sum(len(part.posts) for part in parts.values()) - settled

        def finish() -> None:
            turn.out.assignments += skipped
            turn.out.rejected += rejected
            self._streams.limit_titles(settled)

        turn.chores.append(finish)
        self._tidy(turn)
        if fetch and retired:
            turn.chores.append(fetch)
        return Round(released.arrived, steps, flushed > 0, retired, unflushed, after=after)

    def catch_up(self, clock: float, turn: Turn) -> None:
        self._retire(self._clocks.reach(clock), turn)

    @contextmanager
    def _naming(self, released: Released) -> Iterator[None]:
        """A bug's message names the posts that were in hand."""
        try:
            yield
        except (UserError, OSError):
            raise
        except Exception as error:
            posts = [post for part in released.parts.values() for post in part.posts]
            posts += [post for stream in self._streams.awake() for post in stream.window.posts]
            dates = [post.created_utc for post in posts]
            where = f"the posts dated {min(dates, default=0)} to {max(dates, default=0)}"
            if offsets := [post.offset for post in posts if post.offset is not None]:
                where = f"offsets {min(offsets)} to {max(offsets)} of partition {self._partition.number}"
            raise RuntimeError(f"a bug in pdhp stopped it at {where}") from error

    def _known(self, released: Released) -> set[int]:
        """The keys that were seen in earlier rounds."""
        streams, parts = self._streams, released.parts.items()
        return released.in_past.union(*[streams[name].timeline.among(part.keys) for name, part in parts])

    def _judge(self, parts: Parts, known: set[int], flush: bool) -> list[Step]:
        partition, steps = self._partition, []
        for stream, part in parts.items():
            verdicts = stream.timeline.judge(
                part, known, stream.horizon, partition.clock, partition.buffer.leads
            )
            strides = list(map(sub, part.numbers, (0, *part.numbers)))
            steps.append(
                Step(stream.name, strides, verdicts, not flush and stream.is_worth_a_call(len(strides)))
            )
        return steps

    def _follow(self, parts: Parts, steps: list[Step], tell: bool) -> list[str]:
        """Move the clocks, and name the streams that have gone quiet."""
        let_go: list[int] = []
        for (stream, part), step in zip(parts.items(), steps, strict=True):
            self._partition.buffer.drop_leads(part.numbers)
            line, before = stream.timeline, stream.timeline.clock
            let_go += line.follow(part, step.verdicts, stream.horizon)
            if tell:
                self._notices.clock(stream.name, before, line.clock, len(part.posts), step.verdicts)
        self._partition.past.add(let_go)
        return self._clocks.move(parts)

    def _hand_out(self, parts: Parts, steps: list[Step], turn: Turn) -> tuple[list[Outcome], list[Rejected]]:
        """Returns what became of the posts that went to no model."""
        skipped, rejected = [], []
        for (stream, part), step in zip(parts.items(), steps, strict=True):
            for place, outcome in stream.take(part, step, turn).items():
                cause, offset = self.reader.causes.pop(part.numbers[place], None), part.posts[place].offset
                if cause and outcome.skipped == "no words":
                    rejected.append(Rejected(cause, self._partition.number, -1 if offset is None else offset))
                else:
                    skipped.append(outcome)
            self._unsettled.add(stream.name)
            self._streams.put_down(stream)
        return skipped, rejected

    def _tidy(self, turn: Turn) -> None:
        if self._streams.crowded:
            turn.chores.do()  # A stream must not fall asleep before its titles are in.
            self._streams.tidy()

    def _retire(self, names: list[str], turn: Turn) -> None:
        for name in names:
            self._streams[name].close(turn)
            self._partition.past.add(self._streams.retire(name))
            self._notices.forget(name)
            self._unsettled.discard(name)

    def _flush(self, turn: Turn, after: str, most: int, past: Round | None) -> int:
        """Settle streams in order of name, and return how many are left.

        It starts `after` the one where the last flush stopped, so that new posts cannot keep any waiting.
        """
        streams = self._streams
        waiting = {name: posts for name in self._unsettled if (posts := streams.facts(name).waiting)}
        names = sorted(waiting, key=lambda name: (name <= after, name))
        if past is None:
            count = min(bisect_left(list(accumulate(map(waiting.__getitem__, names))), FLUSH_POSTS) + 1, most)
        else:
            count = len(names) - past.unflushed
        for name in names[:count]:
            streams[name].flush(turn)
            streams.put_down(streams[name])
            self._tidy(turn)
        self._unsettled = set(names[count:])
        self._flushed_to = names[count - 1] if self._unsettled else ""
        return len(self._unsettled)
