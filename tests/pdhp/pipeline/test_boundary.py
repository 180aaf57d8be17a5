"""What a record raises is a rejection until it is split into words, and our bug after that."""

import pytest
from click.testing import CliRunner

from pdhp import Model
from pdhp.choices import Choices
from pdhp.pipeline import Pipeline
from pdhp.records import parsing
from pdhp.text.scanner import Scanner
from pdhp_worker.cli import cli
from tests.pdhp.pipeline.support import by_id, joined, post, records, steady, through
from tests.topics.reading.support import CLEAN, INPUTS, read


def raising(monkeypatch, owner, name, error, when):
    real = getattr(owner, name)

    def patched(*args, **options):
        if when in repr(args):
            raise error
        return real(*args, **options)

    monkeypatch.setattr(owner, name, patched)


def test_known_poisons_get_their_outcomes():
    time, entity = ((INPUTS / f"poison-{n}.jsonl").read_bytes().splitlines() for n in ("time", "entity"))
    pipeline = Pipeline()
    out = through([*time, entity[3], rb'{"forget":"\ud800"}'], pipeline=pipeline)
    assert [(r.offset, r.cause) for r in out.rejected] == [(3, f"'1:{'9' * 30}' is not a time")]
    assert len([a for a in out.assignments if a.cluster]) == 7
    assert Pipeline.restore(pipeline.snapshot()).unswept == ["\ufffd"]


@pytest.mark.parametrize(("owner", "name"), [(parsing, "_normalise"), (Scanner, "scan")])
def test_a_record_that_raises_anything_is_rejected_with_its_cause_and_offset(
    owner, name, monkeypatch, tmp_path
):
    raising(monkeypatch, owner, name, KeyError("odd \ud800"), "Comet")
    sent = records([*steady("a", 40, 0), post("x", 9, "Comet"), *steady("b", 40, 3000)])
    pipeline, heir = Pipeline(), Pipeline()
    outputs = [pipeline.feed_records(sent), pipeline.flush()]
    out = joined(outputs)
    assert [(r.offset, "KeyError" in r.cause) for r in out.rejected] == [(40, True)]
    assert (len(by_id(out)), pipeline.waiting) == (80, 0)

    result = CliRunner().invoke(cli, ["run", str(CLEAN), "--output", str(output := tmp_path / "out.jsonl")])
    assert len(output.read_text().splitlines()) == 10, result.stderr
    assert "10 posts, 2 unreadable" in result.stderr and "KeyError" in result.stderr

    monkeypatch.undo()  # A later version that can read it must not cluster it after all.
    heir.replay(sent, outputs[0].decisions)
    heir.replay((), outputs[1].decisions)
    assert heir.models["all"].to_bytes() == pipeline.models["all"].to_bytes()


def test_running_out_of_memory_rejects_nothing(monkeypatch):
    raising(monkeypatch, parsing, "_normalise", MemoryError(), "Comet")
    with pytest.raises(MemoryError):
        through([post("x", 0, "Comet")])
    with pytest.raises(MemoryError):
        read(CLEAN)


def test_an_error_in_the_model_is_ours_and_names_the_offsets(monkeypatch):
    pipeline, sent = Pipeline(Choices(), 0, 1), records(steady("a", 20, 0))
    pipeline.feed_records(sent[:12])
    pipeline.flush()
    pipeline.feed_records(sent[12:])
    raising(monkeypatch, Model, "settle", ValueError("oops"), "a15")
    with pytest.raises(RuntimeError, match="offsets 12 to 19 of partition 0") as caught:
        Pipeline.restore(pipeline.snapshot()).flush()
    assert str(caught.value.__cause__) == "oops"
