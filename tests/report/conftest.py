import pytest

from benchreport.report.charts import drawing
from benchreport.report.post import compose


@pytest.fixture
def post(monkeypatch):
    """A run's index.md, without the time that drawing its charts takes."""
    monkeypatch.setattr(drawing, "render", lambda draw: {})
    return lambda run: compose(run)["index.md"]
