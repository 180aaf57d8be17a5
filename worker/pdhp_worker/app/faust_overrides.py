"""The worker's uses of Faust's and aiokafka's private parts. test_faust_overrides.py guards them.

Faust keeps the group, the rebalances, the agent and the table. Three things are taken from it:

- Delivery. The agent gets one event per fetch, since Faust's cost per event is many times the model's.
- Offsets. Faust never commits or seeks: reading follows `BatchConsumer.cursors`, and commits are
  part of our transactions.
- Reading the changelog. Faust's recovery logs an error and goes on, so each partition does its own.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, cast

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError, OffsetOutOfRangeError
from faust.app.base import BootStrategy
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage, Message

from pdhp.errors import DamagedStateError
from pdhp_topics.kafka.connection import Connection, close_or_give_up
from pdhp_topics.kafka.envelopes import BareConsumer
from pdhp_topics.kafka.setup import START_AFRESH
from pdhp_worker.app.partition import Fetch

# An empty fetch is delivered too, as the tick by which a quiet partition flushes.
POLL_MS = 100
# A transaction costs the same whatever it holds, so a backlog is taken in large steps.
FETCH_RECORDS = 8192
FETCH_BYTES = 4 << 20
SESSION_MS = 6_000
# How long the group waits for a member that sends heartbeats and is busy, as with a large last snapshot.
BUSY_MS = 600_000


class _FetchThread(driver.AIOKafkaConsumerThread):
    """Faust's consumer thread, which keeps up the heartbeats while the model is busy."""

    app: "App"

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        return BareConsumer(
            **self.app.connection.client_options(),
            group_id=self.app.connection.group,
            partition_assignment_strategy=[self.app.assignor],
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="none",
            session_timeout_ms=SESSION_MS,
            heartbeat_interval_ms=SESSION_MS // 6,
            rebalance_timeout_ms=BUSY_MS,
            max_poll_interval_ms=BUSY_MS,
            metadata_max_age_ms=30_000,
            max_partition_fetch_bytes=FETCH_BYTES,
            fetch_max_wait_ms=2 * POLL_MS,
        )

    async def on_thread_stop(self) -> None:
        await close_or_give_up(super().on_thread_stop())

    async def fetch(self, cursors: Mapping[int, int]) -> list[Fetch]:
        """Read each partition from its cursor. Runs in the thread."""
        consumer, topic = self._ensure_consumer(), self.app.connection.submissions_topic
        assignment = consumer._subscription.subscription.assignment
        wanted = {TopicPartition(topic, number): offset for number, offset in cursors.items()}
        states = {part: assignment.state_value(part) for part in wanted.keys() & consumer.assignment()}
        for part, state in states.items():
            if not state.has_valid_position or state.position != wanted[part]:
                consumer.seek(part, wanted[part])
        try:
            # A member must poll even with nothing to read, and naming no partition would mean all of them.
            parts = states or [TopicPartition(topic, -1)]
            records = await consumer.getmany(*parts, timeout_ms=POLL_MS, max_records=FETCH_RECORDS)
        except KafkaError as error:
            if states and not assignment.active:
                return []
            if isinstance(error, OffsetOutOfRangeError):
                raise DamagedStateError(
                    f"Kafka deleted records of {topic} before they were read (raise the topic's "
                    f"retention.ms), or the topic was deleted and made again. {START_AFRESH}"
                ) from error
            raise
        if not states or not assignment.active:  # A rebalance has reset the positions.
            return []
        return [
            Fetch(
                part.partition,
                wanted[part],
                state.position,
                records.get(part, ()),
                caught_up=state.lso is not None and state.position >= state.lso,
                lag=max((state.lso or 0) - state.position, 0),
            )
            for part, state in states.items()
        ]


class BatchConsumer(driver.Consumer):
    """Delivers one message per poll, whose value is a Fetch for each partition in `cursors`."""

    _thread: _FetchThread

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.cursors: dict[int, int] = {}
        super().__init__(*args, **kwargs)

    def _new_consumer_thread(self) -> _FetchThread:
        return _FetchThread(self, loop=self.loop, beacon=self.beacon)

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, Message]]:
        if not self.flow_active:
            await self.wait(self.can_resume_flow.wait())
        fetches = await self._thread.call_thread(self._thread.fetch, dict(self.cursors))
        # The agent may have moved or dropped a cursor in the meantime.
        fetches = [fetch for fetch in fetches if self.cursors.get(fetch.partition) == fetch.start]
        if fetches and self.flow_active:
            self.cursors.update({fetch.partition: fetch.stop for fetch in fetches})
            tp = TP(self._thread.app.connection.submissions_topic, fetches[0].partition)
            value = cast(bytes, fetches)
            generation = self.app.consumer_generation_id
            yield (
                tp,
                ConsumerMessage(*tp, 0, 0.0, 0, None, None, value, None, tp=tp, generation_id=generation),
            )

    async def commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        return False

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would warn that it has made no commits."""

    def close(self) -> None:
        """On a rebalance while stopping, Faust would close the thread's client from outside it."""


class Fetches(faust.Schema[None, Any]):
    """Passes BatchConsumer's messages to the agent as they are."""

    def loads_value(self, app: Any, message: Message, **options: Any) -> Any:
        return message.value


class _SelfRecoveringTables(TableManager):
    async def on_start(self) -> None:
        for table in self.values():
            await table.maybe_start()

    async def wait_until_tables_registered(self) -> None:
        """There is no changelog to subscribe to."""

    async def on_rebalance(
        self, assigned: set[TP], revoked: set[TP], newly_assigned: set[TP], generation_id: int = 0
    ) -> None:
        app = cast(App, self.app)
        await app.on_assignment(assigned, generation_id)
        app.flow_control.resume()
        app.consumer.resume_flow()
        await app._fetcher.maybe_start()
        app.on_rebalance_end()


class _ConsumerOnly(BootStrategy):
    enable_kafka_producer = False


class App(faust.App):
    """A Faust app with the consumer above, no producer or web server of its own, and nothing on disk."""

    BootStrategy = _ConsumerOnly
    on_assignment: Callable[[set[TP], int], Awaitable[None]]
    """Takes the partitions and the generation that a rebalance ends with, before reading goes on."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        super().__init__(
            connection.group,
            loop=asyncio.get_running_loop(),
            broker=[f"kafka://{address}" for address in connection.addresses],
            env_prefix="PDHP_FAUST_",  # Or a BROKER_URL meant for another program would apply.
            TableManager=_SelfRecoveringTables,
            store="memory://",
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_buffer_maxsize=1,
            stream_wait_empty=False,
            web_enabled=False,
        )

    @property
    def cursors(self) -> dict[int, int]:
        """The partitions to read, and the offset at which each one's next fetch starts."""
        return cast(BatchConsumer, self.consumer).cursors

    def _new_transport(self) -> Any:
        transport = super()._new_transport()
        transport.Consumer = BatchConsumer  # type: ignore[misc]
        return transport

    def _create_directories(self) -> None:
        pass
