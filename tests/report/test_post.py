import csv
import io
import json
import math
import re
import tomllib

import altair as alt
import pytest
from tests.report.reading import folded, row, rows, sections
from tests.report.runs import builds, simulate, study
from tests.site.built import ROOT

from benchreport.analysis import analyse
from benchreport.report.charts import drawing
from benchreport.report.numbers import format_ratio
from benchreport.report.post import compose
from benchreport.report.publishing import bundle_of
from benchreport.report.sentences import SectionLink
from benchreport.report.topics import tldr
from benchreport.results.csv_format import parse_measurements
from benchreport.results.model import Failure, VariantRecord
from benchreport.results.store import read_run, run_folders


def slower(variant, test, threads):
    return 0.8 if (variant, test) == ("18", "insert") else 1


def test_a_table_has_the_bases_value_then_marked_ratios(post):
    results = sections(post(simulate(effect=slower, noise=0.0001)))["results"]
    assert row(results, "Test") == ["16 (queries/s)", "17", "18"]
    base, same, worse = row(results, "insert")
    assert base in ("3,333", "3,334")
    assert re.fullmatch(r"1\.00 \*0\.99\d–1\.00\d\*", same)
    assert re.fullmatch(r"0\.80 ▼ \*0\.79\d–0\.80\d\*", worse)


def test_groups_are_read_in_the_usual_order_whatever_ran_first(post):
    text = post(simulate(tests={"insert": "write", "mine": "custom", "scan": "range", "get": "point"}))
    titles = re.findall(r"^### (.*) \{", sections(text)["results"], re.M)
    assert titles == ["Point queries", "Range queries", "Writes", "custom"]


def test_names_with_no_latin_letter_still_get_anchors(post):
    text = post(simulate(tests={"a": "読み", "b": "書き"}))
    assert "### 読み {#part}" in text
    assert "### 書き {#part-2}" in text


def test_a_section_with_nothing_to_say_is_absent(post):
    assert list(sections(post(simulate(["16", "17"])))) == [
        "tldr",
        "results",
        "summary",
        "setup",
        "reproduce",
    ]
    assert list(sections(post(simulate()))) == [
        "tldr",
        "results",
        "releases",
        "summary",
        "setup",
        "reproduce",
    ]


def test_only_the_answer_the_results_and_why_are_open(post):
    text = post(read_run(ROOT / "data/2026-12-31-mysql-5-7-to-9-cached-sysbench-with-one-client"))
    assert [name for name in sections(text) if name not in folded(text)] == ["tldr", "results", "why"]
    assert {"releases", "latency", "setup", "reproduce"} <= set(folded(text))


def test_costs_memory_and_latency_that_stay_alike_get_no_section(post):
    def extra(variant, test, qps):
        return {"cpu_us_per_op": 1e6 / qps, "peak_rss_mib": 400, "latency_p95_ms": 1300 / qps}

    quiet, lossy = (
        set(sections(post(simulate(extra=extra, effect=each)))) for each in (lambda *_: 1, slower)
    )
    assert lossy - quiet == {"efficiency", "latency"}
    assert "memory" not in lossy


def test_the_latency_charts_have_the_largest_losses(monkeypatch):
    charts = []
    monkeypatch.setattr(drawing, "render", lambda draw: charts.append(draw) or {})
    run = read_run(ROOT / "data/2026-12-31-mysql-5-7-to-9-cached-sysbench-with-one-client")
    compose(run)
    (chart,) = (each for each in charts if getattr(each, "across", "") == "percentile")
    losses = sorted((cell for cell in analyse(run).cells if cell.verdict == "worse"), key=lambda c: c.ratio)
    assert set(list(dict.fromkeys(cell.test for cell in losses))[:4]) <= {title for title, _ in chart.panels}


