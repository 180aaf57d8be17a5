"""A cluster trends when independent voices have joined it far faster than chance and its own past explain.

Every span that ends at the newest post is tried, so a burst of minutes and a day's steady growth both count.
"""

import math

from pdhp.core import tuning
from pdhp.core.jit import jit
from pdhp.core.state.history import post_at
from pdhp.core.state.layout import Array, Record, State
from pdhp.core.traits import ARTICLE


@jit
def _voice(post: Record, echoes: int, reposts: int) -> float:
    """What a post counts for after `echoes` others from its site, and `reposts`, itself included.

    Spam has few sites or few titles, and a story many. A cluster of doubtful posts is a topic and no story.
    """
    voice = float(1 - post.doubt / 100) ** 2
    if post.site:
        voice *= (tuning.SITE_ECHO if post.traits & ARTICLE else tuning.PLATFORM_ECHO) ** echoes
    return voice * tuning.REPOST_ECHO**reposts if post.repost else voice


@jit
def _surprise(voices: float, expected: float) -> float:
    """Poisson's log likelihood ratio, n log(n / μ) − (n − μ)."""
    return voices * math.log(voices / expected) - (voices - expected) if voices > expected else 0.0


@jit
def is_due(state: State, sources: Array, cluster: Record) -> bool:
    if cluster.size < tuning.VOICES or cluster.last - cluster.trended < tuning.REST_HOURS:
        return False
    chance = tuning.CHANCE * math.sqrt(max(state.tally.rate, 1.0))
    number, voices, reposts = cluster.newest, 0.0, 0
    for seen in range(min(len(sources), cluster.size)):
        if number < state.tally.oldest or post_at(state.history, number).time <= cluster.trended:
            break
        post, echoes = post_at(state.history, number), 0
        sources[seen], reposts = post.site, reposts + post.repost
        for other in range(seen):
            echoes += sources[other] == sources[seen]
        voices += _voice(post, echoes, reposts)
        if voices >= tuning.VOICES:
            past = (cluster.size - seen - 1) / (post.time - cluster.first + tuning.LEAST_PAST)
            span = cluster.last - post.time + tuning.LEAST_SPAN
            if _surprise(voices, span * (chance + tuning.PAST_FACTOR * past)) > tuning.SURPRISE:
                return True
        number -= post.back
    return False
