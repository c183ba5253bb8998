"""`post --standalone`: a post as one file."""

import gzip
import os
import re

import pytest
from PIL import Image
from playwright.sync_api import expect
from tests.report.profiles import SERVER, profile
from tests.report.releases import release_run, store
from tests.report.runs import simulate
from tests.site.built import OPEN_FOLDS, new_site
from tests.site.conftest import HOSTILE

from benchreport.results.writer import RunWriter

pytestmark = pytest.mark.real(shares="site")

NOTES = """![A sketch](<my sketch.png>) ![Far away](https://example.org/far.png)

See [another](/posts/other/#results), [this one](/posts/draft/#tldr) and [the tags](../../tags/).
"""
ONE_TEST = {"tests": {"insert": "write"}}


def files_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_draft_is_one_file_that_asks_for_nothing_and_leaves_the_site_alone(tmp_path, benchreport, browser):
    site, file = new_site(tmp_path / "site"), tmp_path / "post.html"
    config = (site / "hugo.toml").read_text().replace("Benchmark reports", "Our <lab>")
    (site / "hugo.toml").write_text(config.replace('baseURL = "/"', 'baseURL = "https://example.org/lab/"'))
    (site / "site/assets/css/custom.css").write_text("h1 { color: rgb(1, 2, 3) } /* </style> */")
    (site / "public").mkdir()
    (site / "public/index.html").write_text("As it was built.")
    (bundle := site / "content/posts/draft").mkdir(parents=True)
    (bundle / "notes.md").write_text(NOTES)
    Image.new("RGB", (7, 7)).save(bundle / "my sketch.png")
    slower = SERVER | {("backend", "main", "serve", HOSTILE): 20}
    # The third graph is one that the site would load late.
    tests = ("insert", "delete", "update")
    run = simulate(
        tests=dict.fromkeys(tests, "write"),
        effect=lambda variant, *_: 0.7 if variant == "17" else 1,
        draft=True,
    )
    folder = store(site, run, "draft")
    for test in run.info.tests:
        cell = ("17", "16", test.name, test.threads)
        RunWriter(folder).add_profile(run.info, profile(SERVER, slower, rounds=6, cell=cell))
    before = files_of(site)

    done = benchreport("post", "draft", "--standalone", file, cwd=site)
    assert (done.returncode, done.stdout) == (0, f"{file}\n"), done.stderr
    assert "lacks the image https://example.org/far.png" in done.stderr
    assert files_of(site) == before
    assert file.stat().st_size < 400_000

    with browser.new_page() as page:
        heard = []
        page.on("request", lambda request: heard.append(request.url))
        page.on("console", lambda line: heard.append(line.text))
        page.on("pageerror", lambda error: heard.append(str(error)))
        page.goto(file.as_uri())
        page.evaluate(OPEN_FOLDS)
        expect(page.locator(".brand")).to_have_text("Our <lab>")
        expect(page.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
        expect(page.locator(".plot.wide svg").first).to_be_visible()
        expect(page.get_by_alt_text("A sketch")).to_have_js_property("naturalWidth", 7)
        assert page.locator(".notes a").evaluate_all("all => all.map(a => a.getAttribute('href'))") == [
            "https://example.org/far.png",
            "https://example.org/lab/posts/other/#results",
            "#tldr",
            "https://example.org/lab/tags/",
        ]
        expect(page.get_by_role("tree")).to_have_count(3)
        page.get_by_label("Find a function").last.fill("alert(1)")
        page.keyboard.press("Enter")
        expect(page.locator(".status").last).to_contain_text(HOSTILE)

        def saved(name):
            with page.expect_download() as download:
                page.locator(f"a[download$='{name}']").first.click()
            return download.value.path().read_bytes()

        assert saved("measurements.csv") == (folder / "measurements.csv").read_bytes()
        assert b"backend;main;serve;step_1 " in gzip.decompress(saved(".before.folded.gz"))
        assert heard == [file.as_uri()]


def test_it_needs_no_site_and_then_links_to_none(tmp_path, benchreport):
    store(tmp_path, release_run(13, 14, **ONE_TEST))
    assert benchreport("post", "pg-13-14", "--standalone", "post.html").returncode == 0
    assert sorted(os.listdir(tmp_path)) == ["data", "post.html"]
    addresses = re.findall(r'(?:href|src)="([^"]*)', (tmp_path / "post.html").read_text())
    assert {address[:1] if address[0] == "#" else address[:5] for address in addresses} == {"#", "data:"}


def test_bad_input_is_named(tmp_path, benchreport):
    for run in (release_run(13, 14, **ONE_TEST), release_run(14, 15, **ONE_TEST)):
        store(tmp_path, run)
    (notes := tmp_path / "content/posts/pg-14-15/notes.md").parent.mkdir(parents=True)
    notes.write_text("{{< nope >}}")
    for runs, file, said in [
        ([], "a.html", "takes one run, and was given none"),
        (["pg-13-14", "pg-14-15"], "a.html", "was given 2"),
        (["pg-13-14"], "nowhere/a.html", "nowhere/a.html can't be written"),
        (["pg-14-15"], "a.html", f"{notes}:1"),
    ]:
        done = benchreport("post", *runs, "--standalone", file)
        assert (done.returncode, done.stdout, said in done.stderr) == (2, "", True), done.stderr
    assert not (tmp_path / "a.html").exists()
