"""Every number in a tl;dr, worked out again from measurements.csv with none of the analysis's arithmetic."""

import csv
import itertools
import json
import re
from collections import defaultdict
from statistics import geometric_mean, median

import numpy as np
import pytest
from tests.analysis.simulation import BURSTY, QUIET, Profile, as_run, draw

from benchreport.analysis import analyse
from benchreport.report.sentences import CellLink, GroupLink
from benchreport.report.topics import tldr
from benchreport.results.model import Failure, VariantRecord
from benchreport.results.store import read_run
from benchreport.results.writer import store_run

COSTS = {"CPU": "cpu_us_per_op", "context switches": "cs_per_op"}


class Stored:
    def __init__(self, folder):
        self.values, self.groups, self.factors = defaultdict(dict), {}, {}
        variants = json.loads((folder / "run.json").read_text())["variants"]
        self.caches = {each["name"]: each["cache_mib"] for each in variants}
        with (folder / "measurements.csv").open() as file:
            for row in csv.DictReader(file):
                key = row["test"], int(row["threads"])
                self.values[row["metric"], row["variant"], key][row["round"]] = float(row["value"])
                self.groups[key] = row["group"]
                self.factors[row["variant"]] = {k[7:]: v for k, v in row.items() if k.startswith("factor:")}

    def level(self, variant, key, metric="qps"):
        return geometric_mean(self.values[metric, variant, key].values())

    def peak_rss(self, variant):
        tests = [self.values["peak_rss_mib", variant, key] for key in self.groups]
        return geometric_mean(max(test[round_] for test in tests) for round_ in tests[0])

    def collapsed(self, variant, key):
        earlier = [self.level(variant, k) for k in self.groups if k[0] == key[0] and k[1] <= key[1]]
        return earlier[-1] < 0.85 * max(earlier)

    def keys(self, variant, base):
        return [key for key in self.groups if not (self.collapsed(variant, key) or self.collapsed(base, key))]

    def ratio(self, variant, base, keys=None, metric="qps"):
        keys = keys or self.keys(variant, base)
        return geometric_mean(
            self.level(variant, key, metric) / self.level(base, key, metric) for key in keys
        )

    def group(self, variant, base, group, threads, metric="qps"):
        keys = [key for key in self.keys(variant, base) if (self.groups[key], key[1]) == (group, threads)]
        return self.ratio(variant, base, keys, metric)

    def pairs(self, factor):
        for one, other in itertools.permutations(self.factors, 2):
            mine, theirs = self.factors[one], self.factors[other]
            if [name for name in mine if mine[name] != theirs[name]] == [factor] and mine[factor] == "on":
                yield one, other

    def factor(self, factor, **fixed):
        pairs = [pair for pair in self.pairs(factor) if fixed.items() <= self.factors[pair[0]].items()]
        return median(self.ratio(*pair) for pair in pairs)

    def after_writes(self, variant, threads, tests=None):
        tests = tests or [
            name[:-4] for name, count in self.groups if name.endswith(".pre") and count == threads
        ]
        return geometric_mean(
            self.level(variant, (test, threads)) / self.level(variant, (test + ".pre", threads))
            for test in tests
        )


def last(pattern, text):
    return re.findall(pattern, text)[-1]


