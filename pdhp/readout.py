"""Reading a model's state without changing it."""

import numpy as np

from pdhp.core.layout import GAUSSIAN, NONE, NOW, Array, State
from pdhp.engine import Engine, seconds
from pdhp.results import Cluster


def intensities(state: State, slots: Array) -> Array:
    """λ_c at the model's clock."""
    kernels = state.kernels
    if state.parameters["kernel"] == GAUSSIAN:
        sums = np.maximum((kernels.sums[slots, NOW] * kernels.powers[NOW]).sum(axis=2), 0)
    else:
        lags = state.tally["now"] - state.clusters["last"][slots]
        sums = kernels.sums[slots, 0, :, 0] * np.exp(-lags[:, None] / kernels.means)
    total: Array = (sums * state.alphas.mean[slots]).sum(axis=1)
    return total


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
        )
        for (name, size, headline, first, last), words, intensity, alphas in zip(
            rows[["name", "size", "headline", "first", "last"]].tolist(),
            rows["words"].tolist(),
            intensities(state, slots).tolist(),
            state.alphas.mean[slots].tolist(),
            strict=True,
        )
    ]
