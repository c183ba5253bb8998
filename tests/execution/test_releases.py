import os

import pytest

from benchreport.execution.machines import software

PACKAGES = ["postgresql=17"]


@pytest.fixture
def first_fetched(tmp_path, monkeypatch):
    """A cache that got its PostgreSQL 17 when 17.0 was the newest."""
    index = software.cache_folder() / "index"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    prefix = software._prefix(PACKAGES, None)
    (prefix / "conda-meta").mkdir(parents=True)
    (software.cache_folder() / "index").symlink_to(index)
    (prefix / "conda-meta/postgresql-17.0-h0_0.json").touch()
    (prefix / software.COMPLETE).touch()
    return prefix / software.COMPLETE


@pytest.mark.real
def test_a_new_minor_release_is_seen_and_a_begun_run_keeps_its_own(first_fetched):
    assert software.narrowed(PACKAGES, None, None, pytest.fail) == PACKAGES
    os.utime(first_fetched, (0, 0))
    (newest,) = software.narrowed(PACKAGES, None, None, pytest.fail)
    assert int(newest.removeprefix("postgresql=17.")) > 2
    assert software.narrowed(PACKAGES, None, "17.0", pytest.fail) == PACKAGES
    assert software.narrowed(PACKAGES, None, "17.2", pytest.fail) == ["postgresql=17.2"]


def test_without_a_network_the_cached_release_is_used_with_a_warning(first_fetched, monkeypatch):
    monkeypatch.setattr(software, "_ASKING_SECONDS", 0)
    os.utime(first_fetched, (0, 0))
    said = []
    assert software.narrowed(PACKAGES, None, None, said.append) == PACKAGES
    assert "The cached one is used" in said[0]
