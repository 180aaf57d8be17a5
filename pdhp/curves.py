"""Intensity curves, from what a model has published."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pdhp.core.equations import hawkes
from pdhp.core.state import memory
from pdhp.core.state.layout import HOUR
from pdhp.errors import UserError
from pdhp.settings import Settings


def intensity_curve(
    settings: Settings, kernel_weights: ArrayLike, post_times: ArrayLike, times: ArrayLike
) -> NDArray[np.float64]:
    """λ(t) = Σ_i α · κ(t − t_i) at each of `times`, in posts an hour. All times are in seconds.

    >>> intensity_curve(Settings.of(kernel_means=[2]), [1], [0], [-1, 0, 7200]).round(3).tolist()
    [0.0, 0.5, 0.184]
    """
    state, weights = memory.empty_state(settings), np.array(kernel_weights, float)
    if weights.shape != state.kernels.means.shape:
        raise UserError(f"got {weights.size} kernel weights for {state.kernels.means.size} kernels")
    hours = np.array(times, float) / HOUR
    out = np.zeros(hours.size)
    posts = np.array(post_times, float).ravel() / HOUR
    hawkes.curve(state.parameters, state.kernels, weights, posts, hours.ravel(), out)
    return out.reshape(hours.shape)
