"""The coming and going of the partitions that a worker holds."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from faust.types import TP

from pdhp.choices import Choices
from pdhp_topics.kafka.setup import ensure_topics, partition_counts
from pdhp_worker.admin.inspection import count_workers
from pdhp_worker.app.faust_overrides import App
from pdhp_worker.app.partition import Fetch, Partition
from pdhp_worker.checkpoint.publisher import Publisher
from pdhp_worker.checkpoint.recovery import Rehearsal

log = logging.getLogger("pdhp.worker")


@dataclass
class _Claim:
    """What a partition ties up from its assignment on."""

    resources: contextlib.AsyncExitStack
    recovery: asyncio.Task[None]

    async def close(self) -> None:
        # Before Python 3.12, wait_for can swallow a cancellation.
        while not self.recovery.done():
            self.recovery.cancel()
            await asyncio.wait([self.recovery], timeout=1)
        await self.resources.aclose()


class Partitions:
    """Recovers those that the group assigns, feeds them, and lets go of those that it takes away."""

    def __init__(
        self, app: App, choices: Choices, titles: bool, on_error: Callable[[Exception], None]
    ) -> None:
        self.app = app
        self._choices, self._titles = choices, titles
        self._on_error = on_error
        self._claims: dict[int, _Claim] = {}
        self._recovered: dict[int, Partition] = {}
        self._rehearsals: dict[int, Rehearsal] = {}
        self._generation: int | None = None
        self._open = True
        self._busy = asyncio.Lock()
        app.on_partitions_revoked.connect(self._come_to_rest)
        app.on_assignment = self._on_assignment

    @property
    def held(self) -> Mapping[int, Partition]:
        """The partitions that are recovered and being read."""
        return self._recovered

    @property
    def recovering(self) -> set[int]:
        return self._claims.keys() - self._recovered.keys()

    @property
    def finished(self) -> bool:
        """This worker has partitions, and all their input has its outcome."""
        done = sum(partition.finished for partition in self._recovered.values())
        return not self.app.rebalancing and 0 < done == len(self._claims)

    async def rehearse(self, count: int) -> None:
        """Call before joining. A dead worker holds up the group for a session, which is time enough to load.

        With several other workers or none, our share of many partitions is unknown, and all may not fit.
        """
        connection = self.app.connection
        with contextlib.suppress(ConnectionError):  # Joining reports that.
            async with connection.admin() as admin:
                if count == 1 or await count_workers(admin, connection.group) == 1:
                    for number in range(count):
                        self._rehearsals[number] = Rehearsal(connection, self._choices, number, count)

    def _drop_rehearsals(self) -> None:
        while self._rehearsals:
            self._rehearsals.popitem()[1].task.cancel()

    async def feed(self, fetches: Sequence[Fetch]) -> None:
        """Advance each partition by its fetch. After a failure it takes no more."""
        async with self._busy:
            if not self._open or self.app.rebalancing:
                return
            try:
                await asyncio.gather(*map(self._advance, fetches))
            except BaseException:
                self._open = False
                raise

    async def _advance(self, fetch: Fetch) -> None:
        partition = self._recovered.get(fetch.partition)
        if partition is None:
            return
        if fetch.start > partition.offset:  # Faust drops queued events when it rebalances.
            self.app.cursors[fetch.partition] = partition.offset
        else:
            await partition.advance(fetch)

    async def _come_to_rest(self, *args: Any, **kwargs: Any) -> None:
        """Go into a rebalance with no write under way that a new owner would fence."""
        async with self._busy:
            await self._release(self.recovering)
            try:
                if self._open:
                    await asyncio.gather(*(partition.rest() for partition in self._recovered.values()))
            except Exception as error:
                self._open = False
                self._on_error(error)

    async def _on_assignment(self, assigned: set[TP], generation_id: int) -> None:
        """No heartbeats go out until this returns, so all that waits for Kafka is left to tasks."""
        numbers = {tp.partition for tp in assigned}
        # In a generation that we missed, another worker may have advanced any of our partitions.
        kept = numbers if self._generation == generation_id - 1 else set()
        self._generation = generation_id
        if not self._open:
            return
        async with self._busy:
            await self._release(self._claims.keys() - kept)
            for number in numbers - self._claims.keys() if self._open else ():
                stack = contextlib.AsyncExitStack()
                if rehearsal := self._rehearsals.pop(number, None):
                    stack.callback(rehearsal.task.cancel)
                recovery = asyncio.create_task(self._recover(stack, number, rehearsal))
                self._claims[number] = _Claim(stack, recovery)
            self._drop_rehearsals()
        if not numbers:
            self.app.add_future(self._say_why_idle())

    async def _say_why_idle(self) -> None:
        connection = self.app.connection
        topic = connection.submissions_topic
        with contextlib.suppress(ConnectionError):  # The watch on the brokers reports that.
            async with connection.admin() as admin:
                if not (await partition_counts(admin)).get(topic):
                    log.warning("no partition to read: Kafka has no topic %s; waiting for it", topic)
                elif await count_workers(admin, connection.group) > 1:
                    log.info("standing by: other workers hold every partition")
                else:
                    log.info("no partition yet: %s was not listed when this worker joined; waiting", topic)

    async def _recover(
        self, stack: contextlib.AsyncExitStack, number: int, rehearsal: Rehearsal | None
    ) -> None:
        connection = self.app.connection
        try:
            count = await ensure_topics(connection, changelog=True)
            publisher = await stack.enter_async_context(Publisher.take_over(connection, number))
            partition = await Partition.resume(connection, publisher, self._choices, number, count, rehearsal)
        except Exception as error:
            self._on_error(error)
        else:
            stack.push_async_callback(partition.close)
            partition.pipeline.titled = self._titles
            self._recovered[number] = partition
            self.app.cursors[number] = partition.offset

    async def _release(self, numbers: Iterable[int]) -> None:
        claims = {number: self._claims.pop(number) for number in list(numbers)}
        await asyncio.gather(*(claim.close() for claim in claims.values()))
        for number in claims:
            self._recovered.pop(number, None)
            self.app.cursors.pop(number, None)

    async def close(self, save: bool) -> None:
        """Let go of every partition, with a snapshot of each if `save` and no step has failed."""
        async with self._busy:
            sound, self._open = self._open, False
            self._drop_rehearsals()
            try:
                # During a rebalance the partitions may be another's already; it will replay instead.
                if save and sound and not self.app.rebalancing:
                    for number, partition in sorted(self._recovered.items()):
                        await partition.save()
                        log.info("partition %d: saved at offset %d", number, partition.offset)
            finally:
                await self._release(self._claims)