def test_a_tile_says_which_test_it_shows_and_a_leader_looks_like_one(post):
    text = post(read_run(ROOT / "data/2026-12-29-reads-after-writes-innodb-myrocks-and-postgresql"))
    loser, leader = tomllib.loads(text.split("+++\n")[1])["params"]["glance"]["marks"]
    assert (loser["figure"], loser["remark"]) == ("−51%", "on its worst test, points-covered-si_range=100")
    assert (leader["figure"], leader["verdict"], leader["remark"]) == ("+28%", "better", "on average")
    assert leader["beside"] == "Worst test: −10% on update-inlist"


@pytest.mark.parametrize("folder", run_folders(ROOT), ids=lambda folder: folder.name)
def test_the_file_of_ratios_has_each_one_that_a_table_gives_a_verdict(folder):
    bundle = bundle_of(ROOT, folder)
    with (bundle / "ratios.csv").open() as file:
        known = {format_ratio(float(each["ratio"])) for each in csv.DictReader(file) if each["ratio"]}
    cells = (cell for table in json.loads((bundle / "cells.json").read_text()) for cell in table.values())
    # A profile's rows are times, and start with a sign.
    shown = {cell["value"] for cell in cells if cell.get("detail") and cell["value"][0].isdigit()}
    assert shown
    assert shown <= known


def test_a_full_study_has_every_section(post):
    found = sections(post(study()))
    assert set(found) >= {"second-base", "efficiency", "after-writes", "scaling", "over-time"}
    assert row(found["memory"], "8.4")[0].startswith("600")
    assert row(found["other-metrics"].split("{#resources}")[1], "8.4") == [
        "220 *1.00×*",
        "250 *1.00×*",
        "25,000 *0.50×*",
    ]
    assert "was **cached** in all variants" in found["setup"]
    assert "L0: 0 files" in found["other-metrics"]
    assert row(found["after-writes"], "8.4")[3] == "0.85"
    result, cpu, *_ = row(found["efficiency"].split("**point-query, 1 thread**")[1], "8.0 ÷ 5.7")
    assert (result[:6], cpu[:6], cpu[-3:]) == ("0.80 ▼", "1.25 *", "µs*")
    assert "†" in row(found["scaling"], "5.7")[2]
    assert row(found["setup"], "binlog") == ["off", "on", "on"]
    assert "[!NOTE]- 99 other settings with different values" in found["setup"]
    assert found["setup"].count("deadlocked") == 1


@pytest.mark.parametrize(
    "run", [study(), builds(tests=18), builds(tests=1, threads=(1,)), simulate(effect=slower)]
)
def test_each_number_of_the_tldr_links_to_a_cell_that_holds_it(monkeypatch, run):
    monkeypatch.setattr(drawing, "render", lambda draw: {})
    files = compose(run)
    text, cells = files["index.md"], {}
    for number, table in enumerate(json.loads(files["cells.json"])):
        (block,) = (block for block in re.split(r"\n>? ?\n", text) if f'cells="{number}"' in block)
        body = rows(block)[1:]
        for place, data in table.items():
            if "id" in data:
                y, x = map(int, place.split("."))
                cells[data["id"]] = body[y][x]
    spans = [span for sentence in tldr(analyse(run)) for span in sentence.spans if span.link]
    anchors = re.findall(r"\]\(#([\w-]+)\)", sections(text)["tldr"].split("{{< notes >}}")[0])
    assert spans
    for span, anchor in zip(spans, anchors, strict=True):
        if isinstance(span.link, SectionLink):
            assert re.search(f"{{#{anchor}[ }}]", text)
            continue
        cell = cells[anchor]
        if found := re.fullmatch(r"([\d.]+)%( less| more)?", span.text):
            change = float(found[1]) / 100
            ratios = {" less": [1 - change], " more": [1 + change], None: [1 - change, 1 + change]}
            assert cell.split()[0] in [f"{ratio:.2f}" for ratio in ratios[found[2]]], span
        elif found := re.fullmatch(r"\(([\d.]+)–([\d.]+)%\)", span.text):
            ends = re.search(r"\*([\d.]+)–([\d.]+)\*", cell).groups()
            shown = sorted(abs(float(end) - 1) * 100 for end in ends)
            assert shown == pytest.approx([float(end) for end in found.groups()], abs=1.001), span
        elif found := re.search(
            r"(?:^|^all |^any of |^the other )([\d,]+)(?: of | tests| results| losses|$)", span.text
        ):
            assert cell == found[1], span
        elif found := re.fullmatch(r"up to ([\d.]+)%", span.text):
            assert f"*{1 - math.ceil(float(found[1])) / 100:.2f}–" in cell, span
        elif span.text == "no loss over 2%":
            assert cell.isdigit() or float(re.search(r"\*([\d.]+)–", cell)[1]) >= 0.98, span
        elif span.text in ("within 2%", "less than 2%"):
            assert cell.isdigit() or float(cell.split()[0]) == pytest.approx(1, abs=0.02), span
        else:
            assert not re.search(r"\b\d", span.text), f"{span.text} is not checked against {cell}"


