"""The settings as a record that compiled code can read. Every numeric one is there under its own name."""

import math
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import orjson

from pdhp.core import kinds
from pdhp.core.equations import hawkes, text
from pdhp.core.state.layout import Record
from pdhp.core.tuning import SHARPNESS
from pdhp.settings import Settings

WEIGHTS_FILE = Path(__file__).parents[1] / "weights.json"
WEIGHTS = {
    name: np.array(weights, np.float32) for name, weights in orjson.loads(WEIGHTS_FILE.read_bytes()).items()
}
FORECAST_FILE = WEIGHTS_FILE.with_name("forecast.json")
FORECAST = np.array(orjson.loads(FORECAST_FILE.read_bytes()), np.float32)


def _values(settings: Settings) -> dict[str, Any]:
    prior = "crp" if settings.prior == "pdp" else settings.prior
    shape = settings.kernel if prior in ("pdhp", "dhp", "uniform") else prior
    kernel = kinds.number(shape, Literal[kinds.Kernel, kinds.CountPrior])
    words = kinds.number(settings.text, kinds.Text)
    return (
        msgspec.structs.asdict(settings)
        | WEIGHTS
        | {
            "fitted": settings.text == "fitted",
            "forecast": FORECAST,
            "seed": np.uint64(settings.seed),
            "kernel": kernel,
            "keeps_sums": hasattr(hawkes.FILES[kernel], "excitation"),
            # A lone post's intensity must follow from its time alone.
            "spares_slots": not settings.samples and not hasattr(hawkes.FILES[kernel], "advance"),
            "reach": math.inf if getattr(hawkes.FILES[kernel], "ENDLESS", False) else settings.horizon,
            "decay": kinds.number(settings.decay, kinds.Decay),
            "text": words,
            "repeats": text.FILES[words].REPEATS,
            "halves": text.FILES[words].HALVES,
            "weighting": kinds.number(settings.weighting, kinds.Weighting),
            "gamma": settings.gamma if settings.new_cluster == "rate" else 0.0,
            "log_mass": math.log(settings.lambda0)
            * (settings.r**2 if settings.new_cluster == "authors" else 1),
            "narrowing": (settings.granularity - 0.5) * (SHARPNESS if settings.text == "fitted" else 1),
        }
    )


_FIELDS = [
    (name, np.asarray(value).dtype, np.shape(value))
    for name, value in _values(Settings()).items()
    if isinstance(value, int | float | np.number | np.ndarray)
]
_RECORD = np.dtype(_FIELDS, align=True)


def parameters(settings: Settings) -> Record:
    values = _values(settings)
    return np.array([tuple(values[name] for name, *_ in _FIELDS)], _RECORD)[0]