def expected(stored, analysis, link, before, after):
    """The ratios that the words around a number say it is. There are several only at the end of a range."""
    names = "|".join(sorted(map(re.escape, stored.factors), key=len, reverse=True))
    if isinstance(link, CellLink):
        cell = analysis.cells[link.cell]
        return [stored.ratio(cell.variant, cell.base, [(cell.test, cell.threads)])]
    if alike := re.match(rf"((?:{names}|, )+ and (?:{names})) (?:are|measure) within", before):
        every = [
            stored.group(variant, link.base, group, threads)
            for variant in re.findall(names, alike[1])
            for (_, threads), group in stored.groups.items()
        ]
        return [min(every), max(every)]
    if isinstance(link, GroupLink):
        variant = last(rf"({names}) (?:gets|is|from|measures) ", before)
        return [stored.group(variant, link.base, link.group, link.threads)]
    if link.section == "summary":
        if step := re.search(rf"({names}) (?:\(|is at )$", before):
            return [stored.ratio(step[1], re.match(rf"(?: the throughput)? of ({names})", after)[1])]
        variant = last(rf"({names})(?: gets| from|, with) ", before)
        base = re.match(rf" \w+ throughput than ({names})", after)
        return [stored.ratio(variant, base[1] if base else analysis.bases[0])]
    if link.section == "memory":
        return about_memory(stored, analysis.bases[0], names, before, after)
    if link.section == "efficiency":
        variant, scopes = last(rf"({names}|The)(?:'s)? (?:loss|gain)(?:e?s)?(.*?) go(?:es)? with", before)
        variant = analysis.variants[1] if variant == "The" else variant
        metric = COSTS[last("|".join(COSTS), before)]
        scopes = re.findall(r"([\w.]+)(?: queries)? at (\d+)", scopes.replace("writes", "write"))
        if not scopes:
            return [stored.ratio(variant, analysis.bases[0], metric=metric)]
        group, threads = scopes[before.rsplit("(", 1)[1].count("×")]
        if (group, int(threads)) in stored.groups:
            return [stored.ratio(variant, analysis.bases[0], [(group, int(threads))], metric)]
        return [stored.group(variant, analysis.bases[0], group, int(threads), metric)]
    if link.section == "after-writes":
        if twin := re.search(rf"changed is (\S+) in ({names}) at (\d+) threads? \($", before):
            return [stored.after_writes(twin[2], int(twin[3]), [twin[1]])]
        if named := re.match(rf"[a-z ]* in ({names}) at (\d+)", after):
            return [stored.after_writes(named[1], int(named[2]))]
        every = [
            stored.after_writes(variant, threads)
            for variant in re.findall(names, before.rsplit(". ", 1)[-1])
            for threads in {key[1] for key in stored.groups}
        ]
        return [min(every), max(every)]
    assert link.section == "factors"
    before, after = before.lower(), after.lower()
    if levels := re.match(r" with(out)? (\w+)", after):
        fixed = {levels[2]: "off" if levels[1] else "on"}
        return [stored.factor(last(r"effect of (\w+)", before), **fixed)]
    if varying := re.search(r"that of (\w+) varies[^.]*\([\d.× to]*$", before):
        ratios = [stored.ratio(*pair) for pair in stored.pairs(varying[1])]
        return [min(ratios), max(ratios)]
    return [stored.factor((re.match(r" for (\w+)", after) or re.search(r"(\w+) gives $", before))[1])]


def about_memory(stored, base, names, before, after):
    if unchanged := re.search(r"For ([^.]*) throughput", before):
        every = [stored.ratio(each, base) for each in re.findall(names, unchanged[1])]
        return [min(every), max(every)]
    whose = re.match(rf"(?: \([\d.]+×\)|\))? for ({names})", after)
    variant = whose[1] if whose else last(names, before)
    if before.endswith("gets "):
        return [stored.ratio(variant, base)]
    if re.search(r"MiB(?: of RSS)? \($", before):
        return [stored.peak_rss(variant) / stored.caches[variant]]
    return [stored.peak_rss(variant)]


def check_counts(stored, analysis, text):
    """Checks each number that is not a ratio, and gives the text without them."""
    base, *others = stored.factors
    results = sum(len(stored.keys(variant, base)) for variant in others)
    if len(analysis.bases) > 1:
        results += len(stored.keys(others[-1], analysis.bases[1]))
    unsettled = [
        c for c in analysis.cells if c.verdict == "inconclusive" and not c.past_peak and c.variant != base
    ]
    overall = analysis.comparisons[0].overall
    checks = {
        r"(\d+) of (\d+) (?:throughput )?\w+ (?:were|was) too noisy": lambda a, b: (
            (int(a), int(b)) == (len(unsettled), results)
        ),
        r"All (\d+) (?:throughput )?\w+ were too noisy": lambda count: (
            int(count) == len(unsettled) == results
        ),
        r"over (?:all )?(\d+) ": lambda count: int(count) == len(stored.keys(others[-1], base)),
        r"change of about ([\d.]+)%": lambda percent: (
            abs(float(percent) - 100 * (median(max(c.high, 2 - c.low) for c in unsettled) - 1)) <= 0.5
        ),
        r"allows ([\d.]+)–([\d.]+)×": lambda low, high: (
            0 <= overall.low - float(low) < 0.01 and 0 <= float(high) - overall.high < 0.01
        ),
        r"(\d+) of (\d+) variants (?:are|is) better": lambda a, b: (
            (int(a), int(b)) == (sum(stored.ratio(v, base) > 1.02 for v in others), len(others))
        ),
        r"(\d+) of (\d+) tests measure over 5% worse": lambda a, b: (
            (int(a), int(b))
            == (
                sum(stored.ratio(others[-1], base, [key]) < 0.95 for key in stored.groups),
                len(stored.groups),
            )
        ),
        r"in (\d+) of (\d+) rounds": lambda a, b: (int(a), int(b)) == (1, 4),
        r"(\w+) gives [a-z ]*\([a-z ]*(\d+) pairs\)": lambda name, count: (
            int(count) == len(list(stored.pairs(name.lower())))
        ),
        r"on (\S+) past (\d+) threads": lambda test, threads: (
            int(threads) == max(k[1] for k in stored.groups if k[0] == test and not stored.collapsed(base, k))
        ),
        r"at (\d+)(?:, (\d+))?(?: and (\d+))? threads?": lambda *counts: (
            {int(count) for count in counts if count} <= {key[1] for key in stored.groups}
        ),
        r"(?:within|of over) (\d+)%": lambda percent: percent in ("2", "5", "10"),
        # A pointer rather than a result.
        r"covers (\d+) more": lambda *_: True,
    }
    for pattern, holds in checks.items():
        for match in re.finditer(pattern, text):
            assert holds(*match.groups()), match[0]
        text = re.sub(pattern, "", text)
    return text