def test_a_failed_variant_is_named_with_its_cause_and_log(monkeypatch):
    monkeypatch.setattr(drawing, "render", lambda draw: {})
    log = "".join(f"line {number}\n" for number in range(100)) + "\x1b[31mFATAL"
    failures = [Failure(variant="18", round=n, cause="The server died.", log=log) for n in (1, 2, 3)]
    files = compose(
        simulate(effect=lambda v, *_: None if v == "18" else 1, failures=failures, status="partial")
    )
    found = sections(files["index.md"])
    assert row(found["results"], "insert")[2] == "n/a"
    assert row(found["missing"], "18") == ["No result", "all"]
    assert found["missing"].count("The server died.") == 1
    assert "18 failed in rounds 1, 2 and 3" in found["missing"]
    assert files["logs/log-18.txt"].endswith("line 99\n\\x1b[31mFATAL\n")
    assert "line 0\n" not in files["logs/log-18.txt"]


def test_without_its_base_a_run_shows_its_values(post):
    found = sections(post(simulate(effect=lambda variant, *_: None if variant == "16" else 1, noise=0)))
    assert row(found["results"], "point-query") == ["n/a", "20,000", "20,000"]
    assert row(found["missing"], "16 (base)") == ["No result", "all"]
    assert "summary" not in found


def test_one_variant_gets_values_and_no_ratio(post):
    found = sections(post(simulate(variants=["only"], noise=0)))
    assert "nothing to compare with" in found["results"]
    assert row(found["results"], "point-query") == ["20,000"]


@pytest.mark.parametrize("planned", [{}, {"tests": {}}])
def test_a_run_with_no_results_says_so_first(post, planned):
    text = post(simulate(effect=lambda *_: None, status="partial", **planned))
    assert text.split("+++\n")[2].startswith("\n> [!WARNING] This run has no results")
    assert "results" not in sections(text)
    assert "missing" in sections(text)


def test_an_interrupted_run_says_so_and_counts_its_rounds(post):
    run = simulate(rounds=2, status="interrupted")
    run.info.rounds = 5
    text = post(run)
    assert "This run did not finish" in text
    assert row(sections(text)["missing"], "17") == ["3 of 5 rounds", "all"]


def test_a_zero_stays_visible(post):
    found = sections(post(simulate(effect=lambda v, test, _: 0 if (v, test) == ("16", "insert") else 1)))
    assert row(found["results"], "insert") == ["0", "n/a", "n/a"]
    assert row(found["missing"], "16 (base)") == [
        "A result of 0 in 3 of 3 rounds, which has no ratio",
        "insert",
    ]


def test_a_duet_never_shows_its_rates(post):
    text = post(simulate(schedule="duet", threads=(1, 2), effect=slower, noise=0))
    assert "0.80" in text
    assert not re.search(r"20,000|3,333|queries/s", text)


