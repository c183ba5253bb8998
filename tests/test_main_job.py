"""The main job in brief. It is the one real run in `make check`."""

import pytest
from tests.running import POSTGRES, leftovers, oltp, only_run, values
from tests.site.built import hugo, new_site


@pytest.mark.real
@pytest.mark.smoke
def test_two_postgres_servers_are_measured_and_their_post_is_built(tmp_path, scratch, benchreport):
    (new_site(tmp_path) / "benchreport.toml").write_text(oltp({"a": POSTGRES, "b": POSTGRES}))
    done = benchreport("run")
    assert done.returncode == 0, done.stderr
    run = only_run(tmp_path)
    assert {key[0] for key, qps in values(run).items() if qps > 0} == {"a", "b"}
    assert leftovers(tmp_path, scratch) == []

    hugo(tmp_path)
    page = (tmp_path / "public/posts" / run.info.name / "index.html").read_text()
    assert "tl;dr" in page
    assert "<svg" in page
