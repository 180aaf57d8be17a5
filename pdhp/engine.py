"""The bridge between Python's ids and words and the compiled sampler's numbers."""

import math
from collections.abc import Sequence
from itertools import accumulate, chain, count
from typing import get_args

import numpy as np

from pdhp.core import layout, memory
from pdhp.core.layout import NONE, Array, Output, State
from pdhp.core.sampler import step
from pdhp.reader import Document
from pdhp.results import Assignment, Cluster, Event, Kind, Update
from pdhp.settings import Settings
from pdhp.vocabulary import Vocabulary
from pdhp.words import MAX_WORDS

HOUR = 3600.0
_KINDS = get_args(Kind)


def seconds(hours: float) -> float:
    """To the millisecond, which undoes the rounding of the division by HOUR."""
    return round(hours * 3_600_000) / 1000


class Engine:
    def __init__(self, settings: Settings, state: State, vocabulary: Vocabulary, ids: dict[int, str]) -> None:
        self.settings = settings
        self.state = state
        self.vocabulary = vocabulary
        self.ids = ids  # by post number: those unsettled, those that name a cluster, and headlines
        self.forced = b""
        self.fed, self.settled = int(state.tally["fed"]), int(state.tally["settled"])
        self._post_room = self._token_room = -1
        self._sweep_at = 0
        self._dimensions = state.meanings.sums.shape[1]

    def step(
        self,
        ids: Sequence[str],
        hours: Array,
        documents: Sequence[Document],
        lag: int,
        until: float = -math.inf,
    ) -> Update:
        """Feed posts, settle all but `lag`, and move the clock on to `until`."""
        if len(self.ids) + len(self.vocabulary) > self._sweep_at:
            self.sweep()
        words = [document.tokens for document in documents]
        lengths = list(map(len, words))
        total, longest = sum(lengths), max(lengths, default=0)
        vectors = np.frombuffer(bytearray().join([document.vector for document in documents]), np.float32)
        if longest > MAX_WORDS or len(vectors) != len(ids) * self._dimensions:
            raise ValueError("these documents were not read with this model's settings")
        batch = layout.Batch(
            hours,
            np.fromiter(accumulate(lengths, initial=0), np.int64, len(ids) + 1),
            np.fromiter(map(self.vocabulary.__getitem__, chain.from_iterable(words)), np.int32, total),
            np.array([document.link for document in documents], np.int64),
            vectors.reshape(len(ids), self._dimensions),
        )
        self._make_room(len(ids), total)
        self.ids.update(zip(count(self.fed), ids))
        self.fed += len(ids)

        work = memory.workspaces.fitting(self.settings, self.state, len(ids), longest)
        if self.forced:
            forced = np.frombuffer(self.forced, layout.DECISION).copy()
            work = work._replace(output=work.output._replace(forced=forced))
        step(self.state, work, batch, lag, until)
        return self._update(work.output)

    def _make_room(self, posts: int, tokens: int) -> None:
        if posts > self._post_room or tokens > self._token_room:
            self.state, self._post_room, self._token_room = memory.with_room(self.state, posts, tokens)
        self._post_room -= posts
        self._token_room -= tokens
        if fresh := self.vocabulary.fresh:
            known, index = len(self.vocabulary.tokens), self.state.lexicon
            if known > len(index.words):
                index = index._replace(words=memory.grown(index.words, known))
                self.state = self.state._replace(lexicon=index)
            for number, stem in fresh:
                index.words[number] = stem, 0, 0, NONE, number, 0
            self.state.tally["words"] = known
            fresh.clear()

    def _update(self, output: Output) -> Update:
        settled, events, forced = output.counts.item()
        self.forced = self.forced[forced * layout.DECISION.itemsize :]
        ids, assignments, headlines = self.ids, [], []
        for number, (name, confidence, headline) in enumerate(
            output.outcomes[:settled].tolist(), self.settled
        ):
            assignments.append(Assignment(ids[number], ids[name], name == number, confidence))
            if headline:
                headlines.append(number - self.settled)
        self.settled += settled
        return Update(
            assignments, self._events(output, events), headlines, output.decisions[:settled].tobytes()
        )

    def _events(self, output: Output, events: int) -> list[Event]:
        if not events:
            return []
        ids, spellings = self.ids, self.vocabulary.spellings
        return [
            Event(
                _KINDS[kind],
                Cluster(
                    ids[name],
                    size,
                    [spellings[word] for word in words if word != NONE],
                    ids[headline],
                    intensity,
                    alphas,
                    seconds(first),
                    seconds(last),
                    reposts,
                ),
                after,
                ids.get(into),
            )
            for (
                kind,
                after,
                name,
                into,
                size,
                reposts,
                headline,
                intensity,
                first,
                last,
            ), words, alphas in zip(
                output.events[:events].tolist(),
                output.event_words[:events].tolist(),
                output.event_alphas[:events].tolist(),
                strict=True,
            )
        ]

    def sweep(self) -> None:
        """Let go of the ids and words that nothing refers to. When this runs changes no result."""
        state = self.state
        clusters = state.clusters[state.clusters["size"] > 0][["name", "headline", "words", "subject"]]
        numbers = chain(
            clusters["name"].tolist(), clusters["headline"].tolist(), range(self.settled, self.fed)
        )
        self.ids = {number: self.ids[number] for number in numbers}

        words = state.lexicon.words[: len(self.vocabulary.tokens)]
        used = (words["count"] > 0) | (words["openings"] > 0) | (words["posting"] != NONE)
        first = memory.first_token(state, int(state.tally["oldest"]))
        used[memory.unrolled(state.history.tokens, first, int(state.tally["tokens"]))["word"]] = True
        used[clusters["subject"][clusters["subject"] != NONE]] = True
        used[words["stem"][clusters["words"][clusters["words"] != NONE]]] = True
        self.vocabulary.release(np.flatnonzero(~used[words["stem"]]).tolist())
        self._sweep_at = 1000 + (len(self.ids) + len(self.vocabulary)) * 3 // 2