def test_each_slice_has_its_own_base(post):
    variants = [
        VariantRecord(name=f"{version} {lto}", factors={"version": version, "lto": lto})
        for version in ("17", "18")
        for lto in ("off", "on")
    ]
    scale = {"17 off": 1, "17 on": 1.1, "18 off": 2, "18 on": 2.6}
    text = post(simulate(variants, effect=lambda v, *_: scale[v], within=["version"], noise=0.0001))
    first, second = sections(text)["results"].split("### version = 18: against 18 off")
    assert row(first, "insert")[1].startswith("1.10 ▲")
    assert row(second, "insert")[1].startswith("1.30 ▲")


def test_factors_show_their_pairs(post):
    _, _, median, low, high, _, pairs = row(
        sections(post(builds(tests=3, threads=(1,))))["factors"], "pgo: on ÷ off"
    )
    assert 1.1 < float(low) <= float(median) <= float(high) < 1.5
    assert pairs == "8"


def test_an_import_shows_its_credit_and_that_it_is_unverified(post):
    text = post(simulate(rounds=1, origin="imported", credit="A lab", schedule="unpaired"))
    assert "Credit: A lab" in tomllib.loads(text.split("+++\n")[1])["params"]["byline"]
    assert "dated 2025-03-01. **The setup is unverified" in text
    assert not re.search("[▲▼]", text)


def test_downloads_hold_the_data_and_no_formula(monkeypatch):
    monkeypatch.setattr(drawing, "render", lambda draw: {})
    variants = [VariantRecord(name=name, settings={"@a": name}) for name in ("-O2", "=1+1")]
    run = simulate(variants, {"+test": "@group"}, experiment={"title": "x", "variant": [{"name": "-O2"}]})
    files = compose(run)
    assert parse_measurements(files["measurements.csv"], "download") == run.measurements
    assert tomllib.loads(files["experiment.toml"]) == run.info.experiment
    for name in ("measurements.csv", "ratios.csv", "settings.csv"):
        cells = [cell for line in csv.reader(io.StringIO(files[name])) for cell in line]
        assert "'=1+1" in cells
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


@pytest.mark.parametrize("variants", ["abc", "abcdefg"])
def test_specs_are_valid_vega_lite_and_svgs_can_share_a_page(variants):
    files = compose(simulate(variants, {"a": "", "b": ""}, threads=(1, 2), rounds=2, noise=0.3))
    specs = [json.loads(text) for name, text in files.items() if name.endswith(".vl.json")]
    assert len(specs) == (4 if len(variants) < 7 else 6)
    for spec in specs:
        (alt.FacetChart if "facet" in spec else alt.LayerChart).validate(spec)
    for svg in (text for name, text in files.items() if name.endswith(".svg")):
        assert not re.search(r" (id|style)=|NaN", svg)


def test_slices_with_few_tests_get_one_table_each(post):
    variants = [
        VariantRecord(name=f"{kernel} {mount}", factors={"kernel": kernel, "mount": mount})
        for mount in ("barrier", "nobarrier")
        for kernel in ("old", "new")
    ]
    results = sections(post(simulate(variants, within=["mount"])))["results"]
    assert [cells[1] for cells in rows(results) if cells[0] == "Test"][:2] == [
        "old barrier (queries/s)",
        "old nobarrier (queries/s)",
    ]


def test_with_many_variants_a_chart_of_the_means_comes_first(post):
    found = sections(post(simulate("abcdefg")))
    assert re.search(r"\(charts/(.*?)\)", found["results"])[1] == "summary-chart.svg"


@pytest.mark.parametrize("folder", run_folders(ROOT), ids=lambda folder: folder.name)
def test_this_sites_posts_are_what_their_data_gives(post, folder):
    """The oldest runs are in format 1, so this also holds the migration to real data."""
    committed = (bundle_of(ROOT, folder) / "index.md").read_text()
    assert post(read_run(folder)) == committed, "Run `benchreport post`, and read what changed."
