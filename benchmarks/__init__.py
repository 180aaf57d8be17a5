"""Run `python -m benchmarks` from the top of the checkout."""
