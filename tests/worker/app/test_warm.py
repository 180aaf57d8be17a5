"""No post waits for Numba once a worker has started."""

import subprocess
import sys

PROGRAM = """
from numba.core.dispatcher import Dispatcher
from pdhp import Model
from pdhp_worker.warm import warm
from tests.pdhp.model.streams import run, stream

warm()
Dispatcher.compile = None
run(model := Model(), stream(1, length=3000, gap=0.1))
Model.from_bytes(model.to_bytes()).counted_clusters()
"""


def test_warming_loads_all_the_code_that_a_long_lived_model_needs():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
