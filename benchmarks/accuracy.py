"""How good our clusters are, beside the peers'. Prints Markdown.

    python -m benchmarks.accuracy [scores] [news] [confidence] [--seeds N] [--set NAME=VALUE]...

Each method has one setting for all streams. Ours are means over seeds; the peers draw nothing at random.
A backlog is settled with the next posts in view, and live input at once (lag 0), as the peers always do.
Sentence vectors and the peers' scores are kept in the user's cache folder.
"""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import cache, partial
from math import inf
from statistics import fmean, median
from typing import Any, NamedTuple

import click
import orjson

from benchmarks import data
from benchmarks.peers import PEERS
from benchmarks.peers.minilm import MODEL
from benchmarks.peers.tuning import CODED, REAL_WORDS, Setting, labelled, peer_scores, tune
from benchmarks.runs import BANDS, Run
from benchmarks.tables import table
from pdhp import Settings
from pdhp.embeddings import Encoder

MODES: dict[str, Setting] = {"backlog": {}, "live": {"lag": 0}}
STAGES = ("as first published", "with merges resolved")
SECTIONS = ("scores", "news", "confidence")


class Labelled(NamedTuple):
    """One run on a labelled stream. Pairs follow STAGES."""

    scores: tuple[float, float]
    verdicts: Counter[tuple[int, bool]]


class News(NamedTuple):
    """One run on News: by story, recall and precision at each stage, and the minutes until it trends."""

    scores: dict[str, list[float]]
    minutes: dict[str, float]
    trends_a_day: float
    largest: int


# By method, then by stream: a run for each seed.
Results = dict[str, dict[str, list[Labelled]]]


def on_labelled(name: str, settings: Setting, seed: int) -> Labelled:
    stream = labelled(name)
    with stream.remembered_vectors():
        run = Run(stream.posts, settings | {"seed": seed})
    return Labelled(stream.scores(run.clustering), Counter(run.verdicts(stream.labels)))


@cache
def _news() -> list[data.Record]:
    return data.records(data.NEWS)


def on_news(settings: Setting, seed: int) -> News:
    news = _news()
    run = Run(data.posts(news), settings | {"seed": seed})
    stages = (run.published, run.resolved)
    return News(
        {
            story: [score for clusters in stages for score in data.story_scores(news, clusters, story)]
            for story in data.STORIES
        },
        {story: run.minutes_to_trend(data.story_posts(news, story)) for story in data.STORIES},
        len(run.trends) * 86400 / (run.times[-1] - run.times[0]),
        max(Counter(run.resolved).values()),
    )


def our_results(pool: Executor, given: Setting, seeds: range, model: str) -> Results:
    kinds: dict[str, tuple[Setting, list[str]]] = {"pdhp": ({}, data.LABELLED)}
    if model:
        kinds["pdhp with embeddings"] = ({"embeddings": model}, REAL_WORDS)
        # Fill the cache here, or every process would encode every stream.
        encoder = Encoder(model)
        for stream in map(labelled, REAL_WORDS):
            with stream.remembered_vectors():
                encoder.encode([])
    return {
        f"{kind}, {mode}": {
            name: list(pool.map(partial(on_labelled, name, given | extra | lag), seeds)) for name in names
        }
        for kind, (extra, names) in kinds.items()
        for mode, lag in MODES.items()
    }


def _score_cells(by_stream: Mapping[str, Sequence[float]]) -> Iterator[str]:
    for name in data.LABELLED:
        yield f"{fmean(by_stream[name]):.3f}" if name in by_stream else "–"
    for names in (data.LABELLED, REAL_WORDS):
        if not by_stream.keys() >= set(names):
            yield "–"
            continue
        means = [fmean(seed) for seed in zip(*(by_stream[name] for name in names), strict=True)]
        spread = f" ({min(means):.3f}–{max(means):.3f})" if len(means) > 1 else ""
        yield f"**{fmean(means):.3f}**{spread}"


def score_tables(ours: Results) -> Iterator[str]:
    methods = {
        method: {name: [run.scores for run in runs] for name, runs in streams.items()}
        for method, streams in ours.items()
    }
    for kind in PEERS.values():
        methods[kind.title] = {name: [pair] for name, pair in peer_scores(kind, kind.tuned).items()}
    for place, stage in enumerate(STAGES):
        rows = [
            [method, *_score_cells({name: [p[place] for p in pairs] for name, pairs in streams.items()})]
            for method, streams in methods.items()
        ]
        yield table(f"B-cubed F, {stage}", ["Method", *data.LABELLED, "All four", "Real words"], rows)
    yield (
        f"Brackets hold the worst and the best seed. The words of {CODED} are codes, which a sentence model "
        "cannot read: it is left out of their rows and of the mean on real words. Of the peers, only "
        "TextClust merges.\n"
    )
    for kind in PEERS.values():
        yield f"- {kind.title}: {_spelt(kind.tuned)}"
    yield ""


