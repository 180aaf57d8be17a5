"""The arrays that make up a model.

Posts are numbered in order of arrival. Those below `tally.settled` are the trunk, which all particles share;
the others are the window, where each particle has its own choice. Times are in hours.

Most clusters never get a second post. Such a lone one is nothing but its post, and goes by LONE plus the low
bits of that post's number. Any other has a slot: a row of `clusters` and of the arrays beside it.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pdhp.core.features import WIDEST
from pdhp.core.tuning import BANDS, ECHO_HOURS

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any

HOUR = 3600.0
NONE = -1
LONE = 1 << 30
TOP_WORDS = 8

OPENED, UPDATED, TRENDING, MERGED, ENDED = range(5)
# Gaussian sums are kept at two times: the newest post's, for scoring, and the oldest unsettled one's.
NOW, SETTLING = range(2)
_PACKED = True  # with no padding, for records that a dense stream has by the million
_ECHOES = len(ECHO_HOURS)


def _record(packed: bool = False, /, **fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=not packed)


TALLY = _record(
    fed="i8",
    settled="i8",
    reviewed="i8",  # posts below this have been counted in an event
    oldest="i8",  # the first post still inside the horizon
    joinable="i8",  # the first inside the horizon of the newest
    split="i8",  # a bit for each place in the window where the particles may differ
    tokens="i8",  # written so far
    longest="i8",  # the most distinct words that a post has had
    widest="i8",  # and the most words that a slot has
    now="f8",
    rate="f8",  # of the stream, per hour
    background="i8",  # words counted in it
    halved="f8",  # when the background's counts were last halved
    matches="f8",  # see `background` for these
    tries="f8",
    epoch="f8",
    heat="f8",
    likeness="f8",
    dominance="f8",
    one_forum="f8",  # the share of recent posts that had the subreddit of the post before
    forum="i8",  # the last post's
    site="i8",
    varied="i8",  # whether the posts have not all been from one site
    noise="f8",  # the root mean square of the cosine between successive sentence vectors
    echoes=("f8", (BANDS, _ECHOES)),  # of all stories at the time `echoed`; see `growth`
    echoed="f8",
    spent=("f8", (BANDS, _ECHOES)),
    credited=("f8", (BANDS, _ECHOES)),
    words="i8",  # numbers that the vocabulary has given out
    slots="i8",  # cluster slots ever used
    free_slot="i8",
    live="i8",
    postings="i8",  # ever used
    free_posting="i8",
    live_postings="i8",
    listings="i8",  # handed out to words
)

POST = _record(
    _PACKED,
    time="f8",
    keys=("i8", 3),  # see `reposts`
    start="u4",  # the low bits of the number of its first token
    back="i4",  # how many posts back the one before it in its cluster is
    cluster="i4",  # while unsettled, the one that it may open
    length="i2",  # its distinct words
    site="u2",  # hashes of its link's domain and of its subreddit, or 0
    forum="u2",
    traits="u1",
    repost="i1",
    doubt="u1",  # in percent: the chance that it is in the wrong cluster
)

TOKEN = _record(_PACKED, word="i4", count="i2", weight="u1")

WORD = _record(
    stem="i4",
    count="i4",  # in the background
    matches="i4",  # posts with it that closely matched a story
    start="i4",  # of its `listings`
    spelling="i4",  # the usual one, by majority vote
    votes="i4",
    usual="f4",  # its share of the language
    surprise="f4",  # the information of that share
    heat="f4",  # see `background`
    number="u1",  # whether it begins with a digit
    listed="u1",  # how many listings it has
    room="u1",  # and has room for
)

POSTING = _record(
    word="i4",
    cluster="i4",
    count="i4",  # N_cv
    weight="i4",  # W_cv, the sum of its weights in the cluster's posts
    after="i4",  # the next of the cluster's postings
    chain="i4",  # next in the hash bucket, or in the free list
)

CLUSTER = _record(
    last="f8",
    tokens="i8",  # N_c
    squares="i8",  # Σ_v W_cv²
    posts="i8",  # those that its counts stand for: halved with them
    size="i8",  # 0 for a slot that is free or only kept
    newest="i8",
    name="i8",  # the post that opened it
    headline="i8",
    reposts="i8",
    announced="i8",  # its size at its last event
    first="f8",
    trended="f8",
    posting="i4",  # the first of its postings, or the next free slot
    words=("i4", TOP_WORDS),  # spellings
    echoes=("f4", _ECHOES),  # at `last`; see `growth`
)

CHOICE = _record(
    cluster="i4",
    rival="i4",  # the next best cluster, unless it was far less likely than a new one
    share="f8",  # of this choice in prior × text
    growth="i8",  # what it added to the cluster's Σ_v W_cv²
)

OUTCOME = _record(name="i8", confidence="f8", headline="i8")

# Clusters are given as the number of posts back to their newest one, and as 0 where there is none.
# Only format 1 has `renewed`: the cluster ended, and the post opened the next in its place.
DECISION = _record(cluster="<i4", partner="<i4", renewed="<i2", trending="<i2")

# Its forecast is as of `moment`, which is NaN if there is none. `ranges` has, for each horizon, the median
# and the bounds. `signs` is what those were worked out from, and the last two are spare.
EVENT = _record(
    kind="i8", after="i8", name="i8", into="i8", size="i8", reposts="i8", headline="i8",
    intensity="f8", first="f8", last="f8", words=("i4", TOP_WORDS),
    moment="f8", ranges=("i4", (3, 3)), signs=("f4", 6), weights=("f4", _ECHOES), echoes=("f4", _ECHOES),
)  # fmt: skip

# The numbers of the post and the token at place 0. For the others see `reposts`.
FIRST = _record(post="i8", token="i8", keyed="i8", mask="i8")


class History(NamedTuple):
    """The posts inside the horizon and their distinct words. Older ones are dropped between calls."""

    first: Record
    posts: Array
    tokens: Array
    cells: Array  # see `reposts`


class Index(NamedTuple):
    """The words, the clusters that last used each, and the word counts of those that have a slot."""

    words: Array
    listings: Array
    postings: Array
    buckets: Array


class Kernels(NamedTuple):
    means: Array  # [kernel]
    deviations: Array  # [kernel]
    sums: Array  # [slot, view, kernel, term]: Σ κ over a cluster's posts, see `hawkes`
    anchors: Array  # [view, kernel]: the times that the Taylor series are centred on
    powers: Array  # [view, kernel, term]: of the distance from the anchor
    oldest: Array  # [view]: the first post in the sums


class Alphas(NamedTuple):
    """Kernel weights."""

    mean: Array  # [slot, kernel]
    evidence: Array  # [slot, sample] log weights, or [slot, kernel] expected counts
    prior: Array  # [kernel]: the mean before any post
    samples: Array  # [kernel, sample]
    integrals: Array  # [sample]: α_s · ∫κ


class Particles(NamedTuple):
    weights: Array  # [particle]
    window: Array  # [place, particle]: choices for the unsettled posts, oldest first


class Meanings(NamedTuple):
    """Without an embedding model there are no dimensions, and no slots."""

    sums: Array  # [slot, dimension]: of the vectors of a cluster's posts
    signs: Array  # [slot, dimension / 64]: of those sums
    window: Array  # [ring of the latest posts, dimension]
    centre: Array  # [dimension]


class State(NamedTuple):
    parameters: Record  # see `parameters`
    tally: Record
    clusters: Array
    history: History
    lexicon: Index
    kernels: Kernels
    alphas: Alphas
    particles: Particles
    meanings: Meanings


# What is given of a post. `link` and `origin` are hashes, and its last `extras` tokens are not of its title.
GIVEN = _record(seconds="f8", link="i8", origin="i8", extras="i8", traits="i8", site="i8", forum="i8")


class Incoming(NamedTuple):
    posts: Array
    ends: Array  # post i has the tokens from ends[i] to ends[i + 1]
    tokens: Array
    vectors: Array  # [post, dimension]


class Rows(NamedTuple):
    """The clusters that the arriving post is scored against, one to a row."""

    heads: Array  # a hash table of the rows by cluster, NONE outside a call
    chains: Array  # [row]: the next in its bucket
    slots: Array  # [row]: its cluster
    products: Array  # [row]: Σ_v w_v W_cv over the words that list the cluster
    squares: Array  # [row]: its Σ_v W_cv², or 0 past the horizon
    ranks: Array  # [row]
    totals: Array  # [row]: of the cluster in the trunk
    counts: Array  # [row, word of the post]: N_cv in the trunk
    sums: Array  # [row, word of the post]: W_cv there
    members: Array  # [row, particle]: a bit for each place in the window that is in the cluster
    growth: Array  # [row, particle]: what the post would add to Σ_v W_cv²
    log_prior: Array  # [row, particle]
    log_text: Array  # [row, particle]
    scores: Array  # [row, particle]: prior × text, rescaled
    last_prior: Array  # [row, 2]: a log prior and its exponential, under the particle before


TOTALS = _record(posts="i8", tokens="i8", squares="i8", newest="i8", intensity="f8")
# The arriving post, each of its words, and the cluster being scored. `title` counts its title's words.
# `columns` is 1 where all particles share the scores of the first.
ARRIVING = _record(
    title="i8", columns="i8", squares="i8", length="f8", traits="i8", site="i8", forum="i8",
    eventfulness="f8", dominance="f8", variety="f8", noise="f8", log_mass="f8", matched="?",
)  # fmt: skip
OWN_WORD = _record(
    word="i4", chain="i4", weight="i8", count="i8", information="f8", surprise="f8", storied="f8", number="f8"
)
CANDIDATE = _record(
    posts="i8", squares="i8", traits="i8", site="i8", forum="i8", cosine="f8", shared="f8", meaning="f8"
)
# One call of a fitted network. `prior` is what the log prior added to its log odds.
CASE = _record(network="i4", post="i4", other="i4", prior="f4", features=("f4", WIDEST))


class Notes(NamedTuple):
    features: Array  # of the last call of a network
    units: Array
    cases: Array  # empty but in a fit
    written: Array  # [1]


class Arrival(NamedTuple):
    """What is worked out once about the arriving post."""

    post: Record
    candidate: Record
    notes: Notes
    heads: Array  # a hash table of the places of the post's distinct words, NONE outside a call
    words: Array  # [word of the post]
    repeats: Array  # [word of the post]: n_v
    shares: Array  # [word of the post]: p_v
    counts: Array  # [word of the post]: N_cv of the cluster being scored
    sums: Array  # [word of the post]: its W_cv
    overlap: Array  # [place in the window, word of the post, 2]: that word's count and weight there
    lengths: Array  # [place in the window]: words there
    excitation: Array  # [place in the window, kernel]
    kernel: Array  # [kernel]: spare
    sample: Array  # [sample]: spare
    vector: Array  # [dimension]: spare
    signs: Array  # spare
    sketch: Array  # [1]: a spare cluster
    gains: Array  # [particle]: log of what its weight is multiplied by
    keep: Array  # [particle]: whether it survives


class Findings(NamedTuple):
    counts: Record
    outcomes: Array
    decisions: Array
    forced: Array  # the decisions to follow
    events: Array
    event_alphas: Array  # [event, kernel]


class Profiles(NamedTuple):
    """For adding up the words of a few posts."""

    sums: Array  # [2, word], zero between uses
    listed: Array  # the words whose sum is not zero
    ranks: Array  # [rank]
    sources: Array  # [recent post]


COUNTS = _record(
    outcomes="i8",
    events="i8",
    merges="i8",
    forced="i8",
    arrived="i8",  # of the posts of the batch
    wanted="i8",  # whether the caller wants other events than merges
    slots="i8",  # the lengths that these tables must have for the sampler to go on
    postings="i8",
    listings="i8",
)


class Workspace(NamedTuple):
    """Holds nothing between calls, so models share it."""

    rows: Rows
    arrival: Arrival
    profiles: Profiles
    output: Findings
