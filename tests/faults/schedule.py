"""Which scenarios run, and with how many faults. They run side by side, since most of a fault is waiting."""

import asyncio
import contextlib
import math
import random
import time
import traceback
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple
from unittest import mock

from tests.faults import brokers, checks, scenarios
from tests.faults.child import POINTS
from tests.faults.rig import Rig, processes


class Lane(NamedTuple):
    name: str
    scenario: Callable
    args: tuple
    partitions: int = 1
    nodes: int = 0
    """Brokers of its own."""


class Result(NamedTuple):
    faults: Counter
    records: int
    seconds: float
    notes: list[str]
    failure: str | None


def lanes(seed, faults=0, megabytes=10):
    """Every point and every scenario at least once, and about `faults` in all."""

    def share(percent, least=1):
        return max(math.ceil(faults * percent / 100), least)

    points = POINTS * math.ceil(share(30) / len(POINTS))
    random.Random(seed).shuffle(points)
    return [
        *(Lane(f"crashes{n}", scenarios.crashes, (points[n::4],)) for n in range(4)),
        *(Lane(f"kills{n}", scenarios.kills, (share(7),)) for n in range(2 if faults else 1)),
        *(Lane(f"freezes{n}", scenarios.freezes, (share(5, 2),)) for n in range(2 if faults else 1)),
        Lane("membership", scenarios.membership, (share(12, 4),), partitions=3),
        Lane("clean-stops", scenarios.clean_stops, (share(10, 2),)),
        Lane("compaction", scenarios.compaction, (share(4),)),
        Lane("quiet", scenarios.quiet, (share(9, 3),)),
        Lane("versions", scenarios.versions, (share(5, 2),)),
        Lane("large-state", scenarios.large_state, (share(1.5), megabytes)),
        Lane("broker-restarts", brokers.restarts, (share(2),), nodes=1),
        Lane("lost-leaders", brokers.lost_leaders, (share(2.5),), nodes=3),
    ]


@checks.patient
@mock.patch("topics.sending.ACKNOWLEDGE_SECONDS", 600)
@mock.patch("deploy.local_kafka.START_SECONDS", 600)
async def run(lanes, address, folder, seed, report=lambda lane, result: None):
    """Each lane's result by name. Workers' logs go to `folder`."""
    warm = processes.Process(target=int)  # The fork server may have to compile, and no client should wait.
    warm.start()
    warm.join()

    async def run_lane(number, lane):
        began, rig, failure = time.monotonic(), None, None
        try:
            async with contextlib.AsyncExitStack() as stack:
                nodes = await stack.enter_async_context(brokers.cluster(lane.nodes)) if lane.nodes else []
                own = ",".join(node.brokers for node in nodes)
                rig = Rig(lane.name, own or address, folder, 1000 * seed + 10 * number, lane.partitions)
                await lane.scenario(await stack.enter_async_context(rig), *lane.args, *[nodes] * bool(nodes))
        except Exception:
            failure = traceback.format_exc()
        faults, records, notes = (rig.faults, rig.records, rig.notes) if rig else (Counter(), 0, [])
        if rig and rig.restarts:
            notes.append(f"{rig.restarts} worker(s) exited with a stated cause and were started again")
        report(lane, result := Result(faults, records, time.monotonic() - began, notes, failure))
        return lane.name, result

    return dict(await asyncio.gather(*(run_lane(number, lane) for number, lane in enumerate(lanes))))
