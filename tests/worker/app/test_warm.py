"""No post waits for Numba once a worker has started."""

import subprocess
import sys

SCRIPT = """
from benchmarks import streams
from pdhp.core import jit
from pdhp.pipeline import Pipeline
from pdhp.text import compiling
from pdhp_worker.warm import warm

def late(dispatcher, _):
    raise SystemExit(f"{dispatcher.py_func.__name__} was not warm")

warm()
jit.machine_code = compiling.machine_code = late
pipeline = Pipeline()
pipeline.feed(list(streams.posts_of(streams.stream("realistic", 12_000))), 2e9)
pipeline.flush()
Pipeline.restore(pipeline.snapshot()).view("all")
pipeline.catch_up(3e9)
"""


def test_no_post_waits_for_the_compiler_after_warming():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
