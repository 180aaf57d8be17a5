"""A stream is kept as objects while it is in use, and as its sections of a snapshot while it is not.

A small stream's objects take many times the room of its sections. The form that it is in changes no result.
"""

from abc import abstractmethod
from collections import OrderedDict
from collections.abc import Iterator, Mapping

import msgspec

from pdhp import Model
from pdhp.pipeline import marks
from pdhp.pipeline.keeping import KeptModel
from pdhp.pipeline.packing import stow, unpack
from pdhp.pipeline.stream import Stream, Window
from pdhp.pipeline.timeline import Timeline
from pdhp.pipeline.titles import Titles
from pdhp.spool import PIECE_BYTES, Section, Spool, hash_of
from pdhp.themes import Themes

# Small streams that a partition keeps as objects.
MOST_AWAKE = 2500
# A stream of more posts takes too long to save and load for what that would free.
SMALL_POSTS = 256
# With a spool, the sections of so many streams are in memory before any other goes there.
MOST_IN_MEMORY = 2500


class Facts(msgspec.Struct, array_like=True, gc=False):
    """What must be known of a stream without waking it."""

    clock: float
    heard: float | None
    waiting: int  # the posts in its window
    live: int | None  # its model's clusters, if it has one
    language: str
    checksum: int = 0  # of its sections


class SavedStream(msgspec.Struct):
    timeline: Timeline
    window: Window
    titles: Titles
    themes: Themes | None = None


class Saved(msgspec.Struct, gc=False):
    facts: Facts
    stream: Section
    model: Section | None
    # Known once a request to forget has met it.
    quoted: bytes | None = None  # the marks of the posts whose text it has

    def checksum(self) -> int:
        return (hash_of(self.stream) ^ hash_of(self.model or b"")) & 0xFFFFFFFF


def _facts(stream: Stream) -> Facts:
    line, live = stream.timeline, stream.kept.live if stream.kept else None
    return Facts(line.clock, line.heard, len(stream.window.posts), live, stream.settings.language)


def save(stream: Stream, spool: Spool | None) -> Saved:
    own = stow(SavedStream(stream.timeline, stream.window, stream.titles, stream.themes), spool)
    saved = Saved(_facts(stream), own, stream.kept.saved(spool) if stream.kept else None)
    saved.facts.checksum = saved.checksum()
    return saved


