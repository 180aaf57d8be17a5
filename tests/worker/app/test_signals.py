import subprocess
import sys

PROGRAM = """
import asyncio, signal
from pdhp_worker.serving.signals import until_signal

asyncio.run(until_signal(asyncio.sleep(0)))
signal.raise_signal(signal.SIGTERM)
raise SystemExit(3)
"""


def test_a_signal_after_the_work_has_ended_leaves_the_status_and_shows_no_traceback():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (3, "")
