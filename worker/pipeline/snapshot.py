"""A pipeline's whole state as named sections: `partition`, `streams`, `titles` and a `model/NAME` each."""

from collections.abc import Mapping
from typing import Any

import msgspec

from pdhp import Model
from pdhp.settings import Settings
from worker.pipeline.buffer import ReorderBuffer
from worker.pipeline.packing import pack, unpack
from worker.pipeline.stream import Stream, Window
from worker.pipeline.timeline import Lookahead, Timeline
from worker.pipeline.titles import Titles


class Partition(msgspec.Struct):
    """What the streams of a partition share. Its clock is the latest of theirs that is believed."""

    number: int
    count: int
    settings: Settings
    buffer: ReorderBuffer = msgspec.field(default_factory=ReorderBuffer)
    lookahead: Lookahead = msgspec.field(default_factory=Lookahead)
    clock: float = 0.0


class SavedStream(msgspec.Struct):
    settings: dict[str, Any]  # where they differ from the partition's
    timeline: Timeline
    window: Window
    has_model: bool


def _differences(settings: Settings, base: Settings) -> dict[str, Any]:
    if settings is base:
        return {}
    return {
        key: value for key, value in msgspec.structs.asdict(settings).items() if value != getattr(base, key)
    }


def _amend(base: Settings, changes: Mapping[str, Any]) -> Settings:
    return Settings.of(**{**msgspec.structs.asdict(base), **changes}) if changes else base


def save(partition: Partition, streams: Mapping[str, Stream]) -> dict[str, bytes]:
    saved = {
        name: SavedStream(
            _differences(s.settings, partition.settings), s.timeline, s.window, s.model is not None
        )
        for name, s in streams.items()
    }
    return {
        "partition": pack(partition),
        "streams": pack(saved),
        "titles": pack({name: stream.titles for name, stream in streams.items()}),
        **{f"model/{name}": s.model.to_bytes() for name, s in streams.items() if s.model is not None},
    }


def _check(saved: Partition, given: Mapping[str, Any], number: int, count: int) -> None:
    if saved.count != count:
        raise ValueError(
            f"the checkpoint was made with {saved.count} partition(s) and the topic now has {count}, which "
            "moves streams away from their models: start a new pipeline on this topic"
        )
    if saved.number != number:
        raise ValueError(f"partition {number} was given the checkpoint of partition {saved.number}")
    stored = msgspec.structs.asdict(saved.settings)
    conflicts = [
        f"--{key.replace('_', '-')} is {value} but the checkpoint has {stored.get(key)}"
        for key, value in given.items()
        if (tuple(value) if isinstance(value, list) else value) != stored.get(key)
    ]
    if conflicts:
        raise ValueError(f"{'; '.join(conflicts)}: leave the setting out to go on, or start a new pipeline")


def load(
    sections: Mapping[str, bytes], given: Mapping[str, Any], number: int, count: int
) -> tuple[Partition, dict[str, Stream]]:
    def section(name: str) -> bytes:
        if name not in sections:
            raise ValueError(f"the snapshot is damaged: it has no section {name!r}")
        return sections[name]

    partition = unpack(section("partition"), Partition, "the snapshot")
    _check(partition, given, number, count)
    titles = unpack(section("titles"), dict[str, Titles], "the snapshot")
    streams = {}
    for name, saved in unpack(section("streams"), dict[str, SavedStream], "the snapshot").items():
        stream = streams[name] = Stream(name, _amend(partition.settings, saved.settings))
        stream.timeline, stream.window, stream.titles = saved.timeline, saved.window, titles[name]
        if saved.has_model:
            stream.model = Model.from_bytes(section(f"model/{name}"))
    return partition, streams
