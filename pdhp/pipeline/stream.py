"""One stream: feeds its model, and turns what the model settles into records."""

from functools import partial
from itertools import chain, compress, pairwise, repeat
from operator import not_
from typing import NamedTuple

import msgspec

from pdhp import Model
from pdhp.chores import Chores
from pdhp.pipeline.decisions import Step, Tape
from pdhp.pipeline.forgetting import blank
from pdhp.pipeline.keeping import KeptModel
from pdhp.pipeline.output import Output
from pdhp.pipeline.parts import Part
from pdhp.pipeline.seen import keys_of
from pdhp.pipeline.timeline import Timeline
from pdhp.pipeline.titles import Titles, entitle, merges
from pdhp.records import Outcome, Post
from pdhp.records.times import HOUR
from pdhp.settings import Settings
from pdhp.text.documents import Documents
from pdhp.text.reader import reader
from pdhp.themes import Themes
from pdhp.updates import Settled

# A call to a model costs as much as several posts, so a small stream saves up this many.
WORTH_A_CALL = 16


class Window(msgspec.Struct):
    """The posts that are released and not settled, and the time of the latest.

    The model has been fed all but the last few, whose `times` and `documents` are kept until it is.
    """

    posts: list[Post] = []
    late: list[bool] = []
    time: float = 0.0
    times: list[float] = []
    documents: list[bytes] = []  # the rows of `Documents`


class Turn(NamedTuple):
    """What streams are handed during one call to the pipeline."""

    tape: Tape
    out: Output
    chores: Chores  # All that writes to `out` or to a stream's titles waits its turn here.


class Stream:
    """A model lives until a horizon passes without a post. By then all its clusters have ended.

    The next post starts a new one, whether the pause was noticed by that post or by the partition's clock. So
    a quiet stream costs little, and its clusters do not depend on which streams share its partition.
    """

    __slots__ = (
        "horizon",
        "kept",
        "name",
        "quoting",
        "settings",
        "themes",
        "timeline",
        "titles",
        "window",
    )

    def __init__(
        self,
        name: str,
        settings: Settings,
        timeline: Timeline,
        quoting: bool,
        themes: Themes | None,
    ) -> None:
        self.name = name
        self.quoting = quoting
        self.settings = settings
        self.horizon = settings.horizon * HOUR
        self.timeline = timeline
        self.themes = themes
        self.window = Window()
        self.titles = Titles()
        self.kept: KeptModel | None = None

    @property
    def model(self) -> Model | None:
        """Loads it if need be. To know only whether there is one, look at `kept`."""
        return None if self.kept is None else self.kept.use()

    def is_worth_a_call(self, posts: int) -> bool:
        return len(self.window.times) + posts >= WORTH_A_CALL

    def take(self, part: Part, step: Step, turn: Turn) -> dict[int, Outcome]:
        """Carry out the verdicts on these posts, and return the outcomes of those skipped by place."""
        verdicts, posts, times, documents = step.verdicts, list(part.posts), list(part.times), part.rows
        skipped = {}
        for place, (skip, clock) in verdicts.items():
            post, times[place] = posts[place], clock
            if skip:
                known = post.id, self.name, post.subreddit, post.created_utc
                skipped[place] = Outcome(*known, None, False, None, False, skip, post.deleted)
        if skipped:
            if turn.out.titled:
                entitle(skipped.values(), map(posts.__getitem__, skipped))
            kept = [True] * len(posts)
            for place in skipped:
                kept[place] = False
            posts, times = list(compress(posts, kept)), list(compress(times, kept))
            documents = list(compress(documents, kept))

        gaps = enumerate(pairwise([self.window.time, *times]))
        pauses = [place for place, (a, b) in gaps if not a <= b <= a + self.horizon]
        for number, (start, stop) in enumerate(pairwise([0, *pauses, len(posts)])):
            if number:
                self.close(turn)
            if start < stop:
                self._queue(posts[start:stop], times[start:stop])
                self.window.documents += documents[start:stop]
        if self.timeline.clock > self.window.time + self.horizon:
            self.close(turn)
        elif step.fed and self.window.times:
            self._feed(turn)
        return skipped

    def erase(self, ids: frozenset[str]) -> None:
        if self.window.posts:
            self.window.posts = [blank(post) if post.id in ids else post for post in self.window.posts]
        if self.kept is not None:
            self.titles.erase(ids)

    def flush(self, turn: Turn) -> None:
        if self.window.posts:
            self._feed(turn, flush=True)

    def close(self, turn: Turn) -> None:
        """Settle every post, end every cluster and free the model."""
        end = self.window.time + self.horizon + 1
        if self.kept is not None or self.window.times:
            self._feed(turn, until=end)
        if self.kept is not None and self.themes is not None:
            self.themes.rest(end / HOUR)
        self.kept, self.titles = None, Titles()

    def _queue(self, posts: list[Post], times: list[float]) -> None:
        window = self.window
        window.posts += [blank(post) if post.deleted else post for post in posts]
        window.late += [post.created_utc < time for post, time in zip(posts, times, strict=True)]
        window.time = float(times[-1])
        window.times += times

    def _feed(self, turn: Turn, flush: bool = False, until: float | None = None) -> None:
        window, (tape, out, chores) = self.window, turn
        if self.kept is None:
            self.kept = KeptModel(Model(self.settings))
        model, fed = self.kept.use(), window.posts[len(window.posts) - len(window.times) :]
        model.replay(tape.recorded(len(window.posts)))
        settled = model.settle(
            [post.id for post in fed],
            window.times,
            Documents(window.documents),
            flush=flush,
            until=until,
            events=self.quoting and (out.lone_endings or "no lone endings"),
            themes=self.themes,
            chores=chores,
        )
        model.stop_replay()
        tape.note(settled.decisions)
        if not all(settled.new):
            grown = compress(settled.clusters, map(not_, settled.new))
            survivors = settled.told.survivors if settled.told else ()
            self.timeline.keep(keys_of(self.name, chain(grown, survivors)))
        count = len(settled.ids)
        chores.append(
            partial(self._publish, settled, window.posts[:count], window.late[:count], fed, self.titles, out)
        )
        window.times, window.documents = [], []
        del window.posts[:count], window.late[:count]

    def _publish(
        self,
        settled: Settled,
        posts: list[Post],
        late: list[bool],
        fed: list[Post],
        titles: Titles,
        out: Output,
    ) -> None:
        """`posts` are those that a call settled, and `fed` those that it gave the model."""
        name, columns = self.name, (posts, settled.clusters, settled.new, settled.confidence, late)
        outcomes = [
            Outcome(
                p.id, name, p.subreddit, p.created_utc, cluster, new, confidence, is_late, None, p.deleted
            )
            for p, cluster, new, confidence, is_late in zip(*columns, strict=True)
        ]
        if out.titled:
            entitle(outcomes, posts)
        out.assignments += outcomes
        titles.wary = titles.wary or not all(post.title or post.words for post in fed)
        if self.quoting:
            out.titles += [post.title for post in posts]
            out.links += [post.url for post in posts]
            out.events += titles.describe(
                name, settled, posts, reader(self.settings).tokeniser, out.lone_endings
            )
        else:
            out.events += merges(name, settled)
            out.themes.update(zip(zip(repeat(name), settled.themes), settled.themes.values(), strict=True))
