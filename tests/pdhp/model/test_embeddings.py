import json
import random
import sys
from hashlib import sha256

import numpy as np
import pytest

from pdhp import Model, Update
from pdhp.text.embeddings import MAX_TOKENS, Encoder

pytest.importorskip("onnxruntime")

MODEL = "Xenova/all-MiniLM-L6-v2"
TITLES = [
    "Harbour bridge closes after barge strikes pier",
    "Ship collision shuts the port's main crossing",
    "Comet visible without a telescope",
]


@pytest.fixture(scope="module")
def encoder(minilm_files):
    return Encoder(MODEL, threads=2)


@pytest.fixture(scope="module")
def exact(minilm_files):
    return Encoder(f"{MODEL}:onnx/model.onnx")


@pytest.fixture
def folder(minilm_files, tmp_path):
    (tmp_path / "model.onnx").symlink_to(minilm_files["onnx/model.onnx"])
    (tmp_path / "tokenizer.json").symlink_to(minilm_files["tokenizer.json"])
    return tmp_path


def pooled(folder, **config):
    (folder / "1_Pooling").mkdir(exist_ok=True)
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(config))
    return Encoder(f"{folder}:model.onnx")


def many_titles():
    rng, words = random.Random(0), " ".join(TITLES).split()
    return [" ".join(rng.choices(words, k=rng.choice([0, 1, 2, 5, 5, 5, 9, 30]))) for _ in range(150)]


def test_titles_that_mean_the_same_are_close_without_a_shared_word(encoder):
    vectors = encoder.encode(TITLES)
    assert vectors.dtype == np.float32
    assert vectors.shape == (3, encoder.dimensions) == (3, 384)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-6)
    assert vectors[0] @ vectors[1] > 0.4 > 0.15 > vectors[0] @ vectors[2]


def test_batches_and_threads_change_no_bit(encoder):
    titles = many_titles()
    whole = encoder.encode(titles)
    assert np.array_equal(whole, np.vstack([encoder.encode([title]) for title in titles]))
    assert np.array_equal(whole[::-3], Encoder(MODEL, threads=1).encode(titles[::-3]))


def test_a_quantised_model_is_independent_of_batches_and_has_its_own_fingerprint(encoder):
    quantised, titles = Encoder(f"{MODEL}:onnx/model_quantized.onnx"), many_titles()
    assert np.array_equal(quantised.encode(titles), np.vstack([quantised.encode([t]) for t in titles]))
    assert quantised.fingerprint != encoder.fingerprint


def test_weights_are_rounded_unless_a_file_is_named_and_the_model_is_the_same(encoder, exact):
    titles = many_titles()[:60]
    assert (encoder.rounded, exact.rounded) == (True, False)
    assert 0.997 < (encoder.encode(titles) * exact.encode(titles)).sum(axis=1).mean() < 0.9999
    assert encoder.fingerprint == exact.fingerprint


@pytest.mark.parametrize("spoilt", [lambda weights: (np.sign(weights).astype(np.int8), weights.std(0)), None])
def test_a_network_that_rounding_would_harm_or_break_runs_as_it_stands(exact, monkeypatch, spoilt):
    monkeypatch.setattr("pdhp.text.quantising.rounded_weights", spoilt)
    encoder = Encoder(MODEL)
    assert not encoder.rounded
    assert np.array_equal(encoder.encode(TITLES), exact.encode(TITLES))


def test_no_two_rounded_weights_overflow_16_bits():
    from pdhp.text.quantising import rounded_weights

    weights = np.random.default_rng(0).standard_t(5, (65, 2000)).astype(np.float32)
    weights[:, :3] = [0, 1, -1]
    integers, scales = rounded_weights(weights)
    for side in integers.astype(int).clip(min=0), -integers.astype(int).clip(max=0):
        assert 255 * (side[1:] + side[:-1]).max() < 2**15
    assert np.all(np.abs(integers * scales - weights) <= 0.501 * scales)


def test_a_folder_is_the_same_model_as_its_name(encoder, folder):
    copy = Encoder(str(folder))
    assert copy.fingerprint == encoder.fingerprint
    assert np.array_equal(copy.encode(TITLES), encoder.encode(TITLES))


