import pytest

from worker.pipeline import buffer


@pytest.fixture(autouse=True)
def small_buffer(monkeypatch):
    """So that a few hundred posts make many rounds."""
    monkeypatch.setattr(buffer, "DEPTH", 16)
