"""The rules that every tl;dr keeps, checked on the Markdown of real runs and of simulated ones."""

import itertools
import json
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from tests.analysis.simulation import BURSTY, HEAVY, LOUD, QUIET, RESTARTS, as_run, draw
from tests.report.reading import sections

from benchreport.analysis.order import up_to_newest
from benchreport.report import cover, post
from benchreport.report.finding import Place
from benchreport.report.numbers import format_ratio
from benchreport.report.page import Page
from benchreport.report.sentences import CellLink
from benchreport.report.topics import findings, tldr
from benchreport.results.model import VariantRecord
from benchreport.results.store import read_run

# A retracted post claims nothing.
RUNS = sorted(
    path.parent
    for path in (Path(__file__).parents[3] / "data").glob("*/run.json")
    if not json.loads(path.read_text()).get("retraction")
)
LINK = re.compile(r"(?<!\\)\[((?:\\.|[^\]\\])*)\]\(#([^)]*)\)")
NUMBER = r"\d[\d,]*(?:\.\d+)?"
# A change, an amount or a count. Releases, thread counts and test names are none of these.
FIGURE = re.compile(rf"{NUMBER}(?:[%×]| (?:[KMG]iB|[µm]?s|of \d+|losses|tests|results)\b)")


def simulated(seed):
    """From 2 to 8 variants of several kinds, with changes from none to fivefold, noise and gaps."""
    generator = np.random.default_rng(seed)

    def pick(*options):
        return options[generator.integers(len(options))]

    count, kind = pick(2, 2, 3, 3, 4, 6), seed % 6
    variants = [VariantRecord(name=name) for name in ("old", "new", "red", "green", "blue", "grey")[:count]]
    if kind == 1:
        variants = [
            VariantRecord(name=str(n), facts={"engine": "postgres", "version": f"{n}.2"})
            for n in range(12, 12 + count)
        ]
    elif kind == 2:
        variants = [
            VariantRecord(name=name) for name in pick("1 2 4 8 16 32", "5.6 5.7 8.0 8.4 9 9.1").split()
        ]
        variants = variants[:count]
    elif kind == 3:
        factors = ("lto", "pgo", "native")[: pick(1, 2, 2, 3)]
        variants = [
            VariantRecord(name="-".join(levels), factors=dict(zip(factors, levels, strict=True)))
            for levels in itertools.product(("off", "on"), repeat=len(factors))
        ]
    elif kind == 4:
        mallocs = ("glibc", "jemalloc", "tcmalloc", "mimalloc", "hoard", "snmalloc")[:count]
        variants = [VariantRecord(name=name, factors={"malloc": name}, cache_mib=128) for name in mallocs]
    elif kind == 5:
        sizes = ("64kB", "1MB", "4MB", "64MB", "256MB", "1GB")[: max(count, 3)]
        variants = [VariantRecord(name=f"work_mem={size}", factors={"work_mem": size}) for size in sizes]
    names = pick(["scan"], ["get", "put"], ["get", "scan", "put"], ["get.pre", "get", "scan", "sum", "put"])
    threads = pick((1,), (1,), (1,), (1, 8), (1, 8, 64))
    shape = len(variants), len(names) * len(threads), pick(1, 2, 3, 5, 5)
    values = draw(generator, pick(QUIET, QUIET, QUIET, RESTARTS, HEAVY, LOUD, BURSTY), *shape)
    values *= np.tile([1, 6, pick(9, 9, 2)][: len(threads)], len(names))[:, None]
    effects = pick([1], [1, 1, 1, 0.8], [0.9, 0.7], [1.1, 1.5], [1, 0.95, 1.2], [0.2, 0.6, 1, 1.3, 2.5, 5])
    values[1:] *= generator.choice(effects, (shape[0] - 1, pick(1, shape[1]), 1))
    metric, more = pick("qps", "qps", "qps", "seconds", "latency_p99_ms"), {}
    if metric == "qps" and pick(True, False):
        more |= {"cpu_us_per_op": 1e6 / values, "cs_per_op": 1e3 / values**0.5}
    if metric == "qps" and pick(True, False, False):
        more["latency_p99_ms"] = 1e4 / values * generator.choice([1, 1, 1.5, 3], (shape[0], 1, 1))
    if kind == 4 or pick(True, False, False, False):
        sizes = generator.choice([0.02, 0.02, 0.03, 0.09], (shape[0], 1, 1))
        more["peak_rss_mib"] = draw(generator, QUIET, *shape) * sizes
    if metric != "qps":
        values = 1e5 / values
    if pick(True, *[False] * 7):
        values[-1, -1, pick(0, slice(None))] = np.nan
    bases = [each.name for each in variants[: pick(1, 1, 2) if shape[0] > 2 else 1]]
    return as_run(
        values, variants=variants, names=names, threads=threads, metric=metric, more=more, bases=bases
    )


