"""Fails when an upgrade moves a part of Faust or aiokafka that we lean on, or when we lean on a new one."""

import ast
import functools
import importlib
import inspect
import logging
from pathlib import Path

import aiokafka.conn
import pytest
from aiokafka import TopicPartition
from aiokafka.protocol import admin
from aiokafka.record import default_records

from pdhp_topics import faust_topics
from pdhp_topics.kafka import envelopes, questions, sending, tokens
from pdhp_topics.kafka.sending import send_records
from pdhp_topics.kafka.setup import ensure_topics
from pdhp_worker.app import agents_app
from pdhp_worker.app import faust_overrides as ours
from pdhp_worker.app.service import Worker
from pdhp_worker.app.table import ModelTable

ROOT = Path(__file__).parents[3]
LIBRARIES = ("aiokafka", "faust", "mode")

OVERRIDES = {
    ours._FetchThread: {"_create_worker_consumer", "on_thread_stop"},
    ours.BatchConsumer: {"_new_consumer_thread", "getmany", "commit", "verify_event_path", "close"},
    ours.Fetches: {"loads_value"},
    ours._SelfRecoveringTables: {"on_start", "wait_until_tables_registered", "on_rebalance"},
    ours.App: {"_new_transport", "_create_directories"},
    ModelTable: {"on_key_set", "on_key_del", "on_start"},
    faust_topics._Typed: {"loads_value"},
    faust_topics.CommittedThread: {"_create_worker_consumer"},
    faust_topics.CommittedConsumer: {"_new_consumer_thread", "ack"},
    agents_app._Daemon: {"start"},
    agents_app._AgentsThread: {"_create_worker_consumer", "on_thread_stop"},
    agents_app._AgentsConsumer: {"_new_consumer_thread"},
    agents_app.AgentsApp: {"agent", "Table", "_create_directories"},
    envelopes.Consumer: {"start"},
    envelopes._BareRecords: {"_consumer_record"},
    sending.Producer: {"start"},
    questions._Metadata: {"build"},
    tokens.Tokens: {"token", "extensions"},
    tokens._OAuthLogin: {"step"},
}
# Faust calls these only after minutes, in a rebalance while stopping, or on an assignment to the table.
SELDOM_CALLED = {"verify_event_path", "close", "on_key_set", "on_key_del"}
# Only a user calls the first, and only Faust without its C extension the second.
SELDOM_CALLED |= {"Table", "ack"}
# test_faust.py runs a separate app.
UNUSED_IN_A_WORKER = {(faust_topics.CommittedConsumer, "_new_consumer_thread")}
# These need a broker with OAUTHBEARER, and have their own tests.
SELDOM_CALLED |= OVERRIDES[tokens.Tokens] | OVERRIDES[tokens._OAuthLogin]

# Each private name that we read, by the live object that must have it.
PRIVATE = {
    "app": {"_fetcher", "_consumer"},
    "thread": {"_ensure_consumer"},
    "faust's consumer": {"_thread", "_unacked_messages"},
    "consumer": {"_subscription", "_coordinator"},
    "admin": {"_client"},
    "producer": {"_sender"},
    "batch": {"_maybe_uncompress", "_buffer", "_pos", "_num_records"},
    "new batch": {"_builder"},
    "records": {"_DefaultRecordBatchPy", "_DefaultRecordPy"},
}


def is_theirs(name):
    return name.partition(".")[0] in LIBRARIES


def modules_that_use_them():
    for folder in ROOT / "topics", ROOT / "worker":
        for path in folder.rglob("*.py"):
            nodes = list(ast.walk(ast.parse(path.read_bytes())))
            imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
            imported += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
            if any(map(is_theirs, imported)):
                yield ".".join(path.relative_to(folder).with_suffix("").parts), nodes


def test_every_override_is_listed_and_replaces_a_method():
    found = {}
    for name, _ in modules_that_use_them():
        for kind in vars(importlib.import_module(name)).values():
            if inspect.isclass(kind) and kind.__module__ == name:
                bases = [base for base in kind.__mro__ if is_theirs(base.__module__)]
                methods = {
                    n for n, value in vars(kind).items() if inspect.isfunction(value) and n[:2] != "__"
                }
                if replaced := {n for n in methods if any(hasattr(base, n) for base in bases)}:
                    found[kind] = replaced
    assert found == OVERRIDES


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind, names in OVERRIDES.items() for name in sorted(names)]
)
def test_each_override_takes_the_same_parameters(kind, name):
    mine, theirs = (inspect.signature(getattr(each, name)).parameters for each in (kind, kind.__base__))
    named = [n for n, p in mine.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    assert named == list(theirs)[: None if len(named) == len(mine) else len(named)]


def test_every_private_name_is_listed():
    """One that a module reads and never defines is a library's."""
    foreign = set()
    for _, nodes in modules_that_use_them():
        attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
        defined = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
        defined |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}
        read = {node.attr for node in attributes} | {n.name for n in nodes if isinstance(n, ast.alias)}
        # os._exit and a named tuple's _replace are public, whatever their names.
        foreign |= {
            name for name in read - defined - {"_exit", "_replace"} if name[0] == "_" and name[:2] != "__"
        }
    assert foreign == set().union(*PRIVATE.values())


async def test_a_working_worker_meets_every_override_and_private_name(connection, monkeypatch):
    called, objects = set(), {"records": default_records}

    def spy(kind, name):
        method = getattr(kind, name)

        @functools.wraps(method)
        def noting(self, *args, **options):
            called.add((kind, name))
            if (kind, name) == (ours.BatchConsumer, "getmany"):
                objects.update({"faust's consumer": self, "thread": self._thread, "app": self.app})
            return method(self, *args, **options)

        monkeypatch.setattr(kind, name, noting)

    for kind, names in OVERRIDES.items():
        for name in names:
            spy(kind, name)

    def add_agents(app):
        @app.agent(app.assignments)
        async def idle(outcomes):
            async for _ in outcomes:
                pass

    await ensure_topics(connection)
    part, post = TopicPartition(connection.submissions_topic, 0), b'{"id":"a","created_utc":1,"title":"x y"}'
    async with (
        connection.producer() as producer,
        connection.consumer() as consumer,
        connection.admin() as admin,
    ):
        await send_records(producer, *part, [(None, post)])
        await Worker(connection, stop_at_end=True, agents=add_agents).run()
        assert not producer._sender.sender_task.done()
        built = default_records.DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 100)
        built.append(0, 0, None, post, [])
        batch = default_records._DefaultRecordBatchPy(bytes(built.build()))
        objects["new batch"] = producer.create_batch()
        objects.update(producer=producer, consumer=consumer, batch=batch, admin=admin)
    assert [n for owner, names in PRIVATE.items() for n in names if not hasattr(objects[owner], n)] == []
    uncalled = (
        {(kind, name) for kind, names in OVERRIDES.items() for name in names} - called - UNUSED_IN_A_WORKER
    )
    assert {name for _, name in uncalled} <= SELDOM_CALLED


def test_a_login_is_logged_where_and_as_the_filter_expects(caplog):
    request = admin.SaslAuthenticateRequest_v0(b"\0user\0hunter2")
    with caplog.at_level(logging.DEBUG):
        aiokafka.conn.log.debug("%s", request)
        aiokafka.conn.log.debug("%s", "another request")
    assert caplog.messages == ["another request"]
