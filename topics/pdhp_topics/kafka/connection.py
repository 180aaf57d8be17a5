"""Where Kafka is and what our topics are called. Every client is made here."""

import asyncio
import contextlib
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pdhp.errors import UserError
from pdhp_topics.kafka.security import Security

# aiokafka is imported where it is used, so that a command's --help need not wait for it.
if TYPE_CHECKING:
    from aiokafka import AIOKafkaClient, AIOKafkaConsumer, AIOKafkaProducer
    from aiokafka.admin import AIOKafkaAdminClient

CONNECT_SECONDS = 5
CLOSE_SECONDS = 5
# Half of the largest batch that a broker takes by default.
BATCH_BYTES = 512 * 1024
CODECS = ("zstd", "gzip", "lz4", "snappy", "none")

_ADDRESS = re.compile(r"(?:(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?")
_NAME = re.compile(r"[A-Za-z0-9._-]{1,200}")

# aiokafka logs every failed attempt; without a handler Python would print those beside our one line.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())


async def close_or_give_up(close: Awaitable[None]) -> None:
    """With its broker gone, a closing producer retries for ever and a consumer raises CancelledError."""
    closing = asyncio.ensure_future(close)
    await asyncio.wait([closing], timeout=CLOSE_SECONDS)
    closing.cancel()


@dataclass(frozen=True, kw_only=True)
class Connection(Security):
    """One pipeline's place in Kafka.

    Clients are async context managers. A broker out of reach, or any error of Kafka's inside the block,
    raises ConnectionError.
    """

    brokers: str = "127.0.0.1:9092"
    submissions_topic: str = "reddit.submissions"
    assignments_topic: str = "pdhp.assignments"
    clusters_topic: str = "pdhp.clusters"
    rejected_topic: str = "pdhp.rejected"
    group: str = "pdhp"
    # aiokafka runs lz4 at level 9, which is five times as slow as zstd and packs less well.
    compression: str = "zstd"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.compression not in CODECS:
            raise UserError(f"--compression is one of {', '.join(CODECS)}")
        for address in self.addresses:
            match = _ADDRESS.fullmatch(address)
            if match is None or not 0 < int(match[1] or 9092) < 65536:
                raise UserError("brokers must be HOST:PORT, or several of those with commas between")
        topics = [self.submissions_topic, self.assignments_topic, self.clusters_topic, self.rejected_topic]
        for name in [*topics, self.group]:
            if not _NAME.fullmatch(name):
                raise UserError(f"{name!r} cannot name a topic or group: use letters, digits, '.', '_', '-'")
        if len({*topics, self.changelog_topic, self.places_topic}) < len(topics) + 2:
            raise UserError("each topic needs a name of its own")

    @property
    def addresses(self) -> list[str]:
        return [address.strip() for address in self.brokers.split(",")]

    @property
    def changelog_topic(self) -> str:
        """Where the group's workers keep their checkpoints."""
        return f"{self.group}-models-changelog"

    @property
    def places_topic(self) -> str:
        """Where routers and ingests keep their places. It is the same for every group."""
        return f"{self.submissions_topic}.places"

    def client_options(self) -> dict[str, Any]:
        """The arguments that every aiokafka client takes. They may hold a password."""
        return {"bootstrap_servers": self.addresses, "client_id": "pdhp", **self.security_options()}

    @contextlib.asynccontextmanager
    async def producer(self, **options: Any) -> AsyncIterator["AIOKafkaProducer"]:
        """An idempotent producer of large compressed batches."""
        from pdhp_topics.kafka.sending import Producer

        codec = None if self.compression == "none" else self.compression
        defaults = {"enable_idempotence": True, "compression_type": codec, "max_batch_size": BATCH_BYTES}
        producer = Producer(**self.client_options() | defaults | options)
        async with self._closing(producer.stop):
            await self._reach(producer.client.bootstrap())
            # A new cluster may take a while to hand out producer ids, and has answered by now.
            await self._reach(producer.start(), patience=12)
            yield producer

    @contextlib.asynccontextmanager
    async def consumer(self, *topics: str, **options: Any) -> AsyncIterator["AIOKafkaConsumer"]:
        """A consumer of committed records, from the beginning and in no group unless `options` differ."""
        from pdhp_topics.kafka.envelopes import Consumer

        defaults = {
            "isolation_level": "read_committed",
            "auto_offset_reset": "earliest",
            "enable_auto_commit": False,
        }
        consumer = Consumer(*topics, **self.client_options() | defaults | options)
        async with self._closing(consumer.stop):
            await self._reach(consumer.start())
            yield consumer

    @contextlib.asynccontextmanager
    async def admin(self) -> AsyncIterator["AIOKafkaAdminClient"]:
        from aiokafka.admin import AIOKafkaAdminClient

        admin = AIOKafkaAdminClient(**self.client_options())
        async with self._closing(admin.close):
            await self._reach(admin.start())
            yield admin

    @contextlib.asynccontextmanager
    async def client(self) -> AsyncIterator["AIOKafkaClient"]:
        """For single requests."""
        from aiokafka import AIOKafkaClient

        client = AIOKafkaClient(**self.client_options())
        async with self._closing(client.close):
            await self._reach(client.bootstrap())
            yield client

    def failure(self, error: Exception) -> ConnectionError:
        """One of aiokafka's errors, for the user."""
        # A producer wraps a refusal in an error that names nothing.
        for each in error, error.__cause__:
            if "AuthorizationFailed" in type(each).__name__:
                advice = "This user lacks an ACL: docs/kafka.md lists those of each command"
                return ConnectionError(f"Kafka at {self.brokers}: {each}. {advice}")
        return ConnectionError(f"Kafka at {self.brokers}: {error}")

    async def _reach(self, start: Awaitable[None], patience: int = 1) -> None:
        from aiokafka.errors import KafkaConnectionError

        try:
            # Addresses are tried in turn, so each gets its share of time.
            await asyncio.wait_for(start, patience * CONNECT_SECONDS * len(self.addresses))
        except (KafkaConnectionError, TimeoutError) as error:
            refusal = None if isinstance(error, TimeoutError) else await self._first_refusal()
            absent = (
                f"no Kafka broker answers at {self.brokers}: check --brokers, or start one with `pdhp kafka`"
            )
            raise ConnectionError(refusal or absent) from error

    async def _first_refusal(self) -> str | None:
        for address in self.addresses:
            with contextlib.suppress(TimeoutError):
                if cause := await asyncio.wait_for(self.refusal(address), CONNECT_SECONDS):
                    return f"Kafka at {address} {cause}"
        return None

    @contextlib.asynccontextmanager
    async def _closing(self, close: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
        from aiokafka.errors import KafkaError

        try:
            # Apart from connecting, where a slow or missing token would pass for a missing broker.
            await self.fetch_token()
            yield
        except KafkaError as error:
            raise self.failure(error) from error
        finally:
            await close_or_give_up(close())
