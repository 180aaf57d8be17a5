"""Python's work before and after a call to the sampler, done while another core runs the next or the last."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

# A call of fewer posts is over before a thread has paid for itself.
WORTH_A_THREAD = 256


class Chores(deque[Callable[[], object]]):
    """They are done in order, in the thread that gave them."""

    def do(self) -> None:
        while self:
            self.popleft()()

    def do_beside(self, compiled: Callable[[], None]) -> None:
        """`compiled` works without the interpreter's lock, and touches nothing of theirs."""
        started = threading.Event()

        def run() -> None:
            started.set()
            compiled()

        with ThreadPoolExecutor(1, "sampler") as thread:
            done = thread.submit(run)
            # Or it would have to wrest the lock from the chores before it could begin.
            started.wait()
            self.do()
            done.result()
