import pytest

from pdhp.pipeline import buffer, log, shelf, streams


@pytest.fixture(autouse=True)
def small_buffer(monkeypatch):
    """So that a few hundred posts make many rounds."""
    monkeypatch.setattr(buffer, "DEPTH", 16)


@pytest.fixture
def early_shelving(monkeypatch):
    monkeypatch.setattr(streams, "MOST_AT_HAND", 2)
    monkeypatch.setattr(shelf, "PAGE", 3)
    monkeypatch.setattr(log, "PAGE", 3)
