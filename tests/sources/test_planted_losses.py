"""However a loss is written down, it is found or the input is refused. It never passes the gate."""

import random
import re

import pytest
from tests.sources.test_cases import LOG

# The base first.
NAMES = [("before", "after"), ("old", "new"), ("8.0.9", "8.0.10"), ("pg16", "pg17"), ("main", "my-patch")]
UNORDERED = [("xfs", "ext4"), ("glibc", "jemalloc")]
TESTS = ["point-query", "lookup", "update-index", "report"]
CLUTTER = {
    "my.cnf": "[mysqld]\n# 70% of memory\ninnodb_buffer_pool_size = 8G\nmax_connections = 500\n",
    "run.sh": "#!/bin/sh\nfor n in 1 8 16; do\n  sysbench oltp_read_write --threads=$n run\ndone\n",
    "cleanup.log": "sysbench 1.0.20 (using system LuaJIT 2.1.0-beta3)\n\nDropping table 'sbtest1'...\n",
    "free.txt": "        total used free\nMem: 8000 1000 7000\nSwap: 100 0 100\n",
    "README.md": "| Host | Cores | GiB |\n|---|---|---|\n| db | 16 | 64 |\n| driver | 8 | 16 |\n",
}


class Study:
    """One test loses 30%, and the others gain as much, so that no mean shows it."""

    def __init__(self, seed, folder):
        self.random, self.folder = random.Random(seed), folder
        self.base, self.other = self.random.choice(NAMES + UNORDERED)
        self.tests = self.random.sample(TESTS, self.random.randint(2, 4))
        self.sizes = {test: self.random.randint(2000, 90_000) for test in self.tests}
        self.loser = self.random.choice(self.tests)

    def rate(self, variant, test):
        change = 1 if variant == self.base else 0.7 if test == self.loser else 1.3
        return round(self.sizes[test] * change * self.random.uniform(0.997, 1.003), 1)

    def sides(self):
        """Only names that show their order may be written in another."""
        names = [self.base, self.other]
        return self.random.sample(names, 2) if tuple(names) in NAMES else names

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return name

    def table(self, name, rows, title=""):
        start, between, end = self.random.choice(
            [("", ",", ""), ("", ";", ""), ("", "\t", ""), ("| ", " | ", " |")]
        )
        return self.write(
            name, title + "".join(f"{start}{between.join(map(str, row))}{end}\n" for row in rows)
        )

    def log(self, variant, test):
        return re.sub(r"\(10000.00 per", f"({self.rate(variant, test):.2f} per", LOG)


def wide(study):
    sides, derived = study.sides(), study.random.choice(["", "change %", "p_value", "ratio", "x"])
    rows = [["test", *sides]] + [[test, *(study.rate(v, test) for v in sides)] for test in study.tests]
    for number, row in enumerate(rows if derived else ()):
        row.append(f"{row[2] / row[1]:.2f}" if number else derived)
    return [study.table("r.csv", rows)]


def wide_of_costs(study):
    sides = study.sides()
    label, title, corner = study.random.choice(
        [
            ("{}_latency", "", "test"),
            ("{} (ms)", "", "test"),
            ("{} time", "", "test"),
            ("{}", "Latency\n\n", "test"),
            ("{}", "", "p99"),
        ]
    )
    rows = [[test, *(round(1e6 / study.rate(v, test), 2) for v in sides)] for test in study.tests]
    return [study.table("r.csv", [[corner, *map(label.format, sides)], *rows], title)]


def ratios_alone(study):
    rows = [[test, round(study.rate(study.other, test) / study.sizes[test], 2), 1.3] for test in study.tests]
    return [study.table("r.csv", [["test", study.other, "tuned"], *rows])]


def long(study):
    who, what = study.random.choice(
        [("variant", "test"), ("machine", "test"), ("build", "size"), ("VM", "query")]
    )
    rows = [
        [variant, 10 ** (1 + TESTS.index(test)) if what == "size" else test, study.rate(variant, test)]
        for variant in study.sides()
        for test in study.tests
        for _ in range(2)
    ]
    name = study.table("r.csv", [[who, what, study.random.choice(["qps", "queries_per_sec", "rps"])], *rows])
    return [name, "--repeats", "--test", "all"]


def by_second(study):
    rows = {v: [[n, study.rate(v, study.loser)] for n in range(1, 9)] for v in (study.base, study.other)}
    return [
        *(study.table(f"{v}.csv", [["time", "qps"], *rows[v]]) for v in study.sides()),
        "--test",
        "t",
        "--repeats",
    ]


def folders(study):
    for variant in (study.base, study.other):
        for test in study.tests:
            study.write(f"r/{variant}/{test}.log", study.log(variant, test))
        for name in study.random.sample(sorted(CLUTTER), 2):
            study.write(f"r/{variant}/{name}", CLUTTER[name])
    return study.random.choice(
        [["r"], [f"r/{variant}" for variant in study.sides()], ["r/{variant}/{test}.log"]]
    )


def reports(study):
    for variant in (study.base, study.other):
        heading = study.random.choice(["## {}\n", "=== {} ===\n"])
        study.write(
            f"r/{variant}.md", "".join(heading.format(t) + study.log(variant, t) for t in study.tests)
        )
    return study.random.choice([["r"], ["r/*.md"], [f"r/{variant}.md" for variant in study.sides()]])


@pytest.mark.parametrize("layout", [wide, wide_of_costs, ratios_alone, long, by_second, folders, reports])
def test_a_planted_loss_never_passes_the_gate(cli, tmp_path, layout):
    found = 0
    for seed in range(40):
        (folder := tmp_path / str(seed)).mkdir()
        study = Study(seed, folder)
        status, _, said = cli("compare", *layout(study), "--fail-on-regression=10", cwd=folder)
        assert status in (1, 2), (seed, said)
        if status == 1:
            found += 1
            assert re.search(rf"regression: {re.escape(study.other)} measures (29|30)\.\d% worse", said), (
                seed,
                said,
            )
        else:
            assert re.search(r"error: .*--(base|metric|column)", said), (seed, said)
    assert found or layout is wide_of_costs
