"""A stream's themes: their names, their live stories, and which of them are remembered."""

import msgspec
import numpy as np

from pdhp.core.state.layout import ENDED, MERGED, NONE, TOP_WORDS, Array
from pdhp.names import Names
from pdhp.text.vocabulary import Vocabulary
from pdhp.themes import seating
from pdhp.themes.seating import FADE_HOURS, LEAST_COSINE, REACH, THEME

# Of the themes with no live story, a stream remembers this many at most, the heaviest.
MOST_THEMES = 4096
# A story's words are read again once it has grown by this factor, so a large one costs and weighs little.
REGROWTH = 2
# The themes of all retired streams together, about 20 MB of them.
MOST_RESTING = 100_000

_BUCKETS_PER_ROW = 3
_FEW_ROWS = 4
_OVER = MERGED, ENDED
_UNSEEN = NONE, 0


def _empty_table(rows: int) -> Array:
    table = np.zeros(rows, THEME)
    table["seat"] = NONE
    return table


def _empty_index(rows: int) -> bytes:
    return NONE.to_bytes(4, signed=True) * (_BUCKETS_PER_ROW * rows * REACH)


class Themed(msgspec.Struct):
    """The place, the story and the theme of each event of two posts or more."""

    places: list[int] = []
    stories: list[str] = []
    themes: list[str | None] = []


class Themes(msgspec.Struct):
    """It outlives models, and depends on the order of their events alone, never on how they were batched.

    A theme is named after the story that founded it. Nothing is allocated before the first story.
    """

    names: list[str] = []  # by row
    stories: dict[str, tuple[int, int]] = {}  # each live one's row, and the size at which it is next read
    table: bytearray = bytearray()
    index: bytearray = bytearray()

    @property
    def rows(self) -> int:
        """How many it has room for, which measures its memory."""
        return len(self.table) // THEME.itemsize

    def follow(self, events: Array, words: Array, names: Names, vocabulary: Vocabulary) -> Themed:
        """Take the rows of events that the sampler has just written."""
        places = (events["size"] > 1).nonzero()[0]
        if not len(places):
            return Themed()
        ids = names.of(events["name"][places].tolist())
        kinds, sizes = events["kind"][places].tolist(), events["size"][places].tolist()
        stories, room = self.stories, self.rows - len(self.names)
        themes: list[str | None] = []
        rows: list[int] = []
        looks: list[int] = []
        for story, kind, size in zip(ids, kinds, sizes, strict=True):
            if kind in _OVER:
                # A story that comes from a state without themes may end before it gets one.
                rows.append(stories.pop(story, _UNSEEN)[0])
                continue
            row, due = stories.get(story, _UNSEEN)
            if size >= due:
                if row == NONE:
                    if not room:
                        themes += self._seat(events, places[len(themes) :], rows, looks, words, vocabulary)
                        rows, looks = [], []
                        room = self._sweep(float(events["last"][places[len(themes)]]), True)
                    row, room = len(self.names), room - 1
                    self.names.append(story)
                stories[story] = row, REGROWTH * size
                looks.append(len(rows))
            rows.append(row)
        themes += self._seat(events, places[len(themes) :], rows, looks, words, vocabulary)
        return Themed(places.tolist(), ids, themes)

    def rest(self, now: float) -> None:
        """Shrink, as the stream's model has ended at this hour."""
        if self.names:
            self._sweep(now, False)

    def _sweep(self, now: float, spare: bool) -> int:
        """Let go of what is not worth keeping at this hour. Returns the rows left `spare` for new stories."""
        if not self.table:  # Thousands of small streams get no further.
            self.table, self.index = bytearray(_empty_table(_FEW_ROWS)), bytearray(_empty_index(_FEW_ROWS))
            return _FEW_ROWS
        old = self._table()[: len(self.names)]
        fades = np.exp(np.minimum(old["last"] - now, 0) / FADE_HOURS)
        joinable = (old["stories"] > 0) & (fades > LEAST_COSINE)
        needed = np.zeros(len(old), bool)
        live = [row for row, _ in self.stories.values()]
        needed[live] = needed[old["seat"][live]] = True
        order = np.argsort(old["length"] * fades, kind="stable")
        needed[order[(~needed & joinable)[order]][-MOST_THEMES:]] = True
        kept = order[needed[order]]

        moved = np.full(len(old), NONE)
        moved[kept] = np.arange(len(kept))
        table = _empty_table(len(kept) + spare * (len(kept) // 2 + _FEW_ROWS))
        table[: len(kept)] = old[kept]
        table["seat"][: len(kept)] = moved[old["seat"][kept]]
        self.names = list(map(self.names.__getitem__, kept.tolist()))
        for story, row in zip(self.stories, moved[live].tolist(), strict=True):
            self.stories[story] = row, self.stories[story][1]
        self.table = bytearray(table)
        # With no spare row, the next story makes another sweep before anything is looked up.
        self.index = bytearray(_empty_index(spare * len(table)))
        if spare:
            seating.rebuild(self._table(), self._index(), table["stories"].nonzero()[0])
        return len(table) - len(kept)

    def _table(self) -> Array:
        return np.frombuffer(self.table, THEME)

    def _index(self) -> Array:
        return np.frombuffer(self.index, "<i4").reshape(-1, REACH)

    def _seat(
        self, events: Array, places: Array, rows: list[int], looks: list[int], words: Array, known: Vocabulary
    ) -> list[str | None]:
        """The theme of each story of these `rows`. Those at the `looks` among them have their words read."""
        if not self.index:
            return [None] * len(rows)
        stems = known.spellings(words["stem"][events["words"][places[looks]]])
        visits = seating.Visits(
            places,
            np.array(rows, np.int64),
            np.array([*looks, NONE], np.int64),
            np.frombuffer("".join(stems).encode("utf-32-le", "surrogatepass"), "<u4"),
            np.fromiter(map(len, stems), np.int64, len(stems)),
        )
        story = np.empty(TOP_WORDS, seating.STORY_WORD)
        seating.seat(self._table(), self._index(), events, words, visits, story)
        names = self.names
        return [None if row == NONE else names[row] for row in visits.rows.tolist()]


class Resting(msgspec.Struct):
    """The themes of retired streams. Past the limit, those of the longest retired are let go."""

    streams: dict[str, Themes] = {}
    rows: int = 0

    def take(self, stream: str) -> Themes:
        themes = self.streams.pop(stream, None) or Themes()
        self.rows -= themes.rows
        return themes

    def put(self, stream: str, themes: Themes) -> None:
        if themes.rows:
            self.streams[stream] = themes
            self.rows += themes.rows
        while self.rows > MOST_RESTING:
            self.take(next(iter(self.streams)))
