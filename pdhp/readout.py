"""Reading a model's state without changing it. Where a slot is asked for, a lone cluster will do."""

from collections.abc import Collection

import numpy as np

from pdhp import updates
from pdhp.core.state import memory
from pdhp.core.state.layout import CLUSTER, EVENT, HOUR, LONE, Array, State
from pdhp.core.stories import events, growth
from pdhp.engine import Engine
from pdhp.results import Cluster, Particle


def _settled_posts(engine: Engine) -> Array:
    return memory.live_posts(engine.state)[: engine.settled - engine.state.tally["oldest"]]


def _name(state: State, slot: int) -> int:
    """The number of the post that opened a settled cluster."""
    oldest = int(state.tally["oldest"])
    return oldest + (slot - oldest) % LONE if slot >= LONE else int(state.clusters["name"][slot])


def largest(engine: Engine, only: Collection[str] | None = None) -> Array:
    """The slots of the live clusters, or of those named, the largest first."""
    clusters, owners = engine.state.clusters, _settled_posts(engine)["cluster"]
    held, places = np.flatnonzero(clusters["size"]), np.flatnonzero(owners >= LONE)
    slots = np.concatenate([held, owners[places]])
    names = np.concatenate([clusters["name"][held], places + engine.state.tally["oldest"]])
    sizes = np.concatenate([clusters["size"][held], np.ones_like(places)])
    if only is not None:
        wanted = set(only)
        kept = np.array([name in wanted for name in engine.names.of(names.tolist())], bool)
        slots, names, sizes = slots[kept], names[kept], sizes[kept]
    order: Array = slots[np.lexsort((names, -sizes))]
    return order


def slot_of(engine: Engine, cluster: str) -> int:
    for slot in largest(engine, [cluster]):
        return int(slot)
    raise KeyError(f"no live cluster is named {cluster!r}")


def word_counts(engine: Engine, slots: list[int]) -> list[dict[str, int]]:
    """In one pass, however many clusters are asked for."""
    postings = engine.state.lexicon.postings
    own = postings[np.isin(postings["cluster"], slots) & (postings["count"] > 0)]
    rows = own[["cluster", "word", "count"]].tolist()
    first, posts, tokens, _ = engine.state.history
    for slot in slots:
        if slot >= LONE:
            post = posts[_name(engine.state, slot) - first["post"]]
            start = (int(post["start"]) - int(first["token"])) % 2**32
            own = tokens[start : start + int(post["length"])]
            rows += [(slot, word, count) for word, count, _ in own.tolist()]
    counts: dict[int, dict[str, int]] = {slot: {} for slot in slots}
    stems = engine.vocabulary.spellings([word for _, word, _ in rows])
    ranked = [(-count, stem, slot) for (slot, _, count), stem in zip(rows, stems, strict=True)]
    for less, stem, slot in sorted(ranked):
        counts[slot][stem] = -less
    return list(counts.values())


def particles(engine: Engine) -> list[Particle]:
    state, waiting = engine.state, range(engine.settled, engine.fed)
    ids = engine.names.span(waiting)
    # A waiting post has the cluster that it may open.
    kept = memory.live_posts(state)["cluster"][engine.settled - state.tally["oldest"] :]
    opened = dict(zip(kept.tolist(), ids, strict=True))

    def name(slot: int) -> str:
        return opened[slot] if slot in opened else engine.names.of([_name(state, slot)])[0]

    choices = state.particles.window["cluster"][: len(waiting)].T.tolist()
    return [
        Particle(weight, dict(zip(ids, map(name, slots), strict=True)))
        for weight, slots in zip(state.particles.weights.tolist(), choices, strict=True)
    ]


def post_times(engine: Engine, slot: int) -> Array:
    posts = _settled_posts(engine)
    times: Array = posts["time"][posts["cluster"] == slot] * HOUR
    return times


def clusters(engine: Engine, slots: Array) -> list[Cluster]:
    kernels = len(engine.state.kernels.means)
    rows, alphas = np.zeros(len(slots), EVENT), np.zeros((len(slots), kernels))
    events.describe(engine.state, slots, np.zeros(1, CLUSTER), np.zeros(kernels), rows, alphas)
    return updates.clusters(rows, alphas, engine.names, engine.vocabulary)


def branching_ratios(state: State) -> dict[int, float]:
    bands = zip(state.tally["spent"].tolist(), state.tally["credited"].tolist(), strict=True)
    return {
        2 << band: sum(map(growth.offspring, spent, credited, range(len(spent))))
        for band, (spent, credited) in enumerate(bands)
    }
