"""The worker's life: start the Faust app, run until told to stop or until anything fails, shut down."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterable, Mapping
from typing import Any

from aiokafka.errors import KafkaError

from topics.connection import Connection
from topics.records import Post
from topics.setup import ensure_topics
from worker.app.faust_overrides import App, Fetches
from worker.app.partition import Fetch
from worker.app.table import ModelTable
from worker.pipeline import Pipeline

log = logging.getLogger("pdhp.worker")

CHECK_BROKERS_SECONDS = 15
# A batch makes many objects and no cycles, so by default the collector would scan each several times.
GC_THRESHOLD = 100_000
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def _load_compiled_code(given: Mapping[str, Any]) -> None:
    """Cluster a throwaway post, so that neither a real one nor the group waits for Numba."""
    pipeline = Pipeline(given)
    pipeline.feed([Post("0", 1e9, "compiled sampler")], now=1e9)
    pipeline.flush()


class Worker:
    """Make one inside a running event loop, then await `run`."""

    def __init__(self, connection: Connection, given: Mapping[str, Any], stop_at_end: bool = False) -> None:
        self._connection = connection
        self._given = given
        self._stop_at_end = stop_at_end
        self._stopping = asyncio.Event()
        self._error: BaseException | None = None
        self.app = App(connection)
        self.models = ModelTable(self.app, given, on_error=self.stop)
        self.app.tables.add(self.models)
        submissions = self.app.topic(connection.submissions_topic, schema=Fetches(), acks=False)

        @self.app.agent(submissions, name="cluster")
        async def cluster(stream: AsyncIterable[list[Fetch]]) -> None:
            async for fetches in stream:
                try:
                    await self.models.feed(fetches)
                except Exception as error:  # Faust would restart the agent and skip these posts.
                    self.stop(error)
                if self._stop_at_end and self.models.finished:
                    self.stop()

    def stop(self, error: BaseException | None = None) -> None:
        """Make `run` return after a snapshot, or raise `error` without one."""
        self._error = self._error or error
        self._stopping.set()

    async def run(self) -> None:
        connection = self._connection
        await ensure_topics(connection, changelog=True)
        _load_compiled_code(self._given)
        log.info("joining group %s to read %s", connection.group, connection.submissions_topic)
        tasks = [asyncio.create_task(self._serve()), asyncio.create_task(self._watch_brokers())]
        thresholds = gc.get_threshold()
        gc.set_threshold(GC_THRESHOLD)
        try:
            await self._stopping.wait()
            await self.models.close(save=self._error is None)
            if self._error is not None:
                raise self._error
        except KafkaError as error:
            raise ConnectionError(f"Kafka at {connection.brokers}: {error}") from error
        finally:
            gc.set_threshold(*thresholds)
            for task in tasks:
                task.cancel()
            await self.app.stop()

    async def _serve(self) -> None:
        try:
            await self.app.start()
            await self.app.wait_until_stopped()
        except Exception as error:
            self.stop(error)
        else:
            self.stop(self.app.crash_reason or RuntimeError("Faust stopped by itself"))

    async def _watch_brokers(self) -> None:
        """An idle worker outlasts an outage, since its clients retry. It should say why it is idle."""
        while True:
            await asyncio.sleep(CHECK_BROKERS_SECONDS)
            try:
                async with self._connection.admin():
                    pass
            except ConnectionError:
                log.warning("no Kafka broker answers at %s; still trying", self._connection.brokers)


async def run_worker(connection: Connection, given: Mapping[str, Any], stop_at_end: bool) -> None:
    """Run a worker as this process's job. A first signal stops it cleanly, a second at once."""
    worker = Worker(connection, given, stop_at_end)
    loop = asyncio.get_running_loop()

    def on_signal(*_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(worker.stop)

    for number in STOP_SIGNALS:
        signal.signal(number, on_signal)
    await worker.run()
