"""Sentence vectors of titles, from a model that ONNX Runtime runs. Needs the extra `embeddings`."""

import contextlib
import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from pdhp.errors import UserError

Vectors = NDArray[np.float32]

MAX_TOKENS = 128
_MAX_CHARACTERS = 16 * MAX_TOKENS
# Tokens to one run of the network: enough to fill its matrix products, few enough to stay in the cache.
_RUN_TOKENS = 512
_NETWORKS = ["onnx/model.onnx", "model.onnx"]
# Rounded weights are kept if their vectors, measured from the mean, have this cosine with the true ones.
_FAITHFUL = 0.995
# To round a network takes several times its size in memory.
_MOST_BYTES_ROUNDED = 600_000_000
_TOKENISER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_POOLS = {
    "mean_tokens": lambda states: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states: states.mean(axis=1),
    "cls_token": lambda states: states[:, 0],
    "lasttoken": lambda states: states[:, -1],
    "max_tokens": lambda states: states.max(axis=1),
    "weightedmean_tokens": lambda states: (states * np.arange(1, states.shape[1] + 1)[:, None]).sum(axis=1),
}
# The values of `pooling_mode`, which newer files have in place of a flag for each of the above.
_MODES = {
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_tokens",
    "cls": "cls_token",
    "lasttoken": "lasttoken",
    "max": "max_tokens",
    "weightedmean": "weightedmean_tokens",
}
_EXAMPLE = "Xenova/all-MiniLM-L6-v2"
# Titles with nothing in common, whose mean vector is what the model gives to any title.
_UNRELATED = """
Council votes to close two libraries|My dog finally learned to swim
Striker out for six weeks with a knee injury|How do I undo a git rebase?
Central bank holds rates as prices cool|Sunset over the old harbour last night
New species of frog found in cloud forest|What is the best budget keyboard?
Ceasefire talks resume on Monday|Homemade ramen, first attempt
Trailer for the third season is out|Court overturns fraud conviction
Is it normal for a landlord to keep the deposit?|Patch notes: archers nerfed again
Storm cuts power to thousands|I made a bookshelf from old pallets
Singer announces farewell tour|Study links poor sleep to memory loss
Which novel did you never finish?|Carmaker recalls vans over faulty brakes
Roman coins dug up in a school field|Lost ten kilos since spring
Opposition leader calls for early election|Probe sends back first pictures of a moon
"""
# Rounding is fitted to the titles above, and tried on these.
_TRIALS = """
BREAKING: 7.1 quake hits coast, 40,000 told to leave (live updates)|TIL octopuses taste with their arms
[Post Game Thread] Falcons 98 - 101 Rovers|this is fine :)|Senate passes farm bill after all-night sitting
Me (24F) and my brother (31M) can't agree on who should look after our father now that he needs daily care
Why does my laptop's fan spin up when idle?|Cheap flights at www.example.com/deals!!!|Fog
Zugverkehr nach Unwetter eingestellt|В столице открыли новый мост|港口大桥因事故关闭
"""


