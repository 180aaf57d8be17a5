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
from pdhp.pipeline.packing import stow, unpack
from pdhp.pipeline.past import Past
from pdhp.pipeline.sleeping import Facts, Saved
from pdhp.pipeline.streams import Streams
from pdhp.pipeline.timeline import Lookahead, Timeline
from pdhp.settings import Settings
from pdhp.spool import Section, Spool, opened
from pdhp.themes import Resting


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


def save(partition: PartitionState, streams: Streams, spool: Spool | None) -> dict[str, Section]:
    saved = streams.saved(spool)
    facts = {name: each.facts for name, each in saved.items()}
    sections = {"partition": stow(partition, spool), "streams": stow(facts, spool)}
    for name, each in saved.items():
        sections[f"stream/{name}"] = each.stream
        if each.model:
            sections[f"model/{name}"] = each.model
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


def _saved(sections: Mapping[str, Section], name: str, facts: Facts) -> Saved:
    model = None if facts.live is None else _section(sections, f"model/{name}")
    saved = Saved(facts, _section(sections, f"stream/{name}"), model)
    if saved.checksum() != facts.checksum:
        raise DamagedStateError(f"the snapshot is damaged: stream {name} fails its checksum")
    return saved


def _check_languages(streams: Streams, stored: Mapping[str, str]) -> None:
    for name, language in stored.items():
        if language != (given := streams.settings_of(name).language):
            raise UserError(
                f"--stream-language is {given} for {name} but the checkpoint has "
                f"{language}: leave that stream out to go on, or start a new pipeline"
            )


def load(
    sections: Mapping[str, Section], choices: Choices, number: int, count: int, quoting: bool
) -> tuple[PartitionState, Streams]:
    """Streams' languages are added to those stored. Only a stream that has no model can change its own."""
    shared = _section(sections, "partition")
    old = opened(shared).read(1) == b"\x01"
    partition = unpack(format_1.partition(shared) if old else shared, PartitionState, "the snapshot")
    _check(partition, choices, number, count)
    partition.languages |= choices.stream_languages
    if old:
        sections = {name: _section(sections, name) for name in ("streams", "titles", *sections)}
        saved = dict(format_1.streams(sections, partition.settings))
    else:
        listed = unpack(_section(sections, "streams"), dict[str, Facts], "the snapshot")
        saved = {name: _saved(sections, name, facts) for name, facts in listed.items()}
    streams = Streams(
        partition.settings, partition.languages, partition.retired, partition.resting, quoting, saved
    )
    languages = {name: each.facts.language for name, each in saved.items() if each.model}
    _check_languages(streams, languages)
    # One model is loaded for each language, so that a changed embedding model is an error now.
    for name in {language: name for name, language in languages.items()}.values():
        _ = streams[name].model
    return partition, streams
