import os
import re
import signal
import socket
import subprocess

import pytest

from deploy.toolchain import KafkaUnavailable, find_java
from tests.reading.support import CLEAN, INPUTS, PDHP
from worker.demo.headlines import generate


@pytest.fixture
def demo(tmp_path, dead_brokers):
    """Starts the demo where no Docker engine answers, and checks that it leaves no file."""

    def start(*args, **variables):
        apart = {
            "TMPDIR": str(tmp_path),
            "DOCKER_HOST": f"tcp://{dead_brokers}",
            "PDHP_BROKERS": dead_brokers,
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*PDHP, "demo", *args], env=os.environ | apart | variables, **pipes)

    yield start
    assert not any(tmp_path.iterdir())


@pytest.fixture
def java():
    try:
        find_java()
    except KafkaUnavailable as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def assert_stopped(messages):
    port = re.search(r"Started Kafka on Java at 127.0.0.1:(\d+)", messages)[1]
    # The broker's own connections may linger, but only a listener would keep the port from us.
    socket.create_server(("127.0.0.1", int(port))).close()


def test_through_kafka_it_shows_the_stories(demo, java):
    process = demo()
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert all(name in out for name in ("Keshavi", "Marovia", "Orlmouth", "Issara", "Quillbox"))
    assert_stopped(err)


def test_ctrl_c_cleans_up(demo, java):
    process = demo()
    messages = ""
    while "running the worker" not in messages:
        messages += (line := process.stderr.readline())
        assert line, messages
    process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Traceback" not in err
    assert_stopped(messages)


def test_with_neither_docker_nor_java_it_says_so_and_runs(demo):
    process = demo(CLEAN, PATH="", JAVA_HOME="")
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert "Running without a broker" in err
    assert re.findall(r"^ +(\d+) ", out, re.MULTILINE) == ["5", "3", "3", "1"]


def test_a_bad_file_is_an_error(demo):
    process = demo(INPUTS / "cut-off.zst", "--kafka", "none")
    assert "cut off" in process.communicate()[1]
    assert process.returncode == 1


def test_the_invented_stream_is_varied_and_always_the_same():
    posts = generate()
    assert posts == generate()
    assert len({post.label for post in posts if post.label != post.id}) >= 12
    assert posts[-1].created_utc - posts[0].created_utc > 5 * 86_400
    assert len({post.title for post in posts}) > len(posts) / 2
    assert not any(set(post.title) & set("{|}") for post in posts)
