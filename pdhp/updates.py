"""What the sampler wrote, as columns of Python's values. Objects are made only for those who ask."""

from collections.abc import Iterable
from itertools import accumulate, compress, count, pairwise
from operator import eq, not_
from typing import get_args

import msgspec
import numpy as np

from pdhp.core.state.layout import ENDED, HOUR, MERGED, NONE, Array, Findings
from pdhp.names import Names
from pdhp.results import Assignment, Cluster, Estimate, Event, Forecast, Kind, Telling, Update
from pdhp.text.vocabulary import Vocabulary
from pdhp.themes import Themed

_KINDS: tuple[Kind, ...] = get_args(Kind)
_Themes = dict[int, str | None]  # by the places of events


class Story(msgspec.Struct, frozen=True, gc=False):
    """What only a merge has, or an event of two posts or more."""

    headline: str
    forecast: Forecast | None
    theme: str | None
    into: str | None
    survivor: int  # the number of the post that `into` names


class Told(msgspec.Struct):
    """Events as columns. Equal `weights` may be one list."""

    kinds: list[Kind] = []
    after: list[int] = []  # the number of the next post to settle
    openers: list[int] = []  # the numbers of the posts that name the clusters
    clusters: list[str] = []
    sizes: list[int] = []
    words: list[list[str]] = []
    intensities: list[float] = []
    weights: list[list[float]] = []
    firsts: list[int | float] = []
    lasts: list[int | float] = []
    reposts: list[int] = []
    stories: list[Story | None] = []

    @property
    def survivors(self) -> list[str]:
        """The clusters that others were merged into."""
        return [story.into for story in filter(None, self.stories) if story.into is not None]

    def events(self, first: int) -> list[Event]:
        """Of an update that starts with the post numbered `first`."""
        events, rows = [], zip(*msgspec.structs.astuple(self), strict=True)
        for kind, after, _, name, size, words, intensity, weights, began, last, reposts, story in rows:
            headline, forecast = (story.headline, story.forecast) if story else (name, None)
            times = float(began), float(last)
            cluster = Cluster(name, size, words, headline, intensity, weights[:], *times, reposts, forecast)
            events.append(Event(kind, cluster, after - first, story and story.into, story and story.theme))
        return events


class Settled(msgspec.Struct):
    """An `Update` as columns. The model numbers its posts as they come, and these start at `first`."""

    first: int
    ids: list[str]
    openers: list[int]
    clusters: list[str]
    new: list[bool]
    confidence: list[float]
    headlines: list[int]  # whether each post became its cluster's headline
    decisions: bytes
    told: Told | None
    themes: dict[str, str | None]
    oldest: int  # the first post that is still inside the horizon, or 0 if no events were asked for

    def extend(self, later: "Settled") -> None:
        self.ids += later.ids
        self.openers += later.openers
        self.clusters += later.clusters
        self.new += later.new
        self.confidence += later.confidence
        self.headlines += later.headlines
        self.decisions += later.decisions
        if self.told and later.told:
            for column, more in zip(*map(msgspec.structs.astuple, (self.told, later.told)), strict=True):
                column += more
        self.told = self.told or later.told
        self.themes |= later.themes
        self.oldest = later.oldest

    def update(self) -> Update:
        return Update(
            list(map(Assignment, self.ids, self.clusters, self.new, self.confidence)),
            self.told.events(self.first) if self.told else [],
            list(compress(count(), self.headlines)),
            self.decisions,
            self.themes,
        )


def _seconds(hours: Array) -> list[float]:
    """To the millisecond, which undoes the rounding of the division by HOUR."""
    seconds: list[float] = (np.rint(hours * (HOUR * 1000)) / 1000).tolist()
    return seconds


def _utc(hours: Array) -> list[int | float]:
    """As `_seconds`, with whole ones as integers."""
    milliseconds = np.rint(hours * (HOUR * 1000)).astype(np.int64)
    seconds, parts = np.divmod(milliseconds, 1000)
    times: list[int | float] = seconds.tolist()
    for place in parts.nonzero()[0].tolist():
        times[place] = int(milliseconds[place]) / 1000
    return times


def _words(numbers: Array, vocabulary: Vocabulary) -> list[list[str]]:
    """`numbers` has a row for each cluster, filled up with NONE."""
    used = numbers != NONE
    flat = vocabulary.spellings(numbers[used])
    ends = accumulate(np.add.reduce(used, axis=1).tolist(), initial=0)
    return [flat[start:stop] for start, stop in pairwise(ends)]


