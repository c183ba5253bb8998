import pytest


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """The command line within this process. Gives its status, and what it printed on each stream."""
    from benchreport.cli import main

    def run(*arguments, cwd=tmp_path):
        monkeypatch.chdir(cwd)
        monkeypatch.setattr("sys.argv", ["benchreport", *map(str, arguments)])
        # These suit a process that is about to end.
        for name in ("gc.disable", "gc.freeze", "gc.set_threshold"):
            monkeypatch.setattr(name, lambda *_: None)
        monkeypatch.setattr("benchreport.cli._forgiving", lambda stream: stream)
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capsys.readouterr()

    return run
