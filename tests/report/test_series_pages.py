"""Series, retractions and drafts, as far as content/. tests/site has what Hugo makes of them."""

import csv
import json
import re
import shutil
from datetime import UTC, datetime

import pytest
from tests.report.releases import HARDWARE, release_run, store
from tests.report.runs import simulate

from benchreport.analysis import analyse
from benchreport.analysis.series.entry import entry_of
from benchreport.report.charts import drawing
from benchreport.report.publishing import publish, update_series
from benchreport.report.series import page
from benchreport.results.model import VariantRecord

SERIES = "content/series/postgresql-on-cached-sysbench"


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing takes most of the time, and the browser tests look at it."""
    for module in (page, drawing):
        monkeypatch.setattr(module, "render", lambda draw: {})


def composed(*runs):
    files = page.compose([entry_of(run.info, analyse(run)) for run in runs])
    return files["index.md"], {run: each["news"] for run, each in json.loads(files["posts.json"]).items()}


def snapshot(site):
    return {path: path.read_bytes() for path in (site / "content").rglob("*") if path.is_file()}


def points(site):
    rows = csv.DictReader((site / SERIES / "series.csv").read_text().splitlines())
    return [(row["segment"], row["variant"]) for row in rows if row["group"] == "write"]


def test_a_series_and_its_posts_say_what_changed_and_what_lasted(undrawn):
    text, news = composed(*(release_run(n, n + 1) for n in range(12, 18)))
    # Six links carry six runs' noise.
    assert re.search(
        "- PostgreSQL 18.0 gets 1[456]% less throughput than 12.0 on writes and 10% more throughput on range",
        text,
    )
    assert "18.0 gets 10% more throughput than 17.0 on range queries. The next run will show" in text
    assert (
        text.count("A lasting change began with PostgreSQL 14.0: 15% less throughput than 13.0 on writes.")
        == 2
    )
    assert "began with PostgreSQL 15" not in text
    assert news["pg-12-13"] == []
    assert news["pg-14-15"] == [
        "PostgreSQL 15.0 joins the series, linked through 14.0.",
        "PostgreSQL 15.0 gets 20% less throughput than 12.0 on point queries "
        "and 15% less throughput on writes. "
        "On average, PostgreSQL 15.0 and 12.0 are within 2% on range queries.",
        "The loss on writes that began with PostgreSQL 14.0 has lasted.",
    ]


def test_a_later_run_changes_no_earlier_news(undrawn):
    runs = [release_run(n, n + 1) for n in range(12, 18)]
    whole = composed(*runs)[1]
    assert composed(*runs[:3])[1].items() <= whole.items()


def test_a_fixed_base_gives_the_step_from_the_previous_release(undrawn):
    _, news = composed(release_run(12, 13), release_run(12, 14))
    assert news["pg-12-14"][0].startswith("PostgreSQL 14.0 gets 15% less throughput than 13.0 on writes.")


def test_repeats_go_by_their_dates_and_single_runs_get_no_verdict(undrawn):
    _, news = composed(
        release_run(13, 14, name="a", rounds=1), release_run(13, 14, name="b", day=40, rounds=1)
    )
    assert news["b"][0].startswith(
        "With a single run behind it, PostgreSQL 14.0 (10 Feb 2025) ÷ 14.0 is 1.00×"
    )


def test_rivals_are_drawn_and_told_one_by_one():
    text, news = composed(
        *(
            simulate(
                ["glibc", "jemalloc", "tcmalloc"],
                {"scan": ""},
                name=str(day),
                date=f"2025-03-0{day}T12:00:00Z",
                hosts={"local": HARDWARE},
                effect=lambda variant, *_, day=day: 0.7 if variant == "tcmalloc" and day > 2 else 1,
                noise=0.002,
            )
            for day in (1, 2, 3, 4)
        )
    )
    assert (
        "A lasting change began with tcmalloc (3 Mar 2025): 30% less throughput than tcmalloc (2 Mar" in text
    )
    assert news["3"][0].startswith("On average, jemalloc (3 Mar 2025) and jemalloc (2 Mar 2025) are within")


def test_a_series_tells_a_loss_that_is_ruled_out_as_an_answer(undrawn):
    def effect(variant, *_):
        return 1.018 if variant == "jemalloc" else 1

    run = simulate(
        ["glibc", "jemalloc"], {"scan": ""}, name="1", hosts={"local": HARDWARE}, effect=effect, noise=0.004
    )
    text, _ = composed(run)
    assert "jemalloc (1 Mar 2025) loses at most 2% against glibc" in text
    assert not re.search(r"\d \? \*", text)


def test_a_long_series_shows_its_latest_steps_and_lists_every_change(undrawn):
    text, news = composed(*(release_run(n, n + 1, tests={"insert": "write"}) for n in range(12, 52)))
    assert (len(news), text.count("\n| [")) == (40, 30)
    assert "A lasting change began with PostgreSQL 14.0" in text


def test_a_series_comes_with_its_second_run_and_goes_with_it(tmp_path, undrawn):
    publish(tmp_path, store(tmp_path, release_run(12, 13)))
    assert not (tmp_path / SERIES).exists()
    first = snapshot(tmp_path)
    second = store(tmp_path, release_run(13, 14))
    publish(tmp_path, second)
    assert points(tmp_path) == [("1", "12"), ("1", "13"), ("1", "14")]
    assert first.items() <= snapshot(tmp_path).items()
    assert update_series(tmp_path) == []

    (tmp_path / SERIES / "notes.md").write_text("Mine.")
    (second / "run.json").write_text("{")
    update_series(tmp_path)
    assert [path.name for path in (tmp_path / SERIES).iterdir()] == ["notes.md"]


def test_a_series_follows_the_data_and_not_a_stale_post(tmp_path, undrawn):
    publish(tmp_path, store(tmp_path, release_run(12, 13)))
    store(tmp_path, release_run(12, 13, rows=5))
    publish(tmp_path, store(tmp_path, release_run(13, 14)))
    assert points(tmp_path) == [("1", "12"), ("1", "13"), ("2", "13"), ("2", "14")]


def test_retracting_and_publishing_from_the_command_line(tmp_path, benchreport):
    one_test = {"tests": {"insert": "write"}}
    for run in (release_run(12, 13, **one_test), release_run(13, 14, **one_test)):
        store(tmp_path, run)
    stored = store(tmp_path, release_run(14, 15, draft=True, **one_test)) / "run.json"
    stored.write_text(stored.read_text().replace("{", '{"later": 1,', 1))
    assert benchreport("post").returncode == 0
    assert points(tmp_path) == [("1", "12"), ("1", "13"), ("1", "14")]

    retracted = benchreport("retract", "pg-13-14", "--reason", "The fan\nhad stopped.")
    assert (retracted.returncode, retracted.stdout) == (0, "content/posts/pg-13-14/index.md\n")
    listed = benchreport("list").stdout.splitlines()
    assert ["retracted" in listed[2], "draft" in listed[3], "," in listed[1]] == [True, True, False]
    assert "pg-13-14 was retracted: The fan" in benchreport("export", "pg-13-14").stderr
    for wrong in (["retract", "pg-12-13", "--reason", " "], ["retract", "pg"], ["publish", "pg-13-14"]):
        assert benchreport(*wrong).returncode == 2

    assert benchreport("publish", "pg-14-15").returncode == 0
    assert json.loads(stored.read_text())["later"] == 1
    # The retracted run was the link.
    assert points(tmp_path) == [("1", "12"), ("1", "13"), ("2", "14"), ("2", "15")]

    written = snapshot(tmp_path)
    shutil.rmtree(tmp_path / "content")
    assert benchreport("post").returncode == 0
    assert snapshot(tmp_path) == written

    assert benchreport("publish", "pg-13-14", "--reinstate").returncode == 0
    assert {segment for segment, _ in points(tmp_path)} == {"1"}


def test_a_release_that_was_measured_late_takes_its_place_and_its_blame(undrawn):
    versions = {"8.0.28": "8.0.28", "8.0.30": "8.0.30", "8.0": "8.0.33", "8.4": "8.4.2"}

    def entry(day, *names):
        variants = [VariantRecord(name=n, host="local", facts={"version": versions[n]}) for n in names]
        run = simulate(
            variants,
            effect=lambda variant, test, threads: 1 if variant == "8.0.28" else 0.8,
            name=f"day-{day}",
            date=datetime(2025, 1, day, tzinfo=UTC),
            hosts={"local": HARDWARE},
        )
        return entry_of(run.info, analyse(run))

    files = page.compose([entry(1, "8.0.28", "8.0", "8.4"), entry(2, "8.0.28", "8.0.30")])
    rows = re.findall(r"^\| \[(8.*?)\]\(/posts", files["index.md"].replace("\\", ""), re.MULTILINE)
    assert rows == ["8.0.28", "8.0.30", "8.0.33", "8.4.2"]
    assert set(re.findall(r"began with ([\d.]+)", files["index.md"])) == {"8.0.30"}
    assert "8.0.30" in json.loads(files["posts.json"])["day-2"]["news"][0]
