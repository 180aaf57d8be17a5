"""Stopping cleanly."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
if sys.platform == "win32":
    TERMINAL_CLOSED = signal.SIGBREAK
else:
    TERMINAL_CLOSED = signal.SIGHUP


@contextlib.contextmanager
def interrupted_by(*numbers: int) -> Iterator[None]:
    """In the block these signals act as Ctrl-C does, so that what is unfinished is cleaned up."""
    with contextlib.ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        yield


def stop_on_signal(stop: Callable[[], object]) -> None:
    """The first signal calls `stop` in the running loop. A second ends the process at once."""
    loop = asyncio.get_running_loop()

    def on_signal(*_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        if not loop.is_closed():  # Or the process is leaving already, and has said why.
            loop.call_soon_threadsafe(stop)

    for number in STOP_SIGNALS:
        signal.signal(number, on_signal)


async def until_signal(work: Awaitable[None]) -> None:
    """Run `work` to its end, or cancel it at the first signal, which is no failure."""
    task = asyncio.ensure_future(work)
    stop_on_signal(task.cancel)
    with contextlib.suppress(asyncio.CancelledError):
        await task