def confidence_table(ours: Results) -> str:
    def cells(streams: dict[str, list[Labelled]]) -> Iterator[str]:
        total = sum((run.verdicts for runs in streams.values() for run in runs), Counter[tuple[int, bool]]())
        for band in range(len(BANDS)):
            posts = total[band, True] + total[band, False]
            yield f"{total[band, True] / posts:.1%} (of {posts / total.total():.1%})" if posts else "–"

    bands = [f"{low:g}–{high:g}" for low, high in zip(BANDS, [*BANDS[1:], 1], strict=True)]
    rows = [[method, *cells(streams)] for method, streams in ours.items()]
    return table("Right assignments by confidence (and the band's share of posts)", ["Method", *bands], rows)


def _minutes(value: float) -> str:
    return "never" if value == inf else f"{value:.0f}"


def news_tables(pool: Executor, given: Setting, seeds: range) -> Iterator[str]:
    modes = {mode: list(pool.map(partial(on_news, given | lag), seeds)) for mode, lag in MODES.items()}
    rows = []
    for mode, runs in modes.items():
        for story in data.STORIES:
            columns = zip(*(run.scores[story] for run in runs), strict=True)
            minutes = [run.minutes[story] for run in runs]
            scores = [f"{fmean(values):.3f} ({min(values):.3f})" for values in columns]
            rows.append([story, mode, *scores, f"{_minutes(median(minutes))} ({_minutes(max(minutes))})"])
    measures = ["Recall", "Precision", "Recall, resolved", "Precision, resolved"]
    yield table(
        "Four stories in News: mean (worst seed)",
        ["Story", "Input", *measures, "Minutes from fifth post to trending, median"],
        rows,
    )
    yield table(
        "All of News: mean (highest seed)",
        ["Input", "Trending events a day", "Largest cluster, resolved"],
        [
            [
                mode,
                _with_highest([r.trends_a_day for r in runs], 1),
                _with_highest([r.largest for r in runs], 0),
            ]
            for mode, runs in modes.items()
        ],
    )


def _with_highest(values: Sequence[float], digits: int) -> str:
    return f"{fmean(values):,.{digits}f} ({max(values):,.{digits}f})"


def _spelt(setting: Setting) -> str:
    return ", ".join(f"{name} {value}" for name, value in setting.items())


def _parsed(pairs: Sequence[str]) -> Setting:
    given: dict[str, Any] = {}
    for name, _, value in (pair.partition("=") for pair in pairs):
        given[name] = value
        with contextlib.suppress(orjson.JSONDecodeError):
            given[name] = orjson.loads(value)
    try:
        Settings.of(**given)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--set") from None
    return given


def _search(name: str) -> None:
    kind = PEERS[name]
    kind.tuned = tune(kind, lambda setting, merit: click.echo(f"{merit:.4f} {_spelt(setting)}", err=True))
    click.echo(f"Best for {kind.title}: {_spelt(kind.tuned)}", err=True)


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--seeds", type=click.IntRange(1), default=10, show_default=True)
@click.option("--set", "pairs", multiple=True, metavar="NAME=VALUE", help="Change a setting of our model.")
@click.option("--embeddings", default=MODEL, show_default=True, help="Our sentence model; '' for none.")
@click.option("--jobs", type=click.IntRange(1), default=os.cpu_count(), help="Processes to run seeds in.")
@click.option("--tune", "search", is_flag=True, help="Search the peers' settings first, which is slow.")
def main(
    sections: Sequence[str], seeds: int, pairs: Sequence[str], embeddings: str, jobs: int, search: bool
) -> None:
    sections, given = sections or SECTIONS, _parsed(pairs)
    for path in map(data.path_of, [*data.LABELLED, data.NEWS]):
        if not path.exists():
            raise click.ClickException(f"{path} is missing: set PDHP_DATA to the folder of the streams")
    for name in PEERS if search else ():
        _search(name)
    with ProcessPoolExecutor(jobs) as pool:
        if {"scores", "confidence"} & set(sections):
            ours = our_results(pool, given, range(seeds), embeddings)
        if "scores" in sections:
            click.echo("\n".join(score_tables(ours)))
        if "confidence" in sections:
            click.echo(confidence_table(ours))
        if "news" in sections:
            click.echo("\n".join(news_tables(pool, given, range(seeds))))


if __name__ == "__main__":
    main()