class Sleepers(Mapping[str, Stream]):
    """Asking for a stream wakes or starts it, and counts as changing it. Hold on to none past `tidy`."""

    def __init__(self, saved: dict[str, Saved]) -> None:
        self.spool: Spool | None = None
        """For the small sections of those asleep."""
        self._saved = saved  # of those asleep, and of those not asked for since the last snapshot
        self._awake = OrderedDict[str, Stream]()  # the longest unused first
        self._large: dict[str, Stream] = {}  # those that would be asleep if they were small

    @abstractmethod
    def _start(self, name: str) -> Stream:
        """One that is neither awake nor asleep."""

    @abstractmethod
    def _stream(self, name: str, timeline: Timeline, themes: Themes | None) -> Stream: ...

    def __getitem__(self, name: str) -> Stream:
        saved = self._saved.pop(name, None)
        if (stream := self._awake.get(name)) is not None:
            self._awake.move_to_end(name)
        else:
            stream = self._large.pop(name, None) or (self._wake(name, saved) if saved else self._start(name))
            self._awake[name] = stream
        return stream

    def __contains__(self, name: object) -> bool:
        return name in self._awake or name in self._saved or name in self._large

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({*self._saved, *self._awake, *self._large}))

    def __len__(self) -> int:
        return len({*self._saved, *self._awake, *self._large})

    def awake(self) -> list[Stream]:
        """To look at. Ask by name for one that is to change."""
        return [*self._large.values(), *self._awake.values()]

    def facts(self, name: str) -> Facts:
        if saved := self._saved.get(name):
            return saved.facts
        return _facts(self._awake.get(name) or self._large[name])

    def put_down(self, stream: Stream) -> None:
        """After its turn. Once there are too many streams, a model must earn its room by being used again."""
        if stream.kept and len(self._awake) >= MOST_AWAKE and len(stream.timeline.ids) <= SMALL_POSTS:
            stream.kept.unload_once(self._spooled)

    @property
    def crowded(self) -> bool:
        return len(self._awake) > MOST_AWAKE

    def tidy(self) -> None:
        """Put the longest unused to sleep, if too many are awake."""
        while self.crowded:
            name, stream = self._awake.popitem(last=False)
            if len(stream.timeline.ids) > SMALL_POSTS:
                self._large[name] = stream
            else:
                self._put_away(name, self._saved.get(name) or save(stream, None))

    def remove(self, name: str) -> Stream:
        stream = self[name]
        del self._awake[name]
        return stream

    def erase(self, ids: frozenset[str]) -> None:
        """One that is asleep is woken by the first request, and then only by one for a post of its own."""
        for stream in self.awake():
            self._saved.pop(stream.name, None)
            stream.erase(ids)
        sought, spool = set(memoryview(marks.of(ids)).cast("I")), Spool()
        for name, saved in self._saved.items():
            if saved.quoted is None or not sought.isdisjoint(memoryview(saved.quoted).cast("I")):
                (stream := self._wake(name, saved)).erase(ids)
                self._put_away(name, erased := save(stream, spool))
                erased.quoted = marks.of(post.id for post in stream.window.posts) + stream.titles.marks()

    def saved(self, spool: Spool | None) -> dict[str, Saved]:
        """Of every stream, in order of name. Only those asked for since the last time are saved anew."""
        awake = self._large | self._awake
        for name in awake.keys() - self._saved.keys():
            self._put_away(name, save(awake[name], spool))
        for name, saved in self._saved.items():
            saved.stream = self._moved(saved.stream, spool)
            if saved.model is not None:
                saved.model = self._moved(saved.model, spool)
                if name in awake and (kept := awake[name].kept):
                    kept.moved(saved.model)
        if self.spool is not None:
            self.spool.wipe()
        return dict(sorted(self._saved.items()))

    def _moved(self, section: Section, snapshots: Spool | None) -> Section:
        """Out of the spool of an earlier snapshot, which holds posts that may since have been forgotten."""
        if isinstance(section, bytes):
            return section
        spool = self.spool if snapshots and len(section) <= PIECE_BYTES else snapshots
        return bytes(section) if spool is None else spool.take_in(section)

    def _put_away(self, name: str, saved: Saved) -> None:
        self._saved[name] = saved
        saved.stream, saved.model = self._spooled(saved.stream), saved.model and self._spooled(saved.model)

    def _spooled(self, section: Section) -> Section:
        if self.spool is None or len(self._saved) <= MOST_IN_MEMORY or len(section) > PIECE_BYTES:
            return section
        return self.spool.take_in(section)

    def _wake(self, name: str, saved: Saved) -> Stream:
        own = unpack(saved.stream, SavedStream, "the snapshot")
        stream = self._stream(name, own.timeline, own.themes)
        stream.window, stream.titles = own.window, own.titles
        stream.kept = KeptModel(saved.model, saved.facts.live or 0) if saved.model else None
        return stream


class Models(Mapping[str, Model]):
    """Models by stream, to be read. Each is loaded only if it is asked for."""

    def __init__(self, streams: Sleepers) -> None:
        self._streams = streams
        self._live = {name: live for name in streams if (live := streams.facts(name).live) is not None}

    @property
    def live(self) -> int:
        """The live clusters of them all."""
        return sum(self._live.values())

    def __getitem__(self, name: str) -> Model:
        self._streams.tidy()
        if name not in self._live or (model := self._streams[name].model) is None:
            raise KeyError(name)
        return model

    def __contains__(self, name: object) -> bool:
        return name in self._live

    def __iter__(self) -> Iterator[str]:
        return iter(self._live)

    def __len__(self) -> int:
        return len(self._live)
