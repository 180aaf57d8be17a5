"""The model as users call it."""

import io
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from operator import itemgetter, le
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdhp import arguments, migration, readout, storage
from pdhp.changes import changed
from pdhp.chores import Chores
from pdhp.core.state import memory
from pdhp.core.state.layout import HOUR
from pdhp.core.state.parameters import parameters
from pdhp.curves import intensity_curve
from pdhp.engine import Engine
from pdhp.errors import UserError
from pdhp.names import Names
from pdhp.results import Assignment, Cluster, Particle, Telling, Update
from pdhp.settings import Settings
from pdhp.text.documents import Document, Documents
from pdhp.text.reader import reader
from pdhp.text.vocabulary import Vocabulary
from pdhp.themes import Themes
from pdhp.trials import Trials
from pdhp.updates import Settled

# A title, or ready-made tokens that are taken as they are.
Text = str | Sequence[str]
Split = Callable[[str], Iterable[str]]

# Posts to one call of the compiled code, which bounds the memory set aside for it.
_STEP = 1024
_MAX_SECONDS = 1e12
_ONLY_TITLES = frozenset([str])


class Model:
    """One stream's clusters. Times are in seconds and must not decrease.

    >>> model = Model(r=1.0)
    >>> posts = [("a", 0, "Comet Ardal seen"), ("b", 60, "Flour tax passes"), ("c", 90, "Comet Ardal fades")]
    >>> [assignment.cluster for assignment in model.cluster(posts)]
    ['a', 'b', 'a']
    >>> Model.from_bytes(model.to_bytes()).clusters()[0].words[:2]
    ['ardal', 'comet']
    """

    def __init__(
        self, settings: Settings | None = None, /, *, tokeniser: Split | None = None, **given: Any
    ) -> None:
        """`tokeniser` replaces ours. It is not saved: give it again when loading."""
        if settings is not None and given:
            raise TypeError("give a Settings object or single settings, not both")
        self._use(Settings.of(**given) if settings is None else settings, tokeniser)
        encoder = self._reader.encoder
        state = memory.empty_state(self.settings, None if encoder is None else encoder.centre)
        self._engine = Engine(self.settings, state, Vocabulary(), Names(), self._reader.tokeniser)
        self._now = -_MAX_SECONDS

    def _use(self, settings: Settings, tokeniser: Split | None) -> None:
        self.settings, self._split, self._reader = settings, tokeniser, reader(settings)

    def add(
        self,
        id: str,
        time: float,
        text: Text,
        *,
        url: str | None = None,
        selftext: str | None = None,
        subreddit: str | None = None,
        crosspost_parent: str | None = None,
    ) -> Assignment:
        """Cluster one post, at once and for good."""
        documents = self.read(
            [text],
            *[None if given is None else [given] for given in (url, selftext, subreddit, crosspost_parent)],
        )
        self._check_order(times := arguments.seconds([time]))
        settled = self._engine.step([id], times, documents, 0, False)
        return Assignment(settled.ids[-1], settled.clusters[-1], settled.new[-1], settled.confidence[-1])

    def cluster(self, posts: Iterable[tuple[str, float, Text]]) -> list[Assignment]:
        """Cluster posts given as (id, time, text). Each is settled with the next `lag` in view."""
        posts, waiting = arguments.triples(posts), self.pending
        ids = [id for id, _, _ in posts]
        times, texts = list(map(itemgetter(1), posts)), list(map(itemgetter(2), posts))
        return self.feed(ids, times, self.read(texts), flush=True, events=False).assignments[waiting:]

    def read(
        self,
        texts: Sequence[Text],
        urls: Sequence[str | None] | None = None,
        selftexts: Sequence[str | None] | None = None,
        subreddits: Sequence[str | None] | None = None,
        crosspost_parents: Sequence[str | None] | None = None,
    ) -> Documents:
        """Turn posts into what `feed` takes."""
        split = self._split
        titles: list[Any] = list(texts)
        words = None
        if split or not _ONLY_TITLES.issuperset(map(type, titles)):
            texts = arguments.texts(titles)
            titles = [text if isinstance(text, str) else "" for text in texts]
            words = [(split and list(split(text))) if isinstance(text, str) else text for text in texts]
        some = arguments.optional
        return self._reader.documents(
            titles, some(urls), some(selftexts), words, some(subreddits), some(crosspost_parents)
        )

    def feed(
        self,
        ids: Sequence[str],
        times: Sequence[float],
        documents: Sequence[Document],
        *,
        flush: bool = False,
        events: bool = True,
        themes: Themes | None = None,
    ) -> Update:
        """Take posts and return what settled. The last `lag` posts wait, unless `flush` is set.

        Without `events` only merges are told, which saves the time that it takes to build the others.
        `themes` outlives models, so it is the caller's to keep and to give to every call.
        """
        return self.settle(ids, times, documents, flush=flush, events=bool(events), themes=themes).update()

    def settle(
        self,
        ids: Sequence[str],
        times: Sequence[float] | NDArray[np.float64],
        documents: Sequence[Document],
        *,
        flush: bool = False,
        until: float | None = None,
        events: Telling = True,
        themes: Themes | None = None,
        chores: Chores | None = None,
    ) -> Settled:
        """As `feed`, with the assignments as columns. With `until`, it goes on as `advance` does.

        The caller's `chores` are done meanwhile.
        """
        if not len(ids) == len(times) == len(documents):
            raise UserError(f"got {len(ids)} ids, {len(times)} times and {len(documents)} documents")
        ids, times, engine = list(ids), arguments.seconds(times), self._engine
        self._check_order(times if until is None else [*times, max(until, self._now, *times[-1:])])
        lag = last_lag = self.settings.lag
        if flush or until is not None:
            last_lag = 0
        hour = until / HOUR if until is not None and (ids or engine.fed) else -math.inf
        if len(ids) <= _STEP:
            return engine.step(ids, times, documents, last_lag, events, hour, themes, chores)
        step = partial(engine.step, events=events, themes=themes, chores=chores)
        *parts, last = [slice(start, start + _STEP) for start in range(0, len(ids), _STEP)]
        settled, *others = [step(ids[part], times[part], documents[part], lag) for part in parts]
        for later in [*others, step(ids[last], times[last], documents[last], last_lag, until=hour)]:
            settled.extend(later)
        return settled

    def _check_order(self, times: Sequence[float]) -> None:
        steps = [self._now, *times, _MAX_SECONDS]
        if not all(map(le, steps, steps[1:])):
            for before, time in zip(steps, times, strict=False):
                if not abs(time) <= _MAX_SECONDS:
                    raise UserError(f"{time} is not a time in seconds")
                if time < before:
                    raise UserError(
                        f"times must not decrease, but {time} comes after {before}: sort the posts"
                    )
        self._now = float(steps[-2])

    def flush(self, *, themes: Themes | None = None) -> Update:
        """Settle every post that is waiting."""
        return self._engine.step((), (), (), 0, themes=themes).update()

    def advance(self, time: float, *, themes: Themes | None = None) -> Update:
        """Settle every post and move the clock on, ending the clusters that pass their horizon."""
        return self.settle((), (), (), until=arguments.seconds([time])[0], themes=themes).update()

    def foresee(
        self, ids: Sequence[str], times: Sequence[float], documents: Sequence[Document]
    ) -> Iterator[str | None]:
        """The cluster that each post would join if it alone came next, or None. It changes nothing."""
        copy, times = self.from_bytes(self.to_bytes()), arguments.seconds(times)
        copy.flush()
        copy._check_order(times)
        return Trials(copy._engine).run(list(ids), times, documents)

    def change(self, **values: Any) -> None:
        """Use these settings from the next post on. Those in `pdhp.changes.FIXED` raise UserError."""
        engine = self._engine
        self.settings = engine.settings = changed(self.settings, values)
        engine.state = engine.state._replace(parameters=parameters(self.settings))

    def replay(self, decisions: bytes) -> None:
        """Make the next posts settle as `Update.decisions` recorded, whatever the particles would choose."""
        self._engine.forced += decisions

    def stop_replay(self) -> None:
        """Drop the decisions that no post has followed yet."""
        self._engine.forced = b""

    @property
    def pending(self) -> int:
        """Posts fed but not settled."""
        return self._engine.fed - self._engine.settled

    @property
    def live(self) -> int:
        """Clusters that have not ended."""
        return int(self._engine.state.tally["live"])

    def clusters(self) -> list[Cluster]:
        """The live clusters, largest first."""
        return readout.clusters(self._engine, readout.largest(self._engine))

    def counted_clusters(
        self, limit: int | None = None, only: Collection[str] | None = None
    ) -> list[tuple[Cluster, dict[str, int]]]:
        """The largest live clusters, or the largest of those named, each with its `word_counts`."""
        slots = readout.largest(engine := self._engine, only)[:limit]
        return list(
            zip(readout.clusters(engine, slots), readout.word_counts(engine, slots.tolist()), strict=True)
        )

    def particles(self) -> list[Particle]:
        return readout.particles(self._engine)

    @property
    def branching_ratios(self) -> dict[int, float]:
        """The posts that one post draws, as learnt so far, by the least size of each band of stories."""
        return readout.branching_ratios(self._engine.state)

    @property
    def particle_weights(self) -> list[float]:
        """They add up to 1."""
        return list(self._engine.state.particles.weights.tolist())

    def word_counts(self, cluster: str) -> dict[str, int]:
        """N_cv of a live cluster by stem, largest first."""
        return readout.word_counts(self._engine, [readout.slot_of(self._engine, cluster)])[0]

    def intensity(self, cluster: str, times: ArrayLike) -> NDArray[np.float64]:
        """λ_c of a live cluster at these times, from its posts inside the horizon."""
        slot = readout.slot_of(self._engine, cluster)
        weights = readout.clusters(self._engine, np.array([slot]))[0].kernel_weights
        return intensity_curve(self.settings, weights, readout.post_times(self._engine, slot), times)

    def to_bytes(self) -> bytes:
        self.save(file := io.BytesIO())
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, *, tokeniser: Split | None = None) -> Self:
        return cls.load(io.BytesIO(data), tokeniser=tokeniser)

    def save(self, file: BinaryIO) -> None:
        engine = self._engine
        engine.sweep()
        extras = {
            "now": self._now,
            "encoder": self._reader.encoder and self._reader.encoder.fingerprint,
            "vocabulary": engine.vocabulary.in_order(),
            **engine.names.saved(),
        }
        storage.dump(file, self.settings, engine.state, extras)

    @classmethod
    def load(cls, file: BinaryIO, *, tokeniser: Split | None = None) -> Self:
        """Open what `save` wrote. Anything else raises ValueError."""
        saved = storage.load(file)
        model, extras = cls.__new__(cls), saved.extras
        model._use(saved.settings, tokeniser)
        encoder = model._reader.encoder
        if encoder is not None and extras["encoder"] != (
            encoder.format_1_fingerprint if saved.version == 1 else encoder.fingerprint
        ):
            raise UserError(
                f"the embedding model {saved.settings.embeddings} has changed since this state was saved: "
                "put the old one back, or start afresh"
            )
        names = Names.loaded(int(saved.state.tally["oldest"]), extras)
        vocabulary = (Vocabulary.of if saved.version == 1 else Vocabulary)(extras["vocabulary"])
        model._engine = Engine(saved.settings, saved.state, vocabulary, names, model._reader.tokeniser)
        if saved.version == 1:
            migration.upgrade(model._engine, encoder, extras)
        model._now = extras["now"]
        return model
