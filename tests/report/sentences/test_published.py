"""What the tl;dr says of the blog's real runs, where only those have the data."""

from pathlib import Path

import pytest

from benchreport.analysis import analyse
from benchreport.report import topics
from benchreport.report.amended import as_told
from benchreport.report.chooser import in_full
from benchreport.report.topics import culprits, tldr
from benchreport.report.topics.why import findings
from benchreport.results.model import ONE_CORE, Amendments
from benchreport.results.store import read_run
from benchreport.results.writer import store_run


def published(name):
    return read_run(max((Path(__file__).parents[3] / "data").glob(f"*{name}*")))


def without_one_core(run):
    run.info.notices = [each for each in run.info.notices if each.kind != ONE_CORE.kind]
    return run


def bullets(run):
    return [each.text for each in tldr(analyse(run))]


def test_a_latency_at_a_fixed_rate_is_explained_by_its_waits():
    (why,) = [each for each in bullets(published("what-a-synchronous-commit")) if " waits " in each]
    assert "less for IO: WalSync" in why
    assert "ClientRead" not in why


def test_the_newest_release_leads_with_its_loss_and_a_whole_group_is_named():
    assert bullets(without_one_core(published("12-29-postgresql-16-17-and-18")))[0] == (
        "PostgreSQL 18.6 gets 4% less throughput than 16.14 on random-points_range=100 (2.8–5.9%), "
        "but is faster on both write tests."
    )


def test_a_server_that_ran_short_of_cores_is_named():
    assert (
        "MySQL 5.7.20 and 8.0.33 ran short of cores on update-index and update-nonindex, "
        "so a larger machine may give other ratios."
    ) in [each.text for part in topics.findings(analyse(published("mysql-5-7-to-9"))) for each in part]


def test_a_second_explanation_gives_way_to_a_difference_between_the_variants():
    said = bullets(published("12-31-mysql-5-7-to-9"))
    assert sum("more CPU per query" in each for each in said) == 1
    assert said[-1].startswith("The variants also differ in compiler")


def test_a_search_keeps_its_steps_when_a_variant_is_renamed():
    run = published("mysql-on-cached-sysbench-scan")
    answer = bullets(run)[0]
    run.info.amendments = Amendments(names={"8.0.28": "the old one"})
    assert " in steps: " in answer
    assert bullets(as_told(run))[0] == answer


def test_a_search_keeps_its_steps_and_their_profiles_when_it_is_imported(tmp_path):
    run = published("mysql-on-cached-sysbench-scan")
    assert bullets(read_run(store_run(tmp_path, run))) == bullets(run)


def test_another_engine_is_not_explained_by_the_name_of_a_program():
    analysis = analyse(published("reads-after-writes"))
    said = " ".join(in_full(analysis, each).text for each in findings.find(analysis))
    assert "rocksdb::" in said
    assert "mariadbd" not in said


def test_a_searchs_chart_has_the_steps_that_its_words_have():
    run = published("scan-between")
    rows = {row.label: row for row in culprits.history_rows(run)}
    assert list(rows) == [f"8.0.{n}" for n in range(28, 34)]
    found = culprits.find_culprits(run)
    for step, cell in found:
        drawn = rows[step.after].ratio.ratio / rows[step.before].ratio.ratio
        assert drawn == pytest.approx(cell.ratio, abs=0.0005)
    assert {label for label, row in rows.items() if row.remark} == {step.after for step, _ in found} != set()


def test_a_search_that_ran_out_of_time_leads_with_its_range():
    run = published("scan-between")
    left = {"steps": [], "finished": False, "outcome": "unsettled", "suspects": ["8.0.29", "8.0.30"]}
    run.search.info.bisection = run.search.info.bisection.model_copy(update=left)
    run.info.status, run.search.info.stopped = "interrupted", "budget"
    analysis = analyse(run)
    assert in_full(analysis, next(culprits.find(analysis))).text == (
        "The change in scan seems to come with one of 2 releases, from 8.0.29 to 8.0.30, "
        "but the search ran out of time. Repeat its command to go on."
    )
