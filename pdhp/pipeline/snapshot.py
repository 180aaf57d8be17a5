"""A pipeline's state as sections: `partition`, `streams`, and each one's `stream/NAME` and `model/NAME`.

A stream that has not changed gives the same bytes again, so that they need not be stored twice.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from pdhp.changes import FIXED
from pdhp.choices import Choices
from pdhp.errors import DamagedStateError, UserError
from pdhp.pipeline import format_1
from pdhp.pipeline.buffer import ReorderBuffer
from pdhp.pipeline.forgetting import Forgotten
from pdhp.pipeline.keeping import KeptModel
from pdhp.pipeline.packing import stow, unpack
from pdhp.pipeline.past import Past
from pdhp.pipeline.stream import Stream, Window
from pdhp.pipeline.streams import Streams
from pdhp.pipeline.timeline import Lookahead, Timeline
from pdhp.pipeline.titles import Titles
from pdhp.settings import Settings
from pdhp.spool import Section, Spool, checksum, opened, pieces
from pdhp.themes import Resting, Themes


class PartitionState(msgspec.Struct):
    """What the streams of a partition share. Its clock is the latest of theirs that is believed."""

    number: int
    count: int
    settings: Settings
    languages: dict[str, str] = {}  # of the streams that have their own
    buffer: ReorderBuffer = msgspec.field(default_factory=ReorderBuffer)
    lookahead: Lookahead = msgspec.field(default_factory=Lookahead)
    clock: float = 0.0
    retired: dict[str, Timeline] = {}
    forgotten: Forgotten = msgspec.field(default_factory=Forgotten)
    resting: Resting = msgspec.field(default_factory=Resting)
    past: Past = msgspec.field(default_factory=Past)
    fields: dict[str, str] = {}  # by which the latest records were read
    changed: dict[str, Any] = {}  # the values in `settings` that came from changes, and outrank options


class ModelFacts(msgspec.Struct, array_like=True):
    """What must be known of a model without loading it."""

    language: str
    live: int
    checksum: int


class SavedStream(msgspec.Struct):
    timeline: Timeline
    window: Window
    titles: Titles
    themes: Themes | None = None
    model: ModelFacts | None = None


def save(partition: PartitionState, streams: Streams, spool: Spool | None) -> dict[str, Section]:
    sections = {"partition": stow(partition, spool), "streams": stow(list(streams), spool)}
    for name, stream in streams.items():
        saved = SavedStream(stream.timeline, stream.window, stream.titles, stream.themes)
        if stream.kept is not None:
            model = sections[f"model/{name}"] = stream.kept.saved(spool)
            saved.model = ModelFacts(stream.settings.language, stream.kept.live, checksum(pieces(model)))
        sections[f"stream/{name}"] = stow(saved, spool)
    return sections


def _check(saved: PartitionState, choices: Choices, number: int, count: int) -> None:
    if saved.count != count:
        raise DamagedStateError(
            f"the checkpoint was made with {saved.count} partition(s) and the topic now has {count}, which "
            "moves streams away from their models: start a new pipeline on this topic"
        )
    if saved.number != number:
        raise DamagedStateError(f"partition {number} was given the checkpoint of partition {saved.number}")
    conflicts = {
        key: f"--{key.replace('_', '-')} is {value} but the checkpoint has {stored}"
        for key in choices.named
        if key not in saved.changed
        and (value := getattr(choices.settings, key)) != (stored := getattr(saved.settings, key))
    }
    if conflicts:
        ways = "change it with `pdhp set`" if conflicts.keys().isdisjoint(FIXED) else "start a new pipeline"
        raise UserError(f"{'; '.join(conflicts.values())}: leave the setting out to go on, or {ways}")


def _section(sections: Mapping[str, Section], name: str) -> Section:
    if name not in sections:
        raise DamagedStateError(f"the snapshot is damaged: it has no section {name!r}")
    return sections[name]


def _load_model(stream: Stream, data: Section, facts: ModelFacts | None) -> None:
    """With its `facts`, a model stays as bytes until a post needs it."""
    if facts is not None and checksum(pieces(data)) != facts.checksum:
        raise DamagedStateError(f"the snapshot is damaged: the model of {stream.name} fails its checksum")
    stream.kept = KeptModel(stream.awake, data, facts.live if facts else 0)
    stored = facts.language if facts else stream.kept.use(len(stream.timeline.ids)).settings.language
    if stored != stream.settings.language:
        raise UserError(
            f"--stream-language is {stream.settings.language} for {stream.name} but the checkpoint has "
            f"{stored}: leave that stream out to go on, or start a new pipeline"
        )


def load(
    sections: Mapping[str, Section], choices: Choices, number: int, count: int, quoting: bool
) -> tuple[PartitionState, Streams]:
    """Streams' languages are added to those stored. Only a stream that has no model can change its own."""
    if old := opened(_section(sections, "partition")).read(1) == b"\x01":
        parts = (_section(sections, name) for name in ("partition", "streams", "titles"))
        sections = {**sections, **format_1.sections(*parts)}
    partition = unpack(sections["partition"], PartitionState, "the snapshot")
    _check(partition, choices, number, count)
    partition.languages |= choices.stream_languages
    streams = Streams(partition.settings, partition.languages, partition.retired, partition.resting, quoting)
    languages = set()
    for name in unpack(_section(sections, "streams"), list[str], "the snapshot"):
        saved = unpack(_section(sections, f"stream/{name}"), SavedStream, "the snapshot")
        stream = streams[name]
        stream.timeline, stream.window, stream.titles = saved.timeline, saved.window, saved.titles
        stream.themes = saved.themes or stream.themes
        if saved.timeline.heard is not None:
            streams.hear(stream, saved.timeline.heard)
        if saved.model or f"model/{name}" in sections:
            _load_model(stream, _section(sections, f"model/{name}"), saved.model)
            if old and stream.model:
                stream.titles.make_up_for(stream.model.clusters())
            # One is loaded for each language, so that a changed embedding model is an error now.
            if stream.settings.language not in languages and stream.model:
                languages.add(stream.settings.language)
    if old:
        for documents in (
            partition.buffer.documents.values(),
            *(s.window.documents for s in streams.values()),
        ):
            format_1.waiting(documents, partition.settings)
    return partition, streams
