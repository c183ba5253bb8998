import pytest

from benchreport.hints import Hints
from benchreport.sources import load


@pytest.fixture
def read_files(tmp_path, monkeypatch):
    """Writes files, then loads them or the given sources. Gives the run and the warnings as one text."""
    monkeypatch.chdir(tmp_path)

    def read(files, *sources, **hints):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        warnings = []
        return load(sources or list(files), warnings.append, Hints(**hints)), "\n".join(warnings)

    return read
