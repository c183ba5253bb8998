import pytest

from benchreport.report import page
from benchreport.report.post import compose


@pytest.fixture
def post(monkeypatch):
    """A run's index.md, without the time that drawing its charts takes."""
    monkeypatch.setattr(page, "render", lambda drawing: {})
    return lambda run: compose(run)["index.md"]
