"""A driver of the pipeline that keeps every post, and knows its story after all merges."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import msgspec

from pdhp.choices import Choices
from pdhp.errors import UserError
from pdhp.pipeline import Output, Pipeline
from pdhp.pipeline.documents import documents_of, with_vocabulary_size
from pdhp.records import Outcome, Post, time_order
from pdhp.records.parsing import is_placeholder
from pdhp.results import Forecast

NO_STORY = -1
_BATCH = 4096

# Told how many more posts are done.
Advance = Callable[[int], object]
Key = tuple[str, str]


class Group(msgspec.Struct, gc=False):
    """A cluster's posts, as places in `Clustering.posts`. It gets a number once it is a story."""

    places: list[int]
    story: int = NO_STORY
    theme: tuple[str, str] | None = None  # by stream and name


class Clustering:
    """Stories are numbered from the largest, and keep their numbers when more posts are added."""

    def __init__(self, choices: Choices, min_size: int) -> None:
        self.choices, self.min_size = choices, min_size
        self.posts: list[Post] = []
        self.outcomes: list[Outcome | None] = []  # None for a repeated id
        self.groups: dict[Key, Group] = {}  # by stream and cluster
        self._group_at: list[Group | None] = []
        self._places: dict[Key, int] = {}  # by stream and id, of the first `_indexed` posts
        self._indexed = 0
        self._calls = [0]  # where each call's posts end
        self._numbered = 0
        self._pipeline: Pipeline | None = None
        self._interrupted = False

    def add(self, posts: Sequence[Post], advance: Advance) -> list[int]:
        """Cluster posts that are in any order, as `pdhp run` would a file, and return their stories."""
        self._check_whole()
        if not posts:
            return []
        order = sorted(range(len(posts)), key=list(map(time_order, posts)).__getitem__)
        posts = [posts[row] for row in order]
        if self._pipeline is None:
            self.choices = with_vocabulary_size(self.choices, _batches(posts))
            self._pipeline = Pipeline(self.choices, quoting=False)
        self._interrupted = True
        outcomes: dict[tuple[str, str, float], Outcome] = {}
        merges: list[tuple[Key, Key]] = []
        themes: dict[Key, str | None] = {}
        for output in _outputs(self._pipeline, posts):
            themes |= output.themes
            for outcome in output.assignments:
                if outcome.skipped != "duplicate":
                    outcomes.setdefault((outcome.stream, outcome.id, outcome.created_utc), outcome)
            merges += [(event.key, (event.stream, event.into)) for event in output.events if event.into]
            advance(len(output.assignments) + len(output.rejected))
        start = len(self.posts)
        self._join(posts, [outcomes.pop((post.stream, post.id, post.created_utc), None) for post in posts])
        for key, theme in themes.items():
            self.groups[key].theme = (key[0], theme) if theme else None
        grown = [self._merge(gone, into) for gone, into in merges]
        self._number([*self._group_at[start:], *grown])
        self._calls.append(len(self.posts))
        self._interrupted = False
        stories = [NO_STORY] * len(posts)
        for row, group in zip(order, self._group_at[start:], strict=True):
            if group:
                stories[row] = group.story
        for row, post, own in zip(order, posts, self.outcomes[start:], strict=True):
            if own is None or own.skipped == "too old":
                stories[row] = self.story_of(post)
        return stories

    def again(self, seed: int, advance: Advance) -> "Clustering":
        """The same posts in the same calls, under another seed."""
        settings = msgspec.structs.replace(self.choices.settings, seed=seed)
        other = Clustering(msgspec.structs.replace(self.choices, settings=settings), self.min_size)
        for start, stop in pairwise(self._calls):
            other.add(self.posts[start:stop], advance)
        return other

    def stories(self) -> list[Group]:
        self._check_whole()
        return sorted((g for g in self.groups.values() if g.story != NO_STORY), key=lambda g: g.story)

    def themes(self) -> dict[int, int]:
        """By story. A theme has the lowest number of its stories, and a lone post has none."""
        numbers: dict[Key, int] = {}
        return {
            g.story: numbers.setdefault(g.theme, g.story) if g.theme else NO_STORY for g in self.stories()
        }

    def group_at(self, place: int) -> Group | None:
        return self._group_at[place]

    def place_of(self, post: Post) -> int | None:
        """Where a post with this id and title was clustered. With another title it is another post."""
        place = self._under_id(post)
        return place if place is not None and self.posts[place].title == post.title else None

    def clashes(self, post: Post) -> bool:
        """Whether a post with another title was clustered under its id."""
        known = self._under_id(post) is not None
        return known and self.place_of(post) is None and not is_placeholder(post.title)

    def story_of(self, post: Post) -> int:
        place = self.place_of(post)
        group = None if place is None else self._group_at[place]
        return NO_STORY if group is None else group.story

    def predict(self, posts: Sequence[Post], advance: Advance) -> list[int]:
        """The story that each post is in, or would join if it alone came next."""
        self._check_whole()
        stories = list(map(self.story_of, posts))
        models, clocks = (self._pipeline.models, self._pipeline.clocks()) if self._pipeline else ({}, {})
        unseen: dict[str, list[int]] = {}
        for row, post in enumerate(posts):
            if post.stream in models and self.place_of(post) is None and not is_placeholder(post.title):
                unseen.setdefault(post.stream, []).append(row)
        advance(len(posts) - sum(map(len, unseen.values())))
        for stream, rows in unseen.items():
            model, clock = models[stream], clocks.get(stream, 0)
            rows = [row for row in rows if posts[row].created_utc >= clock - model.settings.horizon * 3600]
            rows.sort(key=lambda row: posts[row].created_utc)
            documents = documents_of([posts[row] for row in rows], model.settings)
            # As in the pipeline, a late post counts as of the clock, and one without words joins nothing.
            rows = [row for row, document in zip(rows, documents, strict=True) if document]
            times = [max(posts[row].created_utc, clock) for row in rows]
            clusters = model.foresee([posts[row].id for row in rows], times, list(filter(None, documents)))
            for row, cluster in zip(rows, clusters, strict=True):
                if cluster is not None:
                    stories[row] = self.groups[stream, cluster].story
                advance(1)
        return stories

    def forecasts(self) -> dict[int, Forecast | None]:
        """By number, of the stories that have not ended."""
        return {
            group.story: cluster.forecast
            for stream, model in (self._pipeline.models if self._pipeline else {}).items()
            for cluster in model.clusters()
            if (group := self.groups.get((stream, cluster.id))) and group.story != NO_STORY
        }

    @property
    def latest(self) -> float:
        """The time that the streams have reached."""
        return max(self._pipeline.clocks().values(), default=0) if self._pipeline else 0

    def _check_whole(self) -> None:
        if self._interrupted:
            raise UserError("partial_fit was interrupted halfway through its posts: call fit to start again")

    def _under_id(self, post: Post) -> int | None:
        for place in range(self._indexed, len(self.posts)):
            if self._group_at[place]:
                self._places[self.posts[place].stream, self.posts[place].id] = place
        self._indexed = len(self.posts)
        return self._places.get((post.stream, post.id))

    def _join(self, posts: list[Post], outcomes: list[Outcome | None]) -> None:
        groups = self.groups
        for place, outcome in enumerate(outcomes, len(self.posts)):
            group = None
            if outcome is not None and outcome.cluster is not None:
                if group := groups.get(key := (outcome.stream, outcome.cluster)):
                    group.places.append(place)
                else:
                    group = groups[key] = Group([place])
            self._group_at.append(group)
        self.posts += posts
        self.outcomes += outcomes

    def _merge(self, key: Key, into: Key) -> Group:
        gone, kept = self.groups.pop(key), self.groups[into]
        for place in gone.places:
            self._group_at[place] = kept
        kept.places += gone.places
        gone.places = []
        if kept.story == NO_STORY:
            kept.story = gone.story
        return kept

    def _number(self, grown: list[Group | None]) -> None:
        due = {g.places[0]: g for g in grown if g and g.story == NO_STORY and len(g.places) >= self.min_size}
        for group in sorted(due.values(), key=lambda group: -len(group.places)):
            group.story = self._numbered
            self._numbered += 1

    def __getstate__(self) -> dict[str, Any]:
        self._check_whole()
        return self.__dict__ | {"_pipeline": self._pipeline and self._pipeline.snapshot()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        sections = state["_pipeline"]
        pipeline = sections and Pipeline.restore(sections, state["choices"], quoting=False)
        self.__dict__ = state | {"_pipeline": pipeline}


def _batches(posts: list[Post]) -> Iterator[list[Post]]:
    return (posts[start : start + _BATCH] for start in range(0, len(posts), _BATCH))


def _outputs(pipeline: Pipeline, posts: list[Post]) -> Iterator[Output]:
    for batch in _batches(posts):
        yield pipeline.feed(batch, time.time())
    yield from pipeline.drain()