class Encoder:
    """A sentence model, given by its name on Hugging Face or by its folder.

    Its weights are `rounded` to 8 bits if that leaves its vectors all but the same, and so it counts as the
    same model. `MODEL:FILE` runs one of its networks as it stands, as in `MODEL:onnx/model.onnx`.

    A title's vector is the same to the last bit whatever it is encoded with, so a stream that is replayed
    in other batches is clustered alike. `fingerprint` changes with the weights, tokeniser or pooling.

    `format_1_fingerprint` is what a state of format 1 holds for these files. Where the two differ, that
    state's vectors were pooled without regard to `pooling_mode`, and cannot be compared with ours.
    """

    def __init__(self, model: str, *, threads: int | None = None) -> None:
        """`threads` defaults to the cores that this process may use, up to four."""
        source, _, file = model.rpartition(":")
        source, networks = (source, [file]) if source and file.endswith(".onnx") else (model, _NETWORKS)
        try:
            import onnx  # noqa: F401
            import onnxruntime  # noqa: F401
            from tokenizers import Tokenizer, Truncation

            folder = _folder(source, networks)
        except ImportError as error:
            raise UserError(
                f"embeddings need {error.name}: install it with pip install 'pdhp[embeddings]'"
            ) from None
        network = next((folder / name for name in networks if (folder / name).is_file()), None)
        if network is None or not (folder / _TOKENISER).is_file():
            lacking = networks[0] if network is None else _TOKENISER
            raise UserError(f"the model {source} has no {lacking}: give an ONNX export, such as {_EXAMPLE}")

        # Large weights lie beside the network, in files that begin with its name.
        files = sorted(network.parent.glob(f"{network.name}*"))
        self._threads = threads or min(4, _cores())
        try:
            self._session = _session(network)
            tokeniser = Tokenizer.from_file(folder / _TOKENISER)
            tokeniser.padding, tokeniser.truncation = None, Truncation(MAX_TOKENS)
            self._tokeniser = tokeniser.compile()
            self._inputs = [given.name for given in self._session.get_inputs()]
            outputs = [output.name for output in self._session.get_outputs()]
            self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
            path = folder / _POOLING
            config = orjson.loads(path.read_bytes()) if path.exists() else {}
            flagged = _flagged_pooling(config)
            pools_itself = len(self._session.get_outputs()[outputs.index(self._output)].shape) == 2
            named = "pooling_mode" in config and not pools_itself
            self._pooling = _named_pooling(config["pooling_mode"]) if named else flagged
            small = sum(file.stat().st_size for file in files) <= _MOST_BYTES_ROUNDED
            self.rounded = networks is _NETWORKS and small and self._round(network)
            self._run_tokens = _RUN_TOKENS if self._batches_agree() else 0
            self.dimensions: int = self._run(self._tokens(["title"])).shape[1]
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise UserError(f"cannot load the model {model}: {' '.join(str(error).split())}") from None
        contents = b"".join(map(_digest, [*files, folder / _TOKENISER]))
        self.fingerprint = _fingerprint(contents, self._pooling)
        self.format_1_fingerprint = _fingerprint(contents, flagged)

    def encode(self, titles: Sequence[str]) -> Vectors:
        """One unit vector a title, as rows. Only the first MAX_TOKENS tokens of a title count."""
        rows: dict[str, int] = {}
        row_of = [rows.setdefault(title[:_MAX_CHARACTERS], len(rows)) for title in titles]
        tokens = self._tokens(list(rows))
        runs = self._runs(tokens)
        batches = [[tokens[row] for row in run] for run in runs]
        if self._threads > 1 and len(runs) > 1:
            with ThreadPoolExecutor(self._threads) as pool:
                results = list(pool.map(self._run, batches))
        else:
            results = list(map(self._run, batches))
        vectors = np.empty((len(rows), self.dimensions), np.float32)
        for run, result in zip(runs, results, strict=True):
            vectors[run] = result
        return vectors[row_of]

    @cached_property
    def centre(self) -> Vectors:
        """Where vectors are measured from, until a stream has its own mean."""
        centre: Vectors = self.encode(_listed(_UNRELATED)).mean(axis=0)
        return centre

    def _round(self, path: Path) -> bool:
        """Go over to 8-bit weights, if the network can and its vectors stay faithful."""
        from pdhp.text.quantising import Network

        titles, trials = self._tokens(_listed(_UNRELATED)), self._tokens(_listed(_TRIALS))

        def vectors() -> Vectors:
            rows = np.vstack([self._run([ids]) for ids in trials])
            return _unit(rows - rows.mean(axis=0))

        exact = vectors()
        self._session = None  # One at a time, to save memory.
        # A network that ONNX Runtime runs may yet be one that we cannot rewrite.
        with contextlib.suppress(Exception):
            if (network := Network(path)).products:
                weights = network.quantised(
                    self._samples(_session(network.watching()), network.watched, titles)
                )
                del network
                self._session = _session(weights)
                if (exact * vectors()).sum(axis=1).mean() >= _FAITHFUL:
                    return True
        self._session = _session(path)
        return False

    def _samples(self, session: Any, names: list[str], titles: list[list[int]]) -> dict[str, Vectors]:
        """The values that these tensors take, with a row for each token."""
        runs = [session.run(names, self._given([ids])) for ids in titles]
        rows = [[tensor.reshape(-1, tensor.shape[-1]) for tensor in run] for run in runs]
        return dict(zip(names, map(np.vstack, zip(*rows, strict=True)), strict=False))

    def _tokens(self, titles: list[str]) -> list[list[int]]:
        # The tokeniser refuses half of a surrogate pair, which a title cut inside an emoji holds.
        whole = (title.encode(errors="ignore").decode() for title in titles)
        return [self._tokeniser.encode(title).ids or [0] for title in whole]

    def _runs(self, tokens: list[list[int]]) -> list[list[int]]:
        """Group rows of equal length: padding would cost time and change the last bits."""
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        runs = []
        for length, rows in by_length.items():
            size = max(1, self._run_tokens // length)
            runs += [rows[start : start + size] for start in range(0, len(rows), size)]
        return runs

    def _given(self, batch: list[list[int]]) -> dict[str, NDArray[np.int64]]:
        ids = np.array(batch, np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return {name: inputs[name] for name in self._inputs}

    def _run(self, batch: list[list[int]]) -> Vectors:
        [states] = self._session.run([self._output], self._given(batch))
        pooled = states if states.ndim == 2 else np.hstack([_POOLS[mode](states) for mode in self._pooling])
        return _unit(pooled.astype(np.float32))

    def _batches_agree(self) -> bool:
        """Whether a row is the same alone as in a batch. A quantised network scales by the whole batch."""
        [ids] = self._tokens(["Harbour bridge closes after a barge strikes its pier, and 12 ferries wait"])
        for length in (2, 7, 13):
            batch = [(ids[start:] + ids * length)[:length] for start in range(5)]
            if not np.array_equal(self._run(batch), np.vstack([self._run([row]) for row in batch])):
                return False
        return True


def _session(network: Path | bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Threads take whole runs. Splitting one run among them could change the order of its sums.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])


def _unit(rows: Vectors) -> Vectors:
    lengths = np.sqrt(np.square(rows).sum(axis=1, keepdims=True))
    unit: Vectors = rows / np.maximum(lengths, np.float32(1e-12))
    return unit


def _listed(titles: str) -> list[str]:
    return titles.strip().replace("\n", "|").split("|")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _folder(model: str, networks: Sequence[str]) -> Path:
    if model and (given := Path(model).expanduser()).is_dir():
        return given
    from huggingface_hub import snapshot_download

    wanted = [*(f"{name}*" for name in networks), _TOKENISER, _POOLING]
    # A copy in the cache comes first: a restart then needs no network and meets the same weights.
    for cached in (True, False):
        try:
            folder = Path(snapshot_download(model, allow_patterns=wanted, local_files_only=cached))
        except Exception as error:  # Its errors, and those of its HTTP client, share no other base.
            cause = str(error).strip().partition("\n")[0]
        else:
            whole = (folder / _TOKENISER).exists() and any((folder / name).exists() for name in networks)
            if whole or not cached:
                return folder
    raise UserError(
        f"the model {model!r} is not a folder, and Hugging Face did not give it: {cause.rstrip('.')}. "
        "Check its name and the network, or copy it into Hugging Face's cache"
    )


def _named_pooling(given: object) -> list[str]:
    modes = [str(mode) for mode in (given if isinstance(given, list) and given else [given])]
    if unknown := [mode for mode in modes if mode not in _MODES]:
        raise UserError(f"pooling by {unknown[0]} is not supported")
    return [_MODES[mode] for mode in modes]


def _flagged_pooling(config: dict[str, Any]) -> list[str]:
    prefix = "pooling_mode_"
    modes = [key.removeprefix(prefix) for key, chosen in config.items() if key.startswith(prefix) and chosen]
    if unknown := [mode for mode in modes if mode not in _POOLS]:
        raise UserError(f"pooling by {unknown[0]} is not supported")
    return modes or ["mean_tokens"]


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _fingerprint(contents: bytes, pooling: list[str]) -> str:
    return hashlib.sha256(",".join(pooling).encode() + contents).hexdigest()[:32]