def releases():
    generator = np.random.default_rng(1)
    names = ["lookup.pre", "lookup", "between", "scan", "update", "insert"]
    values = draw(generator, QUIET, 3, 18, 5) * np.tile([1, 6, 9], 6)[:, None]
    values[1:] *= np.repeat([0.7, 0.6, 0.85, 0.9, 1.7, 1.9], 3)[:, None]
    values[2] *= 0.93
    values[:, 14] *= 0.2
    costs = {"cpu_us_per_op": 1e6 / values, "cs_per_op": 1e3 / values**0.5}
    variants = ["old-1", "old-2", "old-3"]
    return as_run(values, variants=variants, names=names, threads=(1, 8, 64), more=costs, bases=variants[:2])


def builds():
    levels = list(itertools.product(("off", "on"), repeat=3))
    variants = [
        VariantRecord(name="-".join(each), factors=dict(zip(("lto", "pgo", "native"), each, strict=True)))
        for each in levels
    ]
    gains = [(1.6 if pgo == "on" else 1) * (1.2 if lto == pgo == "on" else 1) for lto, pgo, _ in levels]
    values = draw(np.random.default_rng(2), QUIET, 8, 9, 6) * np.array(gains)[:, None, None]
    return as_run(values, variants=variants)


def many_releases():
    values = draw(np.random.default_rng(4), QUIET, 7, 12, 1)
    values *= np.array([1, 0.99, 0.88, 0.87, 0.75, 0.72, 0.68])[:, None, None]
    values[4, 0] *= 0.4
    values[1:, 11] *= 1.7
    return as_run(values, variants=[f"rel-{number}" for number in range(1, 8)])


def allocators():
    generator = np.random.default_rng(5)
    names = ["glibc", "jemalloc", "tcmalloc", "mimalloc", "hoard"]
    variants = [VariantRecord(name=name, factors={"malloc": name}, cache_mib=128) for name in names]
    speeds, sizes = np.array([[1, 1.2, 1, 1, 1], [0.08, 0.025, 0.03, 0.079, 0.09]])[..., None, None]
    values, rss = (draw(generator, QUIET, 5, 2, 4) * scale for scale in (speeds, sizes))
    values[4, :, 3] = rss[4, :, 3] = np.nan
    killed = Failure(variant="hoard", round=4, kind="memory", cause="Killed.")
    return as_run(values, variants=variants, more={"peak_rss_mib": rss}, failures=[killed])


def alike():
    return as_run(
        draw(np.random.default_rng(6), Profile(0.006, 0, 0), 3, 9, 1), variants=["one", "two", "six"]
    )


def undecided():
    return as_run(draw(np.random.default_rng(3), BURSTY, 2, 6, 3), variants=["before", "after"])


def noisy():
    values = draw(np.random.default_rng(3), BURSTY, 2, 6, 3)
    values[1, :2] *= 0.3
    return as_run(values, variants=["before", "after"])


@pytest.mark.parametrize(
    ("make", "least"),
    [
        (releases, 20),
        (builds, 8),
        (noisy, 4),
        (undecided, 1),
        (many_releases, 10),
        (allocators, 10),
        (alike, 2),
    ],
)
def test_every_number_follows_from_the_stored_data(tmp_path, make, least):
    folder = store_run(tmp_path, make())
    stored, analysis = Stored(folder), analyse(read_run(folder))
    sentences, checked = tldr(analysis), 0
    assert len(sentences) <= 7
    for sentence in sentences:
        rest = ""
        for index, span in enumerate(sentence.spans):
            figure = re.fullmatch(r"(?:(.*) \()?([\d.]+)([%×]| MiB)\)?", span.text) if span.link else None
            rest += (figure[1] or "") if figure else span.text
            if not figure:
                continue
            before, after = (
                "".join(s.text for s in part)
                for part in (sentence.spans[:index], sentence.spans[index + 1 :])
            )
            ratio, step = float(figure[2]), 0.1 ** len(figure[2].partition(".")[2])
            if figure[3] == "%":
                sign = -1 if re.search("less|more", after)[0] == "less" else 1
                ratio, step = 1 + sign * ratio / 100, step / 100
            truths = expected(stored, analysis, span.link, before, after)
            assert any(abs(ratio - truth) <= step / 2 + 1e-9 for truth in truths), (span, sentence.text)
            checked += 1
        rest = check_counts(stored, analysis, rest)
        for name in sorted([*stored.factors, *(key[0] for key in stored.groups)], key=len, reverse=True):
            rest = rest.replace(name, "")
        assert not re.search(r"\d", rest), f"an unchecked number in: {rest}"
    assert checked >= least
