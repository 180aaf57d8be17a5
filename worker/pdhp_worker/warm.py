"""Loads the compiled code, so that no post waits for Numba. Run as a module, it fills Numba's cache."""

from pdhp import intensity_curve
from pdhp.choices import DEFAULTS, Choices
from pdhp.pipeline import Pipeline
from pdhp.records import Post


def warm(choices: Choices = DEFAULTS) -> None:
    pipeline = Pipeline(choices)
    # A repost makes a story, and several stories outgrow the first table of themes.
    titles = [f"compiled{n} sampler{n} seats{n} stories{n}" for n in range(8)] * 2
    pipeline.feed([Post(str(n), 1e9, title) for n, title in enumerate(titles)], now=1e9)
    pipeline.flush()
    # Restoring needs the code that a growing model needs too, and saving an aged one the code that sweeps.
    for model in Pipeline.restore(pipeline.snapshot()).models.values():
        model.clusters()
        model.advance(1e12)
        model.to_bytes()
    intensity_curve(choices.settings, [1] * len(choices.settings.kernel_means), [0], [1])


if __name__ == "__main__":
    warm()
