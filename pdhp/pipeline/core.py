"""The pipeline of one partition: order, de-duplicate, cluster, publish."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

from pdhp.changes import changed
from pdhp.choices import DEFAULTS, Choices
from pdhp.chores import Chores
from pdhp.errors import DamagedStateError, UserError
from pdhp.pipeline import snapshot
from pdhp.pipeline.decisions import Decisions, Round, Tape
from pdhp.pipeline.documents import documents_of
from pdhp.pipeline.forgetting import blank
from pdhp.pipeline.intake import Batch, Record, sort_records
from pdhp.pipeline.output import Output
from pdhp.pipeline.rounds import FLUSH_POSTS, Released, Rounds
from pdhp.pipeline.sleeping import Models
from pdhp.pipeline.stream import Turn
from pdhp.pipeline.streams import Streams
from pdhp.pipeline.views import StreamState, view
from pdhp.records import Change, Forget, Post
from pdhp.records.parsing import is_placeholder
from pdhp.settings import Settings
from pdhp.spool import Section, Spool

Taker = Callable[[Output], None]

_MISMATCH = "a progress record does not match the input that it was made from"


class Pipeline:
    """Its results depend on the records, their order and the flushes, and never on the batches they come in.

    Without `quoting` it keeps no titles, and gives no events but merges. Its snapshots then lack them too.
    Its themes come in `Output.themes` instead, unless it is spared `themes` as well.
    Without `lone_endings` it gives no `ended` event for a cluster of one post.
    """

    titled = False
    """Whether assignments carry their posts' titles and links. It is no part of the state."""
    flush_streams = FLUSH_POSTS
    """The most streams that one flush settles. Nor is this."""
    _lone_endings = True

    def __init__(
        self,
        choices: Choices = DEFAULTS,
        partition: int = 0,
        partitions: int = 1,
        *,
        quoting: bool = True,
        themes: bool = True,
        lone_endings: bool = True,
    ) -> None:
        languages = dict(choices.stream_languages)
        shared = snapshot.PartitionState(partition, partitions, choices.settings, languages)
        resting = shared.resting if themes else None
        self._start(shared, Streams(shared.settings, languages, shared.retired, resting, quoting), choices)
        self._lone_endings = lone_endings

    def _start(self, partition: snapshot.PartitionState, streams: Streams, choices: Choices) -> None:
        self._partition, self._streams = partition, streams
        self._given_fields = choices.fields
        self._unerased: set[str] = set()
        self._rounds = Rounds(partition, streams)
        # An unknown language is an error now, not at the first post.
        for settings in {partition.settings, *map(streams.settings_of, partition.languages)}:
            documents_of([], settings)

    @property
    def settings(self) -> Settings:
        return self._partition.settings

    @property
    def changed(self) -> dict[str, Any]:
        """The settings that were changed since its start, with their values."""
        return dict(self._partition.changed)

    @property
    def waiting(self) -> int:
        """How many posts have no outcome yet."""
        return len(self._partition.buffer) + self._rounds.in_windows

    @property
    def clock(self) -> float:
        """The latest of its streams' clocks that is believed."""
        return self._partition.clock

    @property
    def models(self) -> Models:
        """The model of each stream that has had a post within the horizon."""
        return Models(self._streams)

    @property
    def forgotten(self) -> list[str]:
        """The posts that it remembers being asked to forget, the oldest request first."""
        return list(self._partition.forgotten.ids)

    @property
    def unswept(self) -> list[str]:
        """Forgotten posts that published records may still quote. The driver removes those it has swept."""
        return self._partition.forgotten.unswept

    def clocks(self, names: Iterable[str] | None = None) -> dict[str, float]:
        """The event time that each active stream has reached, or each of those named."""
        active = self._streams if names is None else filter(self._streams.__contains__, names)
        return {name: clock for name in active if (clock := self._streams.facts(name).clock)}

    def view(
        self, stream: str, limit: int | None = None, only: Collection[str] | None = None
    ) -> StreamState | None:
        """A copy of a stream's model, if it has one, with so many clusters or with those named."""
        if stream not in self._streams:
            return None
        self._streams.tidy()
        return view(self._streams[stream], limit, only, forgetting=bool(self._partition.forgotten.ids))

    def change(self, values: Mapping[str, Any]) -> None:
        """Give all streams, present and future, new settings. Posts that are waiting get them too."""
        partition = self._partition
        partition.settings = changed(partition.settings, values)
        partition.changed |= {name: getattr(partition.settings, name) for name in values}
        self._streams.change(values)

    def feed_records(self, records: Iterable[Record], after_round: Taker | None = None) -> Output:
        """`after_round` is shown the output so far after each round, and may take records out of it."""
        state = self._partition
        # Fields stay as they were named until they are named again. A field's own name ends that.
        state.fields = {f: path for f, path in {**state.fields, **self._given_fields}.items() if path != f}
        batch, rejected = sort_records(records, state.number, state.count, state.fields, state.settings)
        forgets = sum(isinstance(request, Forget) for _, request in batch.requests)
        out = self._output()
        out.rejected, out.forgets = list(rejected.values()), forgets
        return self._feed(batch, Decisions(list(rejected), fields=state.fields), out, after_round)

    def feed(self, posts: Sequence[Post], now: float, after_round: Taker | None = None) -> Output:
        """Take posts from a file, for which the present stands in for the time of sending."""
        return self._feed(
            Batch(list(posts), [now] * len(posts), []), Decisions(), self._output(), after_round
        )

    def forget(self, ids: Iterable[str]) -> None:
        """Act as if requests to forget these posts had been read."""
        self._feed(Batch([], [], [(0, Forget(each)) for each in ids]), Decisions(), Output())

    def flush(self) -> Output:
        """Give waiting posts their outcome. Thousands of streams take several calls: see `waiting`."""
        tape, out, chores = turn = Turn(Tape(), self._output(), Chores())
        if self.waiting:
            out.decisions = Decisions([], [self._round(turn, flush=True)], tape.choices).to_bytes()
        chores.do()
        return out

    def drain(self) -> Iterator[Output]:
        """Flush until no post waits."""
        while self.waiting:
            yield self.flush()

    def catch_up(self, clock: float) -> Output:
        """End the streams that are quiet by another partition's clock. This call cannot be replayed."""
        self._rounds.catch_up(clock, turn := Turn(Tape(), self._output(), Chores()))
        turn.chores.do()
        return turn.out

    def replay(self, records: Iterable[Record], decisions: bytes) -> None:
        """Redo a call to `feed_records`, or with no records one to `flush`, just as it was published."""
        recorded = Decisions.from_bytes(decisions)
        rejected = set(recorded.rejected)
        batch, unreadable = sort_records(
            (r for place, r in enumerate(records) if place not in rejected), 0, 1, recorded.fields
        )
        if batch.posts or batch.requests or rejected:
            self._partition.fields = recorded.fields
        for record in unreadable.values():
            raise UserError(
                f"the record at offset {record.offset} was accepted once and cannot be read now "
                f"({record.cause}): run the previous version and stop it cleanly before upgrading"
            )
        buffer, rounds = self._partition.buffer, deque(recorded.rounds)
        turn = Turn(Tape(recorded.choices), Output(), Chores())

        def add(posts: Sequence[Post], sent: list[float]) -> None:
            self._rounds.reader.expect(buffer.arrived, posts)
            start = 0
            while rounds and not rounds[0].change:
                if not start <= (stop := start + rounds[0].arrived - buffer.arrived) <= len(posts):
                    break
                buffer.add(posts[start:stop], sent[start:stop])
                past = rounds.popleft()
                self._round(turn, past.flush, past)
                turn.chores.append(turn.out.take)
                start = stop
            buffer.add(posts[start:], sent[start:])

        def change(_: Change) -> None:
            if not rounds or not (past := rounds.popleft()).change:
                raise DamagedStateError(_MISMATCH)
            self._round(turn, past.flush, past)
            self.change(past.change)

        self._take(batch, turn.chores, add, change)
        if rounds:
            raise DamagedStateError(_MISMATCH)

    def spool_sleepers(self) -> None:
        """Let streams that are long unused wait on disk. The pipeline must then not be used across a fork."""
        self._streams.spool = Spool(in_memory=False)

    def snapshot(self, spool: Spool | None = None) -> dict[str, Section]:
        """Large sections go to the `spool`. Without one, all are bytes."""
        return snapshot.save(self._partition, self._streams, spool)

    @classmethod
    def restore(
        cls,
        sections: Mapping[str, Section],
        choices: Choices = DEFAULTS,
        partition: int = 0,
        partitions: int = 1,
        *,
        quoting: bool = True,
    ) -> Self:
        """Settings come from the snapshot. One that is named and differs raises ValueError."""
        self = cls.__new__(cls)
        self._start(*snapshot.load(sections, choices, partition, partitions, quoting), choices)
        return self

    def _output(self) -> Output:
        return Output(titled=self.titled, lone_endings=self._lone_endings)

    def _feed(
        self, batch: Batch, decisions: Decisions, out: Output, after_round: Taker | None = None
    ) -> Output:
        buffer, turn = self._partition.buffer, Turn(Tape(), out, Chores())

        def released(posts: Sequence[Post], sent: list[float]) -> Iterator[Released]:
            start = 0
            while start < len(posts):
                stop = start + buffer.room
                buffer.add(posts[start:stop], sent[start:stop])
                if not buffer.room:
                    self._erase(turn.chores)
                    yield self._rounds.release()
                start = stop

        def add(posts: Sequence[Post], sent: list[float]) -> None:
            self._rounds.reader.expect(buffer.arrived, posts)
            for done in self._rounds.run_all(released(posts, sent), turn):
                decisions.rounds.append(done)
                if after_round is not None:
                    turn.chores.append(partial(after_round, out))

        def change(request: Change) -> None:
            # The flush gives the change one place: the posts that came before it settle as they would have.
            decisions.rounds.append(last := self._round(turn, flush=True))
            self.change(request.set)
            last.change = {name: getattr(self.settings, name) for name in request.set}

        self._take(batch, turn.chores, add, change)
        decisions.choices = turn.tape.choices
        out.decisions = decisions.to_bytes()
        return out

    def _take(
        self,
        batch: Batch,
        chores: Chores,
        add: Callable[[Sequence[Post], list[float]], None],
        change: Callable[[Change], None],
    ) -> None:
        """Pass the posts to `add`, and carry out each request at its place among them."""
        forgotten, start = self._partition.forgotten, 0
        for stop, request in batch.requests:
            add(forgotten.screen(batch.posts[start:stop]), batch.sent[start:stop])
            if isinstance(request, Change):
                change(request)
            else:
                forgotten.add(request.forget)
                self._unerased.add(request.forget)
            start = stop
        add(forgotten.screen(batch.posts[start:]), batch.sent[start:])
        chores.do()
        self._erase(chores)

    def _erase(self, chores: Chores) -> None:
        """Drop the text of the posts just forgotten. One that waits is still clustered, by its words."""
        if not self._unerased:
            return
        chores.do()
        ids, buffer = frozenset(self._unerased), self._partition.buffer
        for entries in (buffer.held, buffer.fresh):
            for place, (time, length, post_id, number, post, credible) in enumerate(entries):
                if post_id in ids and number not in buffer.documents:
                    if is_placeholder(post.title):
                        post = blank(post, post.title)
                    else:
                        [buffer.documents[number]] = documents_of(
                            [post], self._streams.settings_of(post.stream)
                        ).rows
                        post = blank(post)
                    entries[place] = (time, length, post_id, number, post, credible)
        self._streams.erase(ids)
        self._unerased.clear()

    def _round(self, turn: Turn, flush: bool, past: Round | None = None) -> Round:
        self._erase(turn.chores)
        return self._rounds.run(
            self._rounds.release(flush, past), turn, self.flush_streams if flush else 0, past
        )
