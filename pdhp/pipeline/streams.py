"""The streams of a partition: their settings, their retirement, and the memory of their titles."""

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from pdhp.changes import changed
from pdhp.pipeline.buffer import Entry
from pdhp.pipeline.sleeping import Saved, Sleepers
from pdhp.pipeline.stream import Stream
from pdhp.pipeline.timeline import Timeline
from pdhp.records import Post
from pdhp.settings import Settings
from pdhp.themes import Resting, Themes

# Retired streams keep their clocks, by which a repeat of an old post is known. Each id dated ahead that one
# still holds counts as a stream.
MOST_RETIRED = 100_000
# Clusters and lone posts whose titles are kept uncompressed, in all streams together.
MOST_AT_HAND = 50_000


def _weight(timeline: Timeline) -> int:
    return 1 + len(timeline.ahead)


class Streams(Sleepers):
    """Those that are not retired, by name. Asking for another starts it, or brings it back."""

    def __init__(
        self,
        settings: Settings,
        languages: Mapping[str, str],
        retired: dict[str, Timeline],
        resting: Resting | None,
        quoting: bool = True,
        saved: Mapping[str, Saved] = {},
    ) -> None:
        """`resting` has the themes of retired streams. Without it, no stream has themes."""
        super().__init__(dict(saved))
        self._resting = resting
        self.retired = retired  # the longest retired first
        self._retired_weight = sum(map(_weight, retired.values()))
        self.settings, self._quoting = settings, quoting
        self._settings = {
            name: msgspec.structs.replace(settings, language=language) for name, language in languages.items()
        }
        # Each stream at a time no later than it was last heard, so that only those perhaps quiet are seen.
        self._heard: list[tuple[float, str]] = []
        self._watched: dict[str, float] = {}
        self._new_at_hand = MOST_AT_HAND
        for name, each in saved.items():
            if each.facts.heard is not None:
                self._watch(name, each.facts.heard)

    def settings_of(self, name: str) -> Settings:
        return self._settings.get(name, self.settings)

    def by_language(self, posts: Sequence[Post]) -> Iterable[tuple[Settings, Sequence[int]]]:
        """The places of the posts in each language, with settings that have it."""
        if not self._settings:
            return [(self.settings, range(len(posts)))]
        groups: dict[str, tuple[Settings, list[int]]] = {}
        for place, post in enumerate(posts):
            settings = self.settings_of(post.stream)
            groups.setdefault(settings.language, (settings, []))[1].append(place)
        return groups.values()

    def change(self, values: Mapping[str, Any]) -> None:
        self.settings = changed(self.settings, values)
        self._settings = {name: changed(settings, values) for name, settings in self._settings.items()}
        for name, stream in self.items():
            stream.settings = self.settings_of(name)
            if stream.model is not None:
                stream.model.change(**values)
            self.tidy()

    def _start(self, name: str) -> Stream:
        if (timeline := self.retired.pop(name, None)) is not None:
            self._retired_weight -= _weight(timeline)
        return self._stream(name, timeline or Timeline(), None)

    def _stream(self, name: str, timeline: Timeline, themes: Themes | None) -> Stream:
        if themes is None and self._resting is not None:
            themes = self._resting.take(name)
        return Stream(name, self.settings_of(name), timeline, self._quoting, themes)

    def hear(self, stream: Stream, time: float) -> None:
        stream.timeline.heard = time
        self._watch(stream.name, time)

    def _watch(self, name: str, time: float) -> None:
        if time < self._watched.get(name, math.inf):
            self._watched[name] = time
            heapq.heappush(self._heard, (time, name))

    def quiet(self, before: float, waiting: Iterable[Entry]) -> list[str]:
        """The streams last heard before this time that have no post waiting."""
        names = set()
        while self._heard and self._heard[0][0] < before:
            time, name = heapq.heappop(self._heard)
            if self._watched.get(name) != time:
                continue
            del self._watched[name]
            if name in self and (heard := self.facts(name).heard) is not None:
                if heard < before:
                    names.add(name)
                else:
                    self._watch(name, heard)
        return sorted(names - {entry[4].stream for entry in waiting}) if names else []

    def retire(self, name: str) -> list[int]:
        """Returns the keys of the ids that it lets go."""
        stream = self.remove(name)
        if self._resting is not None and stream.themes is not None:
            self._resting.put(name, stream.themes)
        timeline = self.retired[name] = stream.timeline
        ids = timeline.retire()
        self._retired_weight += _weight(timeline)
        if self._retired_weight > MOST_RETIRED:
            for oldest in list(self.retired):
                self._retired_weight -= _weight(self.retired.pop(oldest))
                if self._retired_weight <= MOST_RETIRED // 2:
                    break
        return ids

    def limit_titles(self, posts: int) -> None:
        """Note that this many more posts settled, each of which may have put a cluster at hand."""
        self._new_at_hand += posts
        if self._new_at_hand > MOST_AT_HAND // 4:
            self._new_at_hand = 0
            if sum(stream.titles.loose for stream in self.awake()) > MOST_AT_HAND:
                for stream in self.awake():
                    if stream.titles.loose:
                        stream.titles.shelve()
