"""Tokens on their way to numbers and back."""

import random

import numpy as np
import pytest

from pdhp import Model
from pdhp.core.state.background import information
from pdhp.core.tuning import UNLISTED
from pdhp.errors import UserError
from pdhp.text import table
from pdhp.text.documents import Document, Documents
from pdhp.text.numbering import incoming
from pdhp.text.words import MAX_WORDS, SPELT

LETTERS = ["a", "b", "7", "\0", SPELT, "ÿ", "東", "\ud800", "😀"]


def odd_tokens(count, seed=0):
    rng = random.Random(seed)
    return ["".join(rng.choices(LETTERS, [9, 9, *[1] * 7], k=rng.randrange(18))) for _ in range(count)]


def numbers(model, tokens):
    engine, documents = model._engine, model.read([tokens])
    return incoming(["a"], [0], documents, engine.state, engine.vocabulary, engine.tokeniser)[0].tokens


def test_any_string_is_a_token():
    tokens = odd_tokens(MAX_WORDS)
    assert Model().read([tokens])[0].tokens == Documents.of([Document(tokens)])[0].tokens == tokens


@pytest.mark.parametrize("colliding", [False, True])
def test_each_token_keeps_a_number_of_its_own_until_it_is_released(colliding, monkeypatch):
    if colliding:  # With this secret all keys are 0.
        monkeypatch.setattr(table, "_COUNTS", np.array([0, 0, 0, 0, table._MIX]))
    model, known = Model(), {}
    vocabulary, words = model._engine.vocabulary, model._engine.state.lexicon.words
    for turn in range(12):
        tokens = odd_tokens(40 * turn, turn)
        stems, _, spellings = zip(*[token.partition(SPELT) for token in ["", *tokens]], strict=True)
        tokens = [*stems, *tokens]
        found = numbers(model, tokens)
        assert [known.setdefault(*pair) for pair in zip(tokens, found, strict=True)] == found.tolist()
        assert len(set(known.values())) == len(known) == len(vocabulary)
        own = found[len(stems) :]
        assert vocabulary.spellings(words["stem"][own]) == list(stems[1:])
        assert vocabulary.spellings(own) == [
            a or b for a, b in zip(spellings[1:], tokens[len(stems) :], strict=True)
        ]
        gone = [token for token in known if len(token.partition(SPELT)[0]) % 3 == turn % 3]
        vocabulary.release(np.array([known.pop(token) for token in gone], int))
    assert vocabulary.size < 2 * len(known)


@pytest.mark.parametrize("language", ["en", "de", "ru"])
def test_a_new_word_is_told_its_share_of_the_language(language):
    model = Model(language=language)
    tokens = model.read(["Houses Häuser zzyzx 2 77zz ٣ собора ωμέγα water"])[0].tokens
    found, words = numbers(model, tokens), model._engine.state.lexicon.words
    stems = [token.partition(SPELT)[0] for token in tokens]
    shares = [max(model._engine.tokeniser.share(stem), UNLISTED) for stem in stems]
    rows = words[words["stem"][found]]
    assert len(set(shares)) > 4
    assert rows["usual"].tolist() == np.float32(shares).tolist()
    assert rows["surprise"].tolist() == np.float32(list(map(information, shares))).tolist()
    assert rows["number"].tolist() == [stem[0].isdigit() for stem in stems]


@pytest.mark.parametrize("document", [Document(["a"] * (MAX_WORDS + 1)), Document(["a"], vector=bytes(12))])
def test_a_document_that_no_such_model_read_is_refused(document):
    with pytest.raises(UserError, match="not read with this model's settings"):
        Model().feed(["a", "b"], [0, 1], [Document(["b"]), document])
