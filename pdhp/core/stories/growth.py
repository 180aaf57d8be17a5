"""How a story will grow. Nothing here is read when a post's cluster is chosen.

The kernel weights that choose clusters sum to 1, so they say when posts follow and not how many. Here each
story is a Hawkes process with λ(t) = Σ_j w_j S_j(t) / τ_j, where S_j(t) = Σ_i exp(−(t − t_i) / τ_j) are its
echoes. The stream's stories share w within a band of sizes, and Σ_j w_j is that band's branching ratio. It is
learnt by online EM: w_j is the posts that echo j is credited with, over the mass that echo j has spent.
"""

import math

from pdhp.core.jit import jit
from pdhp.core.state.layout import Array, Record, State
from pdhp.core.tuning import (
    BANDS,
    ECHO_HOURS,
    MOST_BRANCHING,
    OFFSPRING_MEMORY,
    START_OFFSPRING,
    START_SPENT,
)

_ECHOES = len(ECHO_HOURS)
# To 1, 6 and 24 hours: the length of a step, and how many are taken.
_STEP_HOURS, _STEPS = (0.25, 1.0, 3.0), (4, 5, 6)
# Over a step, the share of an echo that fades, and what is left of the echo of a post that came during it.
_FADES = tuple(tuple(-math.expm1(-step / hours) for hours in ECHO_HOURS) for step in _STEP_HOURS)
_LEFT = tuple(
    tuple(-math.expm1(-step / hours) * hours / step for hours in ECHO_HOURS) for step in _STEP_HOURS
)


@jit
def band_of(size: int) -> int:
    """Band b has the stories of 2^(b + 1) posts or more."""
    band = 0
    while band < BANDS - 1 and size >= 4 << band:
        band += 1
    return band


@jit
def offspring(spent: float, credited: float, echo: int) -> float:
    """w_j, the mean of its Gamma posterior."""
    return (START_SPENT * START_OFFSPRING[echo] + credited) / (START_SPENT + spent)


@jit
def _echo(cluster: Record, echo: int, time: float) -> float:
    """A lone post stores none."""
    stored = cluster.echoes[echo] if cluster.size > 1 else 1.0
    return float(stored * math.exp((cluster.last - time) / ECHO_HOURS[echo]))


@jit
def _spend(tally: Record, time: float) -> None:
    """Let the echoes of all stories fade until `time`."""
    for j in range(_ECHOES):
        share = -math.expm1(min(tally.echoed - time, 0.0) / ECHO_HOURS[j])
        for band in range(BANDS):
            faded = tally.echoes[band, j] * share
            tally.echoes[band, j] -= faded
            tally.spent[band, j] += faded
    tally.echoed = time


@jit
def withdraw(tally: Record, cluster: Record, time: float) -> None:
    """Bring a cluster's echoes to `time`, and take them out of its band's."""
    band = band_of(cluster.size)
    for j in range(_ECHOES):
        cluster.echoes[j] = _echo(cluster, j, time)
        if cluster.size > 1:
            tally.echoes[band, j] = max(tally.echoes[band, j] - cluster.echoes[j], 0.0)


@jit
def _credit(tally: Record, cluster: Record) -> None:
    """Share a new post among the echoes that may have drawn it."""
    band, total = band_of(cluster.size), 1e-30
    spent, credited = tally.spent[band], tally.credited[band]
    for j in range(_ECHOES):
        total += offspring(spent[j], credited[j], j) * cluster.echoes[j] / ECHO_HOURS[j]
    kept = 0.9 if spent[0] > OFFSPRING_MEMORY else 1.0
    for j in range(_ECHOES):
        credited[j] += offspring(spent[j], credited[j], j) * cluster.echoes[j] / ECHO_HOURS[j] / total
        credited[j] *= kept
        spent[j] *= kept


@jit
def learn(tally: Record, cluster: Record, time: float) -> None:
    """Call just before a post joins the cluster, or opens it."""
    if cluster.size:
        _spend(tally, time)
        withdraw(tally, cluster, time)
        if cluster.size > 1:
            _credit(tally, cluster)
        band = band_of(cluster.size + 1)
        for j in range(_ECHOES):
            cluster.echoes[j] += 1
            tally.echoes[band, j] += cluster.echoes[j]


@jit
def combine(tally: Record, kept: Record, gone: Record) -> None:
    """Call just before two clusters merge."""
    time, band = max(kept.last, gone.last), band_of(kept.size + gone.size)
    _spend(tally, time)
    withdraw(tally, kept, time)
    withdraw(tally, gone, time)
    for j in range(_ECHOES):
        kept.echoes[j] += gone.echoes[j]
        tally.echoes[band, j] += kept.echoes[j]


@jit
def _project(tally: Record, cluster: Record, time: float, out: Record) -> None:
    """The process's mean count to each horizon, offspring of offspring included, as log(1 + mean)."""
    band, weights, echoes = band_of(cluster.size), out.weights, out.echoes
    ratio = mean = 0.0
    for j in range(_ECHOES):
        echoes[j] = _echo(cluster, j, time)
        weights[j] = offspring(tally.spent[band, j], tally.credited[band, j], j)
        ratio += weights[j]
    for j in range(_ECHOES):
        weights[j] *= min(MOST_BRANCHING / ratio, 1.0)
    for stage in range(len(_STEPS)):
        fades, left = _FADES[stage], _LEFT[stage]
        for _ in range(_STEPS[stage]):
            children = within = 0.0
            for j in range(_ECHOES):
                children += weights[j] * echoes[j] * fades[j]
                within += weights[j] * (1 - left[j])
            posts = children / (1 - within)
            mean += posts
            for j in range(_ECHOES):
                echoes[j] += posts * left[j] - echoes[j] * fades[j]
        out.signs[stage] = math.log1p(mean)


@jit
def _quantile(line: Array, signs: Array) -> float:
    total = 0.0
    for i in range(len(signs)):
        total += line[i] * signs[i]
    return max(math.expm1(min(total, 20.0)), 0.0)


@jit
def foresee(state: State, cluster: Record, time: float, out: Record) -> None:
    """Fill in the forecast of an event of a story.

    Stories differ far more than one process allows. So the median and the interval are lines in the process's
    means and the story's size and age, which `python -m benchmarks.forecasts --fit` fits.
    """
    out.moment, signs = time, out.signs
    _project(state.tally, cluster, time, out)
    signs[3], signs[4], signs[5] = math.log(cluster.size), math.log1p(time - cluster.first), 1.0
    for stage in range(len(_STEPS)):
        lines, ranges = state.parameters.forecast[stage], out.ranges[stage]
        ranges[0] = int(_quantile(lines[0], signs) + 0.5)
        ranges[1] = min(math.ceil(_quantile(lines[1], signs)), ranges[0])
        ranges[2] = max(int(_quantile(lines[2], signs)), ranges[0])
        # A longer period holds the shorter one.
        for bound in range(3 if stage else 0):
            ranges[bound] = max(ranges[bound], out.ranges[stage - 1, bound])
