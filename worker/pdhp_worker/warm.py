"""Loads the compiled code, so that no post waits for Numba. Run as a module, it fills Numba's cache."""

from pdhp import intensity_curve
from pdhp.choices import DEFAULTS, Choices
from pdhp.pipeline import Pipeline
from pdhp.records import Post


def warm(choices: Choices = DEFAULTS) -> None:
    pipeline = Pipeline(choices)
    # A repost makes a story, which needs a theme.
    pipeline.feed([Post(name, 1e9, "compiled sampler seats stories") for name in "01"], now=1e9)
    pipeline.flush()
    # Restoring needs the code that a growing model needs too, and saving an aged one the code that sweeps.
    for model in Pipeline.restore(pipeline.snapshot()).models.values():
        model.clusters()
        model.advance(1e12)
        model.to_bytes()
    intensity_curve(choices.settings, [1] * len(choices.settings.kernel_means), [0], [1])


if __name__ == "__main__":
    warm()
