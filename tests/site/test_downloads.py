"""What Hugo takes from data/ for a post's readers."""

import shutil
import subprocess

import pytest
from tests.report.profiles import SERVER, profiled
from tests.site.built import ROOT, hugo, new_site

from benchreport.report.publishing import write_post
from benchreport.results.model import Amendments
from benchreport.results.writer import store_run

RETIRED = ("backend", "main", "serve", "step_3", "old;code<int>\n&")


@pytest.fixture
def posted(tmp_path):
    def post(**info):
        run = profiled(SERVER | {RETIRED: 20}, SERVER, rounds=6)
        for name, value in info.items():
            setattr(run.info, name, value)
        folder = store_run(tmp_path, run)
        return folder, write_post(tmp_path, folder).parent, tmp_path / "public/posts" / folder.name

    new_site(tmp_path)
    return post


@pytest.mark.real
def test_measurements_and_stacks_are_kept_once_and_still_served(tmp_path, posted):
    folder, bundle, public = posted()
    hugo(tmp_path)
    assert not [*bundle.rglob("*.folded"), *bundle.glob("measurements.csv")]
    assert (public / "measurements.csv").read_bytes() == (folder / "measurements.csv").read_bytes()
    before, after = (
        next(public.glob(f"profiles/*.{side}.folded")).read_text() for side in ("before", "after")
    )
    assert "\nbackend;main;serve;step_3;old:code<int> & " in before
    assert "old:code" not in after
    assert sum(int(line.rpartition(" ")[2]) for line in before.splitlines()) == pytest.approx(
        1000 * (sum(SERVER.values()) + 20), rel=0.01
    )


@pytest.mark.real
def test_an_amended_run_is_offered_as_it_is_told(tmp_path, posted):
    folder, _, public = posted(amendments=Amendments(names={"17": "newer"}))
    hugo(tmp_path)
    assert "\nnewer," in (public / "measurements.csv").read_text()
    assert "newer" not in (folder / "measurements.csv").read_text()
    assert len([*public.glob("profiles/*.folded")]) == 2


@pytest.mark.real
def test_a_site_without_its_data_builds_and_says_what_it_lacks(tmp_path, posted):
    shutil.rmtree(folder := posted()[0])
    built = subprocess.run(["hugo", "build"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert f"data/{folder.name}/measurements.csv is missing" in built.stdout + built.stderr


def test_an_older_theme_is_told_of(tmp_path, benchreport):
    assert "--upgrade" not in benchreport("post", cwd=new_site(tmp_path)).stderr
    (tmp_path / "layouts/_partials/downloads.html").unlink()
    assert "benchreport init --upgrade" in benchreport("post").stderr


def test_the_blog_repeats_no_file_of_its_data():
    repeated = ("*/measurements.csv", "*/search.csv", "*/profiles/*.folded")
    assert [path for pattern in repeated for path in (ROOT / "content/posts").glob(pattern)] == []
