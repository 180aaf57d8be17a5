"""The bridge between Python's ids and words and the compiled sampler's numbers."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from pdhp import updates
from pdhp.chores import WORTH_A_THREAD, Chores
from pdhp.core.loop import step
from pdhp.core.state import layout, memory
from pdhp.core.state.layout import Incoming, State, Workspace
from pdhp.core.state.workspace import workspaces
from pdhp.names import Names
from pdhp.results import Telling
from pdhp.settings import Settings
from pdhp.text.documents import Document, Documents
from pdhp.text.numbering import incoming
from pdhp.text.vocabulary import Vocabulary
from pdhp.text.words import Tokeniser
from pdhp.themes import Themed, Themes

# Below this many ids and words, a sweep would free too little to be worth its time.
_SMALL = 1000


class Engine:
    def __init__(
        self,
        settings: Settings,
        state: State,
        vocabulary: Vocabulary,
        names: Names,
        tokeniser: Tokeniser,
    ) -> None:
        self.tokeniser = tokeniser
        self.settings = settings
        self.state = state
        self.vocabulary = vocabulary
        self.names = names
        self.forced = b""
        self.fed, self.settled = int(state.tally["fed"]), int(state.tally["settled"])
        self._post_room = self._token_room = -1
        self._sweep_at = _SMALL

    def step(
        self,
        ids: Sequence[str],
        seconds: Sequence[float],
        documents: Sequence[Document],
        lag: int,
        events: Telling = True,
        until: float = -math.inf,
        themes: Themes | None = None,
        chores: Chores | None = None,
    ) -> updates.Settled:
        """Feed posts, settle all but `lag`, and move the clock on to the hour `until`."""
        if len(self.names) + len(self.vocabulary) > self._sweep_at:
            self.sweep()
        batch, longest = incoming(
            ids, seconds, Documents.of(documents), self.state, self.vocabulary, self.tokeniser
        )
        self._make_room(len(ids), len(batch.tokens))
        self.names.add(ids)
        self.fed += len(ids)

        work = workspaces.fitting(self.settings, self.state, len(ids), longest)
        if self.forced:
            forced = np.frombuffer(self.forced, layout.DECISION).copy()
            work = work._replace(output=work.output._replace(forced=forced))
        wanted = bool(events) or themes is not None
        sample = partial(self._sample, work, batch, lag, until, wanted)
        if chores and len(ids) >= WORTH_A_THREAD:
            chores.do_beside(sample)
        else:
            if chores:
                chores.do()
            sample()

        settled, written, _, followed, *_ = work.output.counts.item()
        self.forced = self.forced[followed * layout.DECISION.itemsize :]
        numbers = range(self.settled, self.settled + settled)
        self.settled += settled
        themed = Themed()
        if themes is not None and written:
            words = self.state.lexicon.words
            themed = themes.follow(work.output.events[:written], words, self.names, self.vocabulary)
        oldest = int(self.state.tally["oldest"]) if events else 0
        return updates.read(work.output, numbers, oldest, events, self.names, self.vocabulary, themed)

    def _sample(self, work: Workspace, batch: Incoming, lag: int, until: float, wanted: bool) -> None:
        resumed = False
        while step(self.state, work, batch, lag, float(until), wanted, resumed):
            self.state, resumed = memory.with_tables(self.state, *work.output.counts.item()[-3:]), True

    def _make_room(self, posts: int, tokens: int) -> None:
        if posts > self._post_room or tokens > self._token_room:
            self._post_room, self._token_room = memory.with_room(self.state, posts, tokens)
        self._post_room -= posts
        self._token_room -= tokens

    def sweep(self) -> None:
        """Let go of the ids and words that nothing refers to. When this runs changes no result."""
        state = self.state
        if oldest := int(state.tally["oldest"]):
            clusters = state.clusters
            referred = np.concatenate(
                [clusters[field][clusters["size"] > 0] for field in ("name", "headline")]
            )
            self.names.trim(oldest, referred[referred < oldest].tolist())
            self.vocabulary.release(memory.unused_words(state))
            # Listings that are left over would tell a reader of the saved model what words an old post had.
            self.state = memory.repacked(state)
        self._sweep_at = _SMALL + (len(self.names) + len(self.vocabulary)) * 5 // 4
