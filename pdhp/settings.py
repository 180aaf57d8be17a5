"""The model's settings and presets. Times are in hours. Importing this module compiles nothing."""

from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec import Meta

Positive = Annotated[float, Meta(gt=0, le=1e9)]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Everything that decides a model's result. Build one with `Settings.of`.

    >>> Settings.of(preset="paper", r=2).horizon
    186.0
    """

    preset: Annotated[Literal["news", "paper"], Meta(description="The defaults of all other settings.")] = (
        "news"
    )
    r: Annotated[float, Meta(ge=0, le=16, description="How much time counts against text; 0 ignores it.")] = (
        0.75
    )
    particles: Annotated[int, Meta(ge=1, le=256, description="Hypotheses kept at once.")] = 8
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1, description="Fixes the random draws.")] = 0
    language: Annotated[str, Meta(description="Code of the language for stems and stop words.")] = "en"
    lag: Annotated[int, Meta(ge=0, le=256, description="Later posts seen before a choice is final.")] = 16
    horizon: Annotated[Positive, Meta(description="Hours without a post after which a cluster ends.")] = 72.0
    text: Annotated[Literal["mixture", "dirichlet"], Meta(description="The text model.")] = "mixture"
    vocabulary_size: Annotated[
        int,
        Meta(ge=1, le=2**31, description="V of the dirichlet text model; counted when the input is a file."),
    ] = 30_000
    kernel_means: Annotated[tuple[Positive, ...], Meta(description="Each kernel's mean lag in hours.")] = (
        1.0,
        6.0,
        24.0,
    )

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Lay the given values over their preset's. A wrong one raises ValueError."""
        return msgspec.convert(PRESETS.get(given.get("preset", "news"), {}) | given, cls)


PRESETS: dict[str, dict[str, Any]] = {"news": {}, "paper": {"r": 1.0, "horizon": 186.0, "text": "dirichlet"}}
