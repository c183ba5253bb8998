import gzip
import subprocess
import tomllib
from html.parser import HTMLParser
from urllib.parse import unquote, urljoin, urlsplit

import pytest
from tests.site.built import ROOT, hugo, new_site

from benchreport.results.store import run_folders


class Links(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.ids, self.links = [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        for name, value in attributes:
            if name == "id":
                self.ids.append(value)
            elif name in ("href", "src", "data-spec", "data-vega"):
                self.links.append(value)


@pytest.mark.real
def test_a_site_with_no_posts_builds(tmp_path):
    hugo(new_site(tmp_path))
    assert "no posts yet" in (tmp_path / "public/index.html").read_text()


@pytest.mark.real(shares="site")
def test_every_link_and_anchor_works_under_a_sub_path(site):
    assert_links_work(site / "public")


@pytest.mark.real
def test_the_committed_blog_builds_with_hugo_alone(tmp_path):
    hugo(ROOT, "--destination", tmp_path, "--noBuildLock")
    assert_links_work(tmp_path)
    posts = {path.parent.name: path for path in tmp_path.glob("posts/*/index.html")}
    assert set(posts) == {folder.name for folder in run_folders(ROOT)}
    assert all(len(gzip.compress(path.read_bytes())) < 90_000 for path in posts.values())


def assert_links_work(public):
    pages = {path: Links(path) for path in public.rglob("*.html")}
    assert len(pages) > 7
    for path, page in pages.items():
        assert len(page.ids) == len(set(page.ids)), path
        for link in page.links:
            url = urlsplit(urljoin(f"/{path.relative_to(public)}", link))
            target = public / unquote(url.path).lstrip("/")
            target = target / "index.html" if target.is_dir() else target
            assert not url.netloc, link
            assert target.is_file(), f"{path}: {link}"
            assert not url.fragment or url.fragment in pages[target].ids, f"{path}: {link}"


@pytest.mark.real(shares="site")
def test_a_post_dated_in_the_future_is_listed(site):
    assert "/reports/posts/failed/" in Links(site / "public/reports/index.html").links


@pytest.mark.real(shares="site")
def test_a_post_is_light(site):
    assert len(gzip.compress((site / "public/reports/posts/study/index.html").read_bytes())) < 90_000


@pytest.mark.real
def test_a_removed_post_leaves_the_site_and_vega_is_optional(tmp_path):
    post = new_site(tmp_path) / "content/posts/Mine/index.md"
    post.parent.mkdir(parents=True)
    post.write_text("+++\ntitle = 'Mine'\n+++\nWritten by hand.\n")
    hugo(tmp_path)
    assert "tooltips" not in (tmp_path / "public/posts/Mine/index.html").read_text()
    post.unlink()
    hugo(tmp_path)
    assert not (tmp_path / "public/posts/Mine/index.html").exists()


@pytest.mark.real
def test_netlify_pins_the_hugo_that_is_tested():
    build = tomllib.loads((ROOT / "netlify.toml").read_text())["build"]
    installed = subprocess.run(["hugo", "version"], capture_output=True, text=True, check=True).stdout
    assert f"v{build['environment']['HUGO_VERSION']}" in installed
