"""A round releases posts from the buffer, judges them, and hands them to their streams."""

from bisect import bisect_left
from collections.abc import Mapping
from itertools import accumulate, chain
from operator import sub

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

    def run(self, turn: Turn, flushed: int, past: Round | None) -> Round:
        """Decide afresh, or as in a past round. A flush settles at most `flushed` streams; 0 is no flush."""
        buffer, streams = self._partition.buffer, self._streams
        self._clocks.hear(tell=past is None)
        if past is None:
            groups = by_stream(buffer.release(everything=flushed > 0))
        else:
            taken = buffer.take([list(accumulate(step.strides)) for step in past.steps])
            groups = {step.stream: entries for step, entries in zip(past.steps, taken, strict=True)}
        parts = {streams[name]: Part.of(name, entries) for name, entries in groups.items()}
        try:
            return self._cluster(parts, turn, flushed, past)
        except (UserError, OSError):
            raise
        except Exception as error:
            raise RuntimeError(f"a bug in pdhp stopped it at {self._in_hand(parts)}") from error

    def catch_up(self, clock: float, turn: Turn) -> None:
        self._retire(self._clocks.reach(clock), turn)

    def _in_hand(self, parts: Parts) -> str:
        """Names the posts that the models were at work on."""
        posts = [post for part in parts.values() for post in part.posts]
        posts += [post for stream in self._streams.awake() for post in stream.window.posts]
        if offsets := [post.offset for post in posts if post.offset is not None]:
            return f"offsets {min(offsets)} to {max(offsets)} of partition {self._partition.number}"
        dates = [post.created_utc for post in posts]
        return f"the posts dated {min(dates, default=0)} to {max(dates, default=0)}"

    def _cluster(self, parts: Parts, turn: Turn, flushed: int, past: Round | None) -> Round:
        partition, settled_before = self._partition, turn.tape.settled
        # A replay goes by its verdicts, which may be those of a version that remembered other ids.
        known = self._known(parts) if past is None else set()
        self.reader.read(list(parts.values()), known, partition.buffer.documents)
        steps = (
            [self._judge(*each, known, flushed > 0) for each in parts.items()] if past is None else past.steps
        )
        skipped: list[Outcome] = []
        rejected: list[Rejected] = []
        let_go: list[int] = []
        for (stream, part), step in zip(parts.items(), steps, strict=True):
            partition.buffer.drop_leads(part.numbers)
            line, before = stream.timeline, stream.timeline.clock
            let_go += line.follow(part, step.verdicts, stream.horizon)
            if past is None:
                self._notices.clock(stream.name, before, line.clock, len(part.posts), step.verdicts)
            for place, outcome in stream.take(part, step, turn).items():
                if (
                    cause := self.reader.causes.pop(part.numbers[place], None)
                ) and outcome.skipped == "no words":
                    offset = part.posts[place].offset
                    rejected.append(Rejected(cause, partition.number, -1 if offset is None else offset))
                else:
                    skipped.append(outcome)
            self._unsettled.add(stream.name)
            self._streams.put_down(stream)
            self.in_windows += len(part.posts)
        partition.past.add(let_go)

        quiet = self._clocks.move(parts)
        after = self._flushed_to if past is None else past.after
        unflushed = self._flush(turn, after, flushed, past) if flushed else 0
        retired = quiet if past is None else past.retired
        self._retire(retired, turn)
        settled = turn.tape.settled - settled_before + len(skipped) + len(rejected)
        self.in_windows -= settled

        def finish() -> None:
            turn.out.assignments += skipped
            turn.out.rejected += rejected
            self._streams.limit_titles(settled)

        turn.chores.append(finish)
        self._tidy(turn)
        return Round(partition.buffer.arrived, steps, flushed > 0, retired, unflushed, after=after)

    def _known(self, parts: Parts) -> set[int]:
        """The keys that were seen in earlier rounds."""
        known = self._partition.past.among(list(chain.from_iterable(part.keys for part in parts.values())))
        return known.union(*[stream.timeline.among(part.keys) for stream, part in parts.items()])

    def _judge(self, stream: Stream, part: Part, known: set[int], flush: bool) -> Step:
        partition, numbers = self._partition, part.numbers
        verdicts = stream.timeline.judge(part, known, stream.horizon, partition.clock, partition.buffer.leads)
        strides = list(map(sub, numbers, (0, *numbers)))
        return Step(stream.name, strides, verdicts, not flush and stream.is_worth_a_call(len(numbers)))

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
