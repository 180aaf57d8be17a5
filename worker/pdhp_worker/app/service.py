"""The worker's life: start the Faust app, run until told to stop or until anything fails, shut down."""

import asyncio
import contextlib
import gc
import logging
from collections.abc import AsyncIterable
from pathlib import Path
from typing import Any

from aiokafka.errors import BrokerResponseError, GroupAuthorizationFailedError, KafkaError

from pdhp.choices import DEFAULTS, Choices
from pdhp.errors import UserError
from pdhp.settings import Settings
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.setup import ensure_topics
from pdhp_worker import GC_THRESHOLD
from pdhp_worker.app.agents import AddAgents, Agents
from pdhp_worker.app.faust_overrides import App, Fetches
from pdhp_worker.app.metrics import WorkerMetrics
from pdhp_worker.app.partition import Fetch
from pdhp_worker.app.partitions import Partitions
from pdhp_worker.app.table import ModelTable, models_route
from pdhp_worker.checkpoint.handover import hand_over
from pdhp_worker.page.routes import mount
from pdhp_worker.serving import web
from pdhp_worker.warm import warm

log = logging.getLogger("pdhp.worker")

CHECK_BROKERS_SECONDS = 15


async def _check_group_access(connection: Connection) -> None:
    """A consumer that is refused its group only waits for an assignment, for ever."""
    async with connection.admin() as admin:
        try:
            await admin.find_coordinator(connection.group)
        except GroupAuthorizationFailedError:
            raise ConnectionError(
                f"this user may not join group {connection.group}: grant Read on it, or change --group"
            ) from None
        except BrokerResponseError:
            pass  # A new cluster has no coordinator yet.


class Worker:
    """Make one inside a running event loop, then await `run`.

    With `titles`, assignments carry titles and links. `agents` adds a user's to a Faust app of their own.
    """

    def __init__(
        self,
        connection: Connection,
        choices: Choices = DEFAULTS,
        stop_at_end: bool = False,
        *,
        titles: bool = False,
        agents: AddAgents | None = None,
    ) -> None:
        self._connection = connection
        self._choices = choices
        self._stop_at_end = stop_at_end
        self._stopping = asyncio.Event()
        self._error: BaseException | None = None
        self._joined = False
        self._finishing: asyncio.Task[None] | None = None
        self._brokers_answer = True
        self.app = App(connection)
        self.app.on_partitions_assigned.connect(self._on_assigned)
        self.partitions = Partitions(self.app, choices, titles, on_error=self.stop)
        self.models = ModelTable(self.app, self.partitions.held)
        self._agents = agents and Agents(connection, self.models, agents)
        self.app.tables.add(self.models)
        submissions = self.app.topic(connection.submissions_topic, schema=Fetches(), acks=False)

        @self.app.agent(submissions, name="cluster")
        async def cluster(stream: AsyncIterable[list[Fetch]]) -> None:
            async for fetches in stream:
                try:
                    await self.partitions.feed(fetches)
                except Exception as error:  # Faust would restart the agent and skip these posts.
                    self.stop(error)
                if self._stop_at_end and self.partitions.finished:
                    self._finish()

    def stop(self, error: BaseException | None = None) -> None:
        """Make `run` return after a snapshot, or raise `error` without one."""
        self._error = self._error or error
        self._stopping.set()

    def _finish(self) -> None:
        """Stop once users' agents have had all that is published. Until then they can read the table."""
        if self._agents is None:
            self.stop()
        elif self._finishing is None:
            self._finishing = asyncio.create_task(self._agents.catch_up())
            self._finishing.add_done_callback(lambda _: self.stop())

    def settings(self) -> Settings:
        """Those of a checkpoint, once there is one at hand."""
        for partition in self.partitions.held.values():
            return partition.pipeline.settings
        return self._choices.settings

    def not_ready(self) -> str | None:
        """Why this worker is not doing its job. One that stands by is doing it."""
        if self._stopping.is_set():
            return "stopping"
        if not self._brokers_answer:
            return "no broker answers"
        if not self._joined or self.app.rebalancing:
            return "joining the group"
        return "recovering" if self.partitions.recovering else None

    async def run(
        self, address: web.Address | None = None, partitions: int = 1, state: Path | None = None
    ) -> None:
        """Serve HTTP at `address`, if any. `partitions` applies if the submission topic has to be created.

        `state` is a file of `pdhp run`'s, from which partitions with no checkpoint start.
        """
        found = await ensure_topics(self._connection, partitions, changelog=True)
        if partitions not in (1, found):
            log.warning("--partitions is ignored: the submission topic exists, and has %d", found)
        await _check_group_access(self._connection)
        async with contextlib.AsyncExitStack() as stack:
            if address is not None:
                site = web.application(WorkerMetrics(self.partitions), self.not_ready)
                mount(site, self._connection, self.settings, self._choices.stream_languages)
                site.router.add_get("/models", models_route(self.models))
                await stack.enter_async_context(web.serving(site, address))
            # In a thread, since compiling takes longer than a health check waits.
            await asyncio.to_thread(warm, self._choices)
            if state is not None:
                await hand_over(self._connection, state, self._choices, found)
            if self._agents:
                await stack.enter_async_context(self._agents.running())
            await self.partitions.rehearse(found)
            await self._work()

    async def _on_assigned(self, *args: Any, **kwargs: Any) -> None:
        self._joined = True

    async def _work(self) -> None:
        connection = self._connection
        log.info("joining group %s to read %s", connection.group, connection.submissions_topic)
        tasks = [asyncio.create_task(self._serve()), asyncio.create_task(self._watch_brokers())]
        thresholds = gc.get_threshold()
        gc.set_threshold(GC_THRESHOLD)
        try:
            await self._stopping.wait()
            await self.partitions.close(save=self._error is None)
            if self._error is not None:
                raise self._error
        except KafkaError as error:
            raise connection.failure(error) from error
        finally:
            gc.set_threshold(*thresholds)
            for task in filter(None, [*tasks, self._finishing]):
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
                    self._brokers_answer = True
            except (ConnectionError, UserError) as error:  # The second is a password's file gone missing.
                self._brokers_answer = False
                log.warning("%s; still trying", error)
