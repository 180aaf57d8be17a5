"""The table of models, users' agents and a separate Faust app. tests/faults has agents that block."""

import asyncio
import contextlib
import json
import logging
import os
import re
import sys
from pathlib import Path

import aiohttp
import faust
import msgspec
import pytest
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth
from faust.types import Message

from pdhp.errors import UserError
from pdhp.records import Outcome
from pdhp.records.partitioning import home_partition
from pdhp_topics.faust_topics import Topics
from pdhp_topics.kafka.connection import Connection
from pdhp_topics.kafka.setup import ensure_topics
from pdhp_topics.requests import send_forgets
from pdhp_worker.app import faust_overrides
from pdhp_worker.app.agents_app import AgentsApp
from pdhp_worker.app.service import Worker
from pdhp_worker.serving.web import Address
from tests.support.streams import assert_undisturbed, published, stories, submit
from tests.topics.subscribers.support import event, publish, publish_and_abort

EXAMPLES = Path(__file__).parents[3] / "examples"


async def until(reached):
    async with asyncio.timeout(240):
        while not reached():
            await asyncio.sleep(0.05)


@contextlib.asynccontextmanager
async def running(worker, **options):
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(worker.run(**options))
        try:
            yield worker
        finally:
            worker.stop()


@pytest.fixture
def example(connection_env, tmp_path):
    @contextlib.asynccontextmanager
    async def start(name, *args):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, EXAMPLES / f"{name}.py", *args),
            env=os.environ | connection_env,
            cwd=tmp_path,
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            async with asyncio.timeout(240):
                yield process
        finally:
            if process.returncode is None:
                process.kill()
            await process.communicate()

    return start


async def test_the_table_is_read_under_load_and_hides_what_is_forgotten(
    connection, example, caplog, monkeypatch
):
    caplog.set_level(logging.INFO, "pdhp.web")
    monkeypatch.setattr(faust_overrides, "FETCH_RECORDS", 500)
    secret = {"id": "s", "created_utc": 1_600_500_000, "title": "Zorblat quexing", "stream": "a/b"}
    posts = [*stories(5000), json.dumps(secret).encode()]
    await submit(connection, posts)
    async with (
        running(Worker(connection), address=Address(port=0)) as worker,
        aiohttp.ClientSession() as http,
    ):
        table, sizes = worker.app.tables["models"], set()
        await until(lambda: worker.partitions.held)
        url = re.search(r"serving on (\S+)", caplog.text)[1]

        async def get(status=200, **query):
            async with http.get(f"{url}models", params=query) as answer:
                assert answer.status == status
                return await answer.json()

        while not worker.partitions.finished:
            for state in await asyncio.gather(
                table.read("all", limit=None), asyncio.to_thread(table.get, "all")
            ):
                if state:
                    assert sum(particle.weight for particle in state.particles) == pytest.approx(1)
                    assert len(state.clusters) == state.live
                    assert all(sum(c.kernel_weights) == pytest.approx(1) for c in state.clusters)
                    sizes.add(max(c.last_utc for c in state.clusters))
        assert len(sizes) > 1
        await assert_undisturbed(connection, posts)
        assert list(table) == (await get())["streams"] == ["a/b", "all"] and "none" not in table
        assert await get(stream="all", limit=3) == json.loads(
            msgspec.json.encode(await table.read("all", limit=3))
        )
        await get(404, stream="none"), await get(400, stream="all", limit=-1)
        with pytest.raises(TypeError):
            table["all"] = None

        async with example("faust_table", url) as reader:
            assert "zorblat" in json.loads(await reader.stdout.readline())["largest"][0]["word_counts"]
        await send_forgets(connection, ["s"])
        await until(lambda: worker.partitions.held[0].pipeline.forgotten)
        (cluster,) = (await get(stream="a/b", cluster="s"))["clusters"]
        assert (cluster["word_counts"], cluster["withheld"]) == ({}, 2)


async def test_a_failing_agent_loses_only_its_record_and_a_restart_repeats_nothing(connection, caplog):
    taken, sunk = [], []

    def add(app):
        @app.agent(app.assignments, sink=[sunk.append])
        async def passing_on(outcomes):
            async for outcome in outcomes:
                if "7" in outcome.id:
                    raise RuntimeError("another's own bug")
                yield outcome.id

        @app.agent(app.assignments)
        async def touchy(outcomes):
            async for outcome in outcomes:
                taken.append(outcome)
                if len(taken) % 100 < 5:
                    raise RuntimeError("an agent's own bug")

    posts = stories(600)
    for part in posts[:300], posts[300:]:
        await submit(connection, part)
        await Worker(connection, stop_at_end=True, titles=True, agents=add).run()
    assert taken == msgspec.convert(await published(connection), list[Outcome])
    assert {(o.id, o.title) for o in taken} == {(p["id"], p["title"]) for p in map(json.loads, posts)}
    assert sunk == [outcome.id for outcome in taken if "7" not in outcome.id]
    assert caplog.text.count("touchy failed") == 30


