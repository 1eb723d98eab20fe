import pytest

from projects.logs import pieces


@pytest.fixture
def small_chunks(monkeypatch):
    """So that a few hundred rows meet every border that a long drive does."""
    monkeypatch.setattr(pieces, "MAX_ROWS_A_CHUNK", 32)
