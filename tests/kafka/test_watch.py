import contextlib
import os
import pty
import signal
import subprocess

import msgspec

from tests.reading.support import PDHP
from topics.records import ClusterEvent
from topics.sending import send_records
from topics.setup import ensure_topics


def event(kind, cluster, headline):
    return msgspec.json.encode(ClusterEvent(kind, "all", cluster, 3, ["[/word]"], headline, 1.0, [1.0], 0, 1))


async def publish(connection, *values):
    await ensure_topics(connection)
    async with connection.producer() as producer:
        await send_records(producer, connection.clusters_topic, 0, [(b"key", value) for value in values])


async def test_a_pipe_gets_each_event_even_if_watch_starts_first(connection, connection_env):
    with subprocess.Popen(
        [*PDHP, "watch"], env=os.environ | connection_env, stdout=subprocess.PIPE
    ) as process:
        for value in event("opened", "a", "Bridge shut"), event("ended", "a", "Bridge shut"):
            await publish(connection, value)
            assert process.stdout.readline() == value + b"\n"
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0


async def test_a_terminal_shows_live_clusters_with_their_text_inert(connection, connection_env):
    hostile = "[red]x[/] :smile: \x1b]0;owned\x07 \x9b2J"
    await publish(
        connection, event("opened", "a", "Over"), event("ended", "a", "Over"), event("opened", "b", hostile)
    )
    screen, terminal = pty.openpty()
    environment = os.environ | connection_env | {"COLUMNS": "150", "TERM": "xterm"}
    shown = b""
    with subprocess.Popen([*PDHP, "watch", "--stop-at-end"], env=environment, stdout=terminal) as process:
        os.close(terminal)
        with contextlib.suppress(OSError), os.fdopen(screen, "rb", buffering=0) as output:
            while data := output.read(4096):
                shown += data
    text = shown.decode()
    assert process.returncode == 0
    assert "[red]x[/] :smile:  ]0;owned" in text
    assert "[/word]" in text
    assert not any(active in text for active in ("\x1b]", "\x07", "\x9b", "Over"))