def _weights(alphas: Array, own: list[int]) -> list[list[float]]:
    """Lone posts have learnt nothing, so one list serves all but the rows in `own`, as a rule."""
    lone = np.delete(alphas, own, axis=0) if own else alphas
    if not len(lone) or lone.tobytes() != lone[0].tobytes() * len(lone):
        return list(alphas.tolist())
    weights = [lone[0].tolist()] * len(alphas)
    for place, row in zip(own, alphas[own].tolist() if own else (), strict=True):
        weights[place] = row
    return weights


def forecasts(outlooks: Array) -> list[Forecast | None]:
    found: list[Forecast | None] = [None] * len(outlooks)
    moments = outlooks["moment"]
    if len(places := (moments == moments).nonzero()[0]):
        estimates = map(Estimate, *outlooks["ranges"][places].reshape(-1, 3).T.tolist())
        made = map(Forecast, _seconds(moments[places]), estimates, estimates, estimates)
        for place, forecast in zip(places.tolist(), made, strict=True):
            found[place] = forecast
    return found


def clusters(rows: Array, alphas: Array, names: Names, vocabulary: Vocabulary) -> list[Cluster]:
    """`rows` are events."""
    return list(
        map(
            Cluster,
            names.of(rows["name"].tolist()),
            rows["size"].tolist(),
            _words(rows["words"], vocabulary),
            names.of(rows["headline"].tolist()),
            rows["intensity"].tolist(),
            alphas.tolist(),
            _seconds(rows["first"]),
            _seconds(rows["last"]),
            rows["reposts"].tolist(),
            forecasts(rows),
        )
    )


def _stories(rows: Array, themes: Iterable[str | None], names: Names) -> Iterable[Story]:
    survivors = rows["into"].tolist()
    into = [None if number == NONE else names.of([number])[0] for number in survivors]
    return map(Story, names.of(rows["headline"].tolist()), forecasts(rows), themes, into, survivors)


def _told(
    rows: Array, alphas: Array, first: int, themes: _Themes, names: Names, vocabulary: Vocabulary
) -> Told:
    kinds, openers, sizes = rows["kind"].tolist(), rows["name"].tolist(), rows["size"].tolist()
    stories: list[Story | None] = [None] * len(kinds)
    places = []
    if max(sizes) > 1 or MERGED in kinds:
        places = ((rows["size"] > 1) | (rows["kind"] == MERGED)).nonzero()[0].tolist()
        found = _stories(rows.take(places), map(themes.get, places), names)
        for place, story in zip(places, found, strict=True):
            stories[place] = story
    firsts = _utc(began := rows["first"])
    lasts = firsts[:]
    if (ended := rows["last"]).tobytes() != began.tobytes():
        later = (ended != began).nonzero()[0]
        for place, last in zip(later.tolist(), _utc(ended[later]), strict=True):
            lasts[place] = last
    return Told(
        [_KINDS[kind] for kind in kinds],
        np.add(rows["after"], first, dtype=np.int64).tolist(),
        openers,
        names.of(openers),
        sizes,
        _words(rows["words"], vocabulary),
        rows["intensity"].tolist(),
        _weights(alphas, places),
        firsts,
        lasts,
        rows["reposts"].tolist(),
        stories,
    )


def read(
    output: Findings,
    settled: range,
    oldest: int,
    events: Telling,
    names: Names,
    vocabulary: Vocabulary,
    themed: Themed,
) -> Settled:
    """`settled` holds the numbers of the posts that have an outcome. Without `events`, it tells of merges."""
    _, written, merges, *_ = output.counts.item()
    told = None
    if written if events else merges:
        rows, alphas = output.events[:written], output.event_alphas[:written]
        themes = dict(zip(themed.places, themed.themes, strict=True)) if themed.places else {}
        if events is not True:
            kinds = rows["kind"]
            places = ((kinds != ENDED) | (rows["size"] > 1) if events else kinds == MERGED).nonzero()[0]
            rows, alphas = rows.take(places), alphas[places]
            themes = dict(enumerate(map(themes.get, places.tolist())))
        told = _told(rows, alphas, settled.start, themes, names, vocabulary) if len(rows) else None
    latest = dict(zip(themed.stories, themed.themes, strict=True)) if themed.stories else {}
    if not settled:
        return Settled(settled.start, [], [], [], [], [], [], b"", told, latest, oldest)
    rows, ids = output.outcomes[: len(settled)], names.span(settled)
    openers = rows["name"].tolist()
    new, joined = list(map(eq, openers, settled)), ids[:]
    if not all(new):
        others = list(compress(count(), map(not_, new)))
        for place, name in zip(others, names.of([openers[place] for place in others]), strict=True):
            joined[place] = name
    confidence, headlines = rows["confidence"].tolist(), rows["headline"].tolist()
    decisions = output.decisions[: len(settled)].tobytes()
    return Settled(
        settled.start, ids, openers, joined, new, confidence, headlines, decisions, told, latest, oldest
    )
