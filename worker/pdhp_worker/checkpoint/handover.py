"""Starting a group from the state that a backfill saved."""

import logging
from pathlib import Path

from pdhp.choices import Choices
from pdhp.errors import UserError
from pdhp.pipeline import Pipeline
from pdhp.spool import Spool
from pdhp_topics.kafka.connection import Connection
from pdhp_worker.checkpoint.reading import checkpoint_consumer, read_stored
from pdhp_worker.checkpoint.recovery import install
from pdhp_worker.checkpoint.state_file import read_state, share_of
from pdhp_worker.serving.thread import in_pipeline_thread

log = logging.getLogger("pdhp.worker")


async def hand_over(connection: Connection, path: Path, choices: Choices, partitions: int) -> None:
    """Give each partition that has no checkpoint its streams from the file.

    One that has a checkpoint keeps it, since a supervisor restarts a worker with the options it had.
    """
    starts = {}
    async with checkpoint_consumer(connection) as consumer:
        for number in range(partitions):
            stored = await read_stored(connection, consumer, number, partitions)
            if not stored.has_state:
                starts[number] = stored.checkpoint.manifest.offset if stored.checkpoint else stored.held.start
    if kept := partitions - len(starts):
        ignored = "--from-state is not used for %d of %d partitions, as group %s has checkpoints for them"
        log.warning(ignored, kept, partitions, connection.group)
    if not starts:
        return
    sections = read_state(path)
    try:
        # Saved again, so that a file of an earlier format is shared out like any other.
        sections = await in_pipeline_thread(lambda: Pipeline.restore(sections, choices).snapshot(Spool()))
    except UserError as error:
        raise UserError(f"cannot start from {path}: {error}") from error
    for number, offset in starts.items():
        await install(connection, number, partitions, share_of(sections, number, partitions), offset)
    log.info("took over the state in %s", path)