@pytest.mark.parametrize(
    ("mode", "flag"), [("cls", "cls_token"), ("max", "max_tokens"), ("weightedmean", "weightedmean_tokens")]
)
def test_both_forms_of_the_pooling_file_are_followed(exact, folder, mode, flag):
    flagged = pooled(folder, pooling_mode_mean_tokens=False, **{f"pooling_mode_{flag}": True})
    named = pooled(folder, pooling_mode=mode)
    assert np.array_equal(named.encode(TITLES), flagged.encode(TITLES))
    assert 0 < named.encode(TITLES)[0] @ exact.encode(TITLES)[0] < 0.999
    assert named.fingerprint == flagged.fingerprint != exact.fingerprint
    # Format 1 followed flags, and took every named mode for the mean.
    assert flagged.format_1_fingerprint == flagged.fingerprint
    assert named.format_1_fingerprint == exact.fingerprint


def test_a_named_mode_outranks_flags_and_several_are_joined(exact, folder):
    both = pooled(folder, pooling_mode=["cls", "mean"], pooling_mode_max_tokens=True)
    mean = both.encode(TITLES)[0, 384:]
    assert both.dimensions == 768
    assert mean / np.linalg.norm(mean) == pytest.approx(exact.encode(TITLES)[0], abs=1e-6)


def test_the_mean_keeps_the_fingerprint_that_saved_states_hold(encoder, folder, minilm_files):
    contents = b"".join(sha256(path.read_bytes()).digest() for path in minilm_files.values())
    saved = sha256(b"mean_tokens" + contents).hexdigest()[:32]
    assert pooled(folder, pooling_mode="mean").fingerprint == encoder.fingerprint == saved


def test_odd_titles(encoder):
    assert encoder.encode([]).shape == (0, 384)
    vectors = encoder.encode(["", "\0", "cut \ud83d", "巴黎圣母院", "word " * 100_000, "word " * MAX_TOKENS])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-6)
    assert np.array_equal(vectors[-1], vectors[-2])


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json"])
def test_a_missing_or_damaged_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(ValueError, match=f"has no .*{name}"):
        Encoder(str(folder))
    (folder / name).write_text("<html>")
    with pytest.raises(ValueError, match="cannot load the model"):
        Encoder(str(folder))


@pytest.mark.parametrize(
    "config", [{"pooling_mode_median": True}, {"pooling_mode": "median"}, {"pooling_mode": ["cls", "median"]}]
)
def test_unknown_pooling_is_refused(folder, config):
    with pytest.raises(ValueError, match="pooling by median is not supported"):
        pooled(folder, **config)


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(ValueError, match="is not a folder"):
        Encoder(str(tmp_path / "absent"))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ValueError, match=r"pip install 'pdhp\[embeddings\]'"):
        Encoder(MODEL)


def test_vectors_decide_between_clusters_that_share_the_same_word(folder):
    titles = ["Barge strikes harbour pier", "Bakers strike over flour tax"]
    titles += ["Bakery workers go on strike", "Cargo ship strikes dock"]
    posts = [(str(i), i * 60, title) for i, title in enumerate(titles)]
    assert [a.cluster for a in Model(embeddings=str(folder), granularity=0.4).cluster(posts)] == list("0110")
    assert [a.cluster for a in Model(granularity=0.4).cluster(posts)] != list("0110")


def test_a_post_finds_a_cluster_with_which_it_shares_no_word(folder):
    titles = [
        "Physician arrested for murdering patients",
        TITLES[2],
        "Doctor charged with killing those in his care",
    ]
    titles.insert(1, "Physician is arrested over murder of patients")
    posts = [(str(i), i * 60, title) for i, title in enumerate(titles)]
    for lag in 0, 16:
        assert [
            a.cluster for a in Model(embeddings=str(folder), lag=lag, granularity=0.2).cluster(posts)
        ] == list("0020")
    assert Model(granularity=0).cluster(posts)[-1].new


def test_a_model_with_embeddings_resumes_from_any_point(folder):
    rng = random.Random(0)
    titles = [f"{rng.choice(TITLES)} {rng.choice(['today', 'again', 'in Velden'])} {i}" for i in range(40)]
    ids, times = [str(i) for i in range(40)], range(0, 2400, 60)
    whole, model, updates = Model(embeddings=str(folder)), Model(embeddings=str(folder)), []
    for id, time, title in zip(ids, times, titles, strict=True):
        model = Model.from_bytes(model.to_bytes())
        updates.append(model.feed([id], [time], model.read([title])))
    assert Update.joined([*updates, model.flush()]) == whole.feed(ids, times, whole.read(titles), flush=True)


def test_a_changed_embedding_model_is_noticed(folder, monkeypatch):
    model = Model(embeddings=str(folder))
    saved = model.to_bytes()
    monkeypatch.setattr(model._reader.encoder, "fingerprint", "another")
    with pytest.raises(ValueError, match="has changed"):
        Model.from_bytes(saved)
