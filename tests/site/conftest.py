import shutil
from datetime import UTC, datetime

import pytest
from playwright.sync_api import sync_playwright
from tests.report.profiles import SERVER, profiled
from tests.report.releases import release_run, store
from tests.report.runs import builds, simulate, study
from tests.site.awkward import awkward
from tests.site.built import hugo, new_site, serve

from benchreport.report.publishing import update_series, write_post
from benchreport.results.model import Failure, Retraction
from benchreport.results.writer import RunWriter

HOSTILE = "</text><script>alert(1)</script> {{< notes >}} *[a](b)* `HAHAHUGO`"
FAILED_TITLE = "A server that never started"
NOTES = "The **author** wrote this about --threads.\n\n## Setup\n\nA [link](#results).\n"


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One of each kind of post, built for a sub-path."""
    folder = new_site(tmp_path_factory.mktemp("site"))
    runs = {
        "study": study(),
        "builds": builds(tests=12, threads=(1,)),
        "awkward": awkward(),
        "profiled": profiled(
            SERVER | {("backend", "main", "serve", "step_3", "retired"): 2},
            SERVER | {("backend", "main", "serve", HOSTILE): 20},
            rounds=6,
        ),
        "failed": simulate(
            effect=lambda *_: None,
            title=FAILED_TITLE,
            status="partial",
            date=datetime(2999, 1, 1, tzinfo=UTC),
            failures=[Failure(variant="16", cause="The server did not start.", log="FATAL: no room")],
        ),
    }
    for name, run in runs.items():
        (folder / "data" / name).mkdir(parents=True)
        writer = RunWriter(folder / "data" / name)
        writer.replace(run)
        for profile in run.profiles:
            writer.add_profile(run.info, profile)
        writer.add_raw("server.log", "Hugo must not read this.")
        write_post(folder, writer.folder)
    withdrawn = Retraction(
        date=datetime(2025, 6, 1, tzinfo=UTC), reason="The <fan> had stopped.", replaced_by="pg-14-15"
    )
    for run in (
        release_run(13, 14),
        release_run(14, 15),
        release_run(15, 19, retraction=withdrawn),
        release_run(15, 20, draft=True),
    ):
        write_post(folder, store(folder, run))
    update_series(folder)
    (folder / "content/posts/study/notes.md").write_text(NOTES)
    hugo(folder, "--baseURL", "https://example.org/reports/", "--destination", "public/reports")
    return folder


@pytest.fixture(scope="session")
def address(site):
    with serve(site / "public") as origin:
        yield f"{origin}/reports/"


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        # With none on PATH, Playwright uses its own, or fails with the command that installs it.
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, address):
    """Opens a page of the site. Any console error, failed request or third-party request fails the test."""
    contexts, problems = [], []

    def open_page(path, width=1280, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(20_000)
        page.on("console", lambda line: line.type in ("error", "warning") and problems.append(line.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: problems.append("a dialog") or dialog.dismiss())
        page.on("request", lambda request: request.url.startswith(address) or problems.append(request.url))
        page.on("response", lambda reply: reply.status < 400 or problems.append(reply.url))
        page.goto(address + path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []
