"""Reading a model's state without changing it."""

import numpy as np

from pdhp.core import kernels, memory
from pdhp.core.layout import NONE, Array, State
from pdhp.engine import HOUR, Engine, seconds
from pdhp.results import Cluster


def _intensities(state: State, slots: Array) -> Array:
    out = np.zeros(len(slots))
    kernels.intensities(state, slots, np.zeros(len(state.kernels.means)), out)
    return out


def slot_of(engine: Engine, cluster: str) -> int:
    clusters = engine.state.clusters
    slots = np.flatnonzero(clusters["size"])
    for slot, name in zip(slots.tolist(), clusters["name"][slots].tolist(), strict=True):
        if engine.ids[name] == cluster:
            return int(slot)
    raise KeyError(f"no live cluster is named {cluster!r}")


def word_counts(engine: Engine, slot: int) -> dict[str, int]:
    postings = engine.state.lexicon.postings
    own = postings[(postings["cluster"] == slot) & (postings["count"] > 0)]
    counts = {engine.vocabulary.spellings[word]: count for word, count in own[["word", "count"]].tolist()}
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def post_times(engine: Engine, slot: int) -> Array:
    state = engine.state
    posts = memory.unrolled(state.history.posts, int(state.tally["oldest"]), engine.settled)
    times: Array = posts["time"][posts["cluster"] == slot] * HOUR
    return times


def clusters(engine: Engine) -> list[Cluster]:
    state, spellings = engine.state, engine.vocabulary.spellings
    slots = np.flatnonzero(state.clusters["size"])
    slots = slots[np.lexsort((state.clusters["name"][slots], -state.clusters["size"][slots]))]
    rows = state.clusters[slots]
    return [
        Cluster(
            engine.ids[name],
            size,
            [spellings[word] for word in words if word != NONE],
            engine.ids[headline],
            intensity,
            alphas,
            seconds(first),
            seconds(last),
            reposts,
        )
        for (name, size, headline, first, last, reposts), words, intensity, alphas in zip(
            rows[["name", "size", "headline", "first", "last", "reposts"]].tolist(),
            rows["words"].tolist(),
            _intensities(state, slots).tolist(),
            state.alphas.mean[slots].tolist(),
            strict=True,
        )
    ]