def plain(markdown):
    return re.sub(r"\\(.)", r"\1", LINK.sub(r"\1", markdown))


def sentences(bullet):
    return re.split(r"(?<=[.!?])(?<!vs\.) ", plain(bullet))


def too_long(bullets):
    words = [len(plain(bullet).split()) for bullet in bullets]
    if not 1 <= len(bullets) <= 7 or sum(words) > 150:
        yield f"{len(bullets)} bullets of {sum(words)} words"
    if (first := words[0]) > 25:
        yield f"a first bullet of {first} words: {plain(bullets[0])}"
    yield from (f"over two sentences: {plain(each)}" for each in bullets if len(sentences(each)) > 2)


def badly_worded(bullets):
    for said in (each for bullet in bullets for each in sentences(bullet)):
        if re.match(rf"{NUMBER}(?:\.\d+)*(?![\w.-])", said):
            yield f"starts with a bare number: {said}"
        # An interval follows its estimate's scale, wherever its ends lie.
        estimates = re.sub(rf"\({NUMBER}–{NUMBER}[%×]\)", "", said)
        percents, factors = (
            [float(each.replace(",", "")) for each in re.findall(f"({NUMBER}){sign}", estimates)]
            for sign in "%×"
        )
        if any(each > 100 for each in percents):
            yield f"a percentage for what more than doubles: {said}"
        if any(each < 2 for each in factors):
            yield f"a factor for a fall, or for a rise of under 100%: {said}"
        if "%" in said and "×" in said:
            yield f"two scales: {said}"


def badly_linked(bullets, cells, anchors):
    for bullet in bullets:
        for words, target in LINK.findall(bullet):
            if target not in cells and (FIGURE.search(words) or target not in anchors):
                yield f"“{words}” leads to #{target}, which is no cell: {plain(bullet)}"
            elif target in cells and plain(words) not in cells[target]["quoted"]:
                yield f"#{target} doesn't repeat “{words}”"
        for figure in FIGURE.findall(re.sub("`.*?`", "", LINK.sub("", bullet))):
            yield f"{figure} is no link: {plain(bullet)}"


def counts_of_losses(bullets, tables):
    """As (the table's title, the row's name, the count, the words before the link in its clause)."""
    for rows, cells in tables:
        if rows[0][1:2] not in (["Slower"], ["Worse"]):
            continue
        for y, row in enumerate(rows[1:]):
            for bullet in bullets:
                for link in LINK.finditer(bullet):
                    quoted = link[1].replace("both", "2")
                    if (
                        link[2] == cells.get(f"{y}.1", {}).get("id")
                        and re.search(NUMBER, quoted)[0] == row[1]
                    ):
                        clause = plain(bullet[: link.start()])
                        yield rows[0][0], row[0], int(row[1]), clause


def hidden_losses(analysis, bullets, tables):
    """A loss is told by a link to its own ratio, or to a count that includes it."""
    said = {target for bullet in bullets for _, target in LINK.findall(bullet)}
    named = {
        (rows[0][int(place.split(".")[1])], cell["value"])
        for rows, cells in tables
        for place, cell in cells.items()
        if cell.get("id") in said and cell.get("verdict") == "worse"
    }
    counts = list(counts_of_losses(bullets, tables))
    for rank in (0, 1):
        among = [each for each in analysis.comparisons if each.rank == rank and not each.mirrors]
        cells = [analysis.cells[index] for each in among for index in each.cells]
        lost = [cell for cell in cells if cell.verdict == "worse" and not cell.past_peak]
        for cell in lost:
            own = sum(each.variant == cell.variant for each in lost)
            # Variants that fare alike share a sentence, and its link.
            name = rf"(?<![\w.-]){re.escape(cell.variant.rpartition('=')[2])}(?![\w-])"
            counted = any(
                count >= len(lost)
                if row == "All of them"
                else count >= own and (row == cell.variant or re.search(name, clause))
                for title, row, count, clause in counts
                if title in (f"Against {cell.base}", "Variant")
            )
            shared = own == 1 and any(
                re.search(name, plain(bullet)) and format_ratio(cell.ratio) in {value for _, value in named}
                for bullet in bullets
            )
            if not (counted or shared or (cell.variant, format_ratio(cell.ratio)) in named):
                yield f"the tl;dr hides the loss of {cell.variant} ÷ {cell.base} on {cell.test}: {bullets}"
                break


