"""Holding a partition with no Faust around it, to choose each step."""

import contextlib

from pdhp.choices import Choices
from pdhp_worker.app.partition import Fetch, Partition
from pdhp_worker.checkpoint.publisher import Publisher
from tests.support.reading import read_settled


@contextlib.asynccontextmanager
async def owner(connection, rehearsal=None, **given):
    """It vanishes with no snapshot."""
    async with Publisher.take_over(connection, 0) as publisher:
        held = await Partition.resume(connection, publisher, Choices.of(**given), 0, 1, rehearsal)
        try:
            yield held
        finally:
            await held.close()


async def read_to(held, records, stop, quiet=False):
    """One step, committed along with any snapshot that falls due."""
    caught_up = quiet or stop == len(records)
    await held.advance(Fetch(0, held.offset, stop, records[held.offset : stop], caught_up))
    await held._upload.finish()
    await held.rest()


async def live_keys(connection):
    values = {r.key.decode(): r.value for r in await read_settled(connection, connection.changelog_topic)}
    return {key for key, value in values.items() if value is not None}