async def test_a_mistake_in_adding_agents_stops_the_worker_before_it_joins(connection):
    with pytest.raises(ZeroDivisionError):
        await Worker(connection, agents=lambda app: 1 / 0).run()


async def test_each_workers_agents_get_the_streams_in_its_table(connection):
    await ensure_topics(connection, 2)
    streams = {home_partition(name, 2): name for name in "abcdefgh"}
    taken, apps = [], []

    def add(app):
        apps.append(app)

        @app.agent(app.assignments)
        async def look(outcomes):
            async for outcome in outcomes:
                taken.append((id(app), outcome.stream, await app.models.read(outcome.stream) is not None))

    def shared():
        held = [app.models.partitions_held for app in apps]
        if sorted(map(sorted, held)) != [[0], [1]]:
            return False  # An app that is only starting has no consumer to ask.
        read = [
            app.started and not app.rebalancing and {tp.partition for tp in app.consumer.assignment()}
            for app in apps
        ]
        return read == held

    async with running(Worker(connection, agents=add)), running(Worker(connection, agents=add)):
        await until(shared)
        for number, name in streams.items():
            await submit(connection, stories(20, name), number)
        await until(lambda: len(taken) == 40)
    assert len(set(taken)) == len({app for app, _, _ in taken}) == 2 and all(found for _, _, found in taken)


async def test_the_example_runs_a_worker_with_its_agent(connection, example, tmp_path):
    posts = [
        {"id": f"p{n}", "created_utc": 10**9 + n, "title": "Comet Ardal seen tonight"} for n in range(30)
    ]
    await submit(connection, map(msgspec.json.encode, posts))
    async with example("faust_agents", "--stop-at-end", "--web-port=0", "--titles") as worker:
        out, _ = await worker.communicate()
    assert worker.returncode == 0 and json.loads(out.splitlines()[-1])["words"]["comet"] > 0
    assert {outcome["title"] for outcome in await published(connection)} == {"Comet Ardal seen tonight"}
    assert not any(tmp_path.iterdir())


async def test_a_separate_app_gets_typed_and_committed_records(connection, example):
    await publish(connection, event("opened", "a", "First"))
    await publish_and_abort(connection, event("opened", "never"))
    await publish(connection, event("split", "a"), event("opened", "b", "Second"))
    async with example("faust_subscriber", "worker", "--without-web") as app:
        lines = []
        while len(lines) < 2:
            line = await app.stdout.readline()
            assert line
            lines += [json.loads(line)] if line.startswith(b"{") else []
    assert lines == [{"cluster": "a", "headline": "First"}, {"cluster": "b", "headline": "Second"}]


async def test_topics_refuse_an_app_whose_consumer_would_read_aborted_records():
    app = faust.App("late", loop=asyncio.get_running_loop())
    assert app.consumer
    with pytest.raises(UserError, match="before the app has a consumer"):
        Topics(app)


async def test_a_record_that_a_rebalance_passes_over_is_not_acknowledged():
    app = faust.App("acks", loop=asyncio.get_running_loop())
    app.topics._acking_topics.add(name := Topics(app).clusters.topics[0])
    app.flow_control.resume()
    now = app.consumer_generation_id
    messages = [Message(name, 0, 0, 0, 0, None, None, b"", None, generation_id=at) for at in (now - 1, now)]
    assert [app.consumer.ack(message) for message in messages] == [False, True]


@pytest.mark.parametrize(
    "security",
    [
        {},
        {"security_protocol": "SSL"},
        {"sasl_username": "u", "sasl_password": "p", "sasl_mechanism": "SCRAM-SHA-512"},
        {"sasl_username": "u", "sasl_password": "p", "security_protocol": "SASL_PLAINTEXT"},
        {"oauth_provider": "uuid:uuid4"},
    ],
)
async def test_the_agents_log_in_as_the_worker_does(security):
    def comparable(options):
        return {name: name == "ssl_context" or value for name, value in options.items() if value}

    connection = Connection(**security)
    theirs = credentials_to_aiokafka_auth(AgentsApp(connection, None).conf.broker_credentials)
    assert comparable(theirs) == comparable(connection.security_options())