def hidden_from_lists(analysis, params):
    """The home page quotes the first bullet and `losses`, which must have every loss between them."""
    told = findings(analysis)
    quoted = [told.tldr[0], *told.other_losses]
    if " ".join(each.text for each in quoted) != f"{params['tldr'][0]} {params.get('losses', '')}".strip():
        yield f"the home page has other words: {params}"
    covered = {link for each in quoted for link in each.finding.losses}
    for comparison in (each for each in analysis.comparisons if not each.mirrors):
        for index in comparison.overall.cells:
            if analysis.cells[index].verdict == "worse" and CellLink(index) not in covered:
                yield f"the home page hides {analysis.cells[index]}"
            if analysis.cells[index].verdict == "worse" and "regression" not in params.get("subjects", []):
                yield "a post with a loss has no tag"


def loss_not_first(analysis, bullets):
    """Unless the run was made for another question, a loss leads, with its size."""
    lost = any(cell.verdict == "worse" and not cell.past_peak for cell in analysis.cells)
    lead = findings(analysis).tldr[0].finding
    if lost and lead.place is not Place.ANSWER and not (lead.losses and re.search(r"\d[%×]", bullets[0])):
        yield f"the first bullet has no loss: {plain(bullets[0])}"
    if releases := up_to_newest(analysis):
        pair = [each.finding.subject.result[:2] if each.finding.subject else () for each in tldr(analysis)]
        if (releases[-1], releases[-2]) in pair[2:] and (releases[-1], releases[-2]) not in pair[:2]:
            yield f"the newest release's step is not first or second: {bullets}"


def tables_of(text, data):
    for block, number in re.findall(r'((?:^(?:> )*\|.*\n)+)(?:> )*\{.*cells="(\d+)"', text, re.M):
        head, _, *body = ([plain(c.strip()) for c in line.split("|")[1:-1]] for line in block.splitlines())
        yield [head, *body], data[int(number)]


@pytest.fixture
def faults(monkeypatch):
    """Of a run's post, which is written without its pictures."""
    analyses, analyse = [], post.analyse
    monkeypatch.setattr(Page, "_chart", lambda *_: "A chart.")
    monkeypatch.setattr(cover, "draw_card", lambda *_: b"")
    monkeypatch.setattr(post, "analyse", lambda run: analyses.append(analyse(run)) or analyses[-1])

    def find(run):
        files = post.compose(run)
        text, data = files["index.md"], json.loads(files.get("cells.json", "[]"))
        params = tomllib.loads(text.split("+++\n")[1])["params"]
        bullets = re.findall("^- (.*)", sections(text)["tldr"].partition("{{< notes >}}")[0], re.M)
        assert [plain(each) for each in bullets] == params["tldr"]
        cells = {cell["id"]: cell for table in data for cell in table.values() if "id" in cell}
        return [
            *too_long(bullets),
            *badly_worded(bullets),
            *badly_linked(bullets, cells, set(re.findall(r"[{ ]#([\w-]+)[ }]", text))),
            *hidden_losses(analyses[0], bullets, list(tables_of(text, data))),
            *hidden_from_lists(analyses[0], params),
            *loss_not_first(analyses[0], bullets),
        ]

    return find


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.name)
def test_a_real_run_keeps_the_rules(faults, folder):
    assert not (found := faults(read_run(folder))), "\n".join(found)


@pytest.mark.parametrize("seed", range(200))
def test_a_simulated_study_keeps_the_rules(faults, seed):
    assert not (found := faults(simulated(seed))), "\n".join(found)


@pytest.mark.parametrize(
    ("bullets", "fault"),
    [
        (["Fine."] * 8, "8 bullets"),
        (["Fine.", "word " * 150], "151 words"),
        (["word " * 26], "first bullet"),
        (["One. Two. Three."], "two sentences"),
        (["It ran. 8.4 is slower."], "bare number"),
        (["It gets [0.48×](#cell-1) as much."], "a factor for"),
        (["It gets [150% more](#cell-1)."], "a percentage for"),
        (["It gets [15% less](#cell-1), or [3.10×](#cell-1)."], "two scales"),
        (["It gets 15% less."], "no link"),
        (["It gets [15% less](#results)."], "no cell"),
        (["It gets [16% less](#cell-1)."], "doesn't repeat"),
    ],
)
def test_a_broken_rule_is_noticed(bullets, fault):
    cells = {"cell-1": {"quoted": "15% less"}}
    found = [*too_long(bullets), *badly_worded(bullets), *badly_linked(bullets, cells, {"results"})]
    assert any(fault in each for each in found)
