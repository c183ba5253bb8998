"""What plugins declare reaches the post, and only stored runs and imports get the same from their names."""

import json
import re
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
from tests.report.reading import row, sections
from tests.running import command

from benchreport import api
from benchreport.report.charts import drawing
from benchreport.report.post import compose
from benchreport.results import model
from benchreport.results.migration import migrate
from benchreport.results.store import read_run
from benchreport.sources import load
from benchreport.testing import run_experiment

FORMAT_1 = Path(__file__).parent / "format-1"
EXPERIMENT = """
title = "Pools"
runner = "{0}"
rounds = 2
[[variant]]
name = "small"
{0}-pool = "small"
[[variant]]
name = "large"
{0}-pool = "large"
"""


class PoolOptions(api.Options):
    name: str


class SilentPool(api.SystemTreatment[PoolOptions]):
    def factors(self):
        return {"malloc": self.options.name}

    def apply(self, workspace):
        return nullcontext(workspace.setup)

    def inspect(self, workspace):
        return api.Inspection({"sha256 of pool": f"hash-{self.options.name}", "source": "pool.tar"})


class DeclaringPool(SilentPool):
    declared_factors = {"pool": api.Factor(levels="names", memory=True)}

    def factors(self):
        return {"pool": self.options.name}

    def inspect(self, workspace):
        facts = {"digest": f"hash-{self.options.name}", "origin": "pool.tar"}
        return api.Inspection(facts, build=api.BuildFacts({"pool": "digest"}, source="origin"))


class SilentRunner(api.Runner[api.Options]):
    cautions = (api.Caution("steal", "Stolen."), api.Caution("emulated", "It was not real."))

    def metrics(self):
        return {name: api.known_metric(name) for name in ("qps", "peak_rss_mib")}

    def tests(self):
        return [api.Test("fill", "write"), api.Test("get.pre", "point"), api.Test("get", "point")]

    def measure(self, bench, test):
        large = bench.workspace.variant == "large"
        values = {"qps": 500.5 if test.name == "get" else 1000.5, "peak_rss_mib": 105.5 if large else 100.5}
        return api.Result(values, cautions=self.cautions)


class DeclaringRunner(SilentRunner):
    declared_groups = {"lookup": api.TestGroup("key lookups", rank=0)}
    cautions = (
        api.Caution("cold", "Cold.", summary="The cache was cold"),
        api.Caution("simulated", "It was not real.", told="first"),
        api.Caution("aside", "Of no weight.", told="setup"),
    )

    def tests(self):
        return [
            api.Test("fill", "load", changes_data=True),
            api.Test("get-fresh", "lookup", twin="get"),
            api.Test("get", "lookup"),
            api.Test("other.pre", "write", changes_data=False, twin=""),
        ]


@api.hookimpl
def benchreport_runners(register):
    register("silent", SilentRunner)
    register("declaring", DeclaringRunner)


@api.hookimpl
def benchreport_treatments(register):
    register("silent-pool", SilentPool)
    register("declaring-pool", DeclaringPool)


def measured(site, runner):
    return run_experiment(site, EXPERIMENT.format(runner), sys.modules[__name__])


def test_a_post_follows_what_is_declared(tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "render", lambda draw: {})
    text = compose(measured(tmp_path, "declaring"))["index.md"]
    found = sections(text)
    assert found["results"].split("### ")[1].startswith("Key lookups")
    assert row(found["after-writes"], "get")[0].startswith("0.50")
    assert re.search(r"- In peak memory, the large build is \[within 10%]\(#cell-\d+\) of the", found["tldr"])
    assert "Built from pool.tar: all variants." in found["setup"]
    assert row(found["setup"].split("### Builds")[1], "large")[1] == "pool: hash-large"
    assert found["tldr"].strip().splitlines()[1] == "- It was not real (seen during every test)."
    assert '"2 rounds", "simulated"]' in text
    assert "- [The cache was cold](#warnings) during every test.\n" in found["tldr"]
    assert "Of no weight" not in found["tldr"]


def test_nothing_is_inferred_from_a_live_plugins_names(tmp_path):
    info = measured(tmp_path, "silent").info
    assert (set(info.declared.tests.values()), info.declared.groups) == ({model.TestRole()}, {})
    assert {(each.told, each.summary) for each in info.notices if each.kind in ("steal", "emulated")} == {
        ("last", "")
    }
    assert [each.build for each in info.variants] == [None, None]


def test_built_in_plugins_declare_what_an_experiments_own_names_mean(tmp_path):
    toml = command(
        {"get.pre": ["true"], "fill": ["true"], "get": ["true"]},
        {"a": 'factors = {pti = "on", malloc = "x"}'},
    )
    info = run_experiment(tmp_path, toml.replace('name = "fill"', 'name = "fill"\ngroup = "write"')).info
    declared = info.declared
    assert (declared.test("get.pre").twin, declared.test("fill").changes_data) == ("get", True)
    assert (declared.group("write").label, declared.factor("pti").label) == ("writes", "PTI")
    assert declared.factor("malloc").memory


def test_a_run_in_format_1_gets_its_declarations_and_is_left_as_it_is(tmp_path):
    folder = Path(shutil.copytree(FORMAT_1, tmp_path / "run"))
    info = json.loads((folder / "run.json").read_text())
    info["finished"] = []
    info["tests"] += [{"name": "a.pre_range=1", "group": "range"}, {"name": "b.prefix", "group": "write"}]
    info["notices"] = [
        {"kind": kind, "text": "."} for kind in ("emulated", "meltdown", "redone", "steal", "new")
    ]
    info["variants"][0] |= {"factors": {"malloc": "glibc", "lto": "on"}, "facts": {"sha256 of lua": "aa"}}
    (folder / "run.json").write_text(stored := json.dumps(info))

    migrated = read_run(folder).info
    declared = migrated.declared
    assert migrated.format == model.FORMAT
    assert declared.test("a.pre_range=1") == model.TestRole(changes_data=False, twin="a_range=1")
    assert declared.test("b.prefix") == model.TestRole(changes_data=True, twin="")
    assert declared.group("range").rank < declared.group("write").rank
    assert (declared.factor("malloc").memory, declared.factor("lto").label) == (True, "LTO")
    assert [each.told for each in migrated.notices] == ["first", "early", "setup", "last", "last"]
    assert [each.kind for each in migrated.notices if each.summary] == ["emulated", "steal"]
    assert migrated.variants[0].build.hashes == {"lua": "sha256 of lua"}
    assert (folder / "run.json").read_text() == stored


def test_a_table_gets_declarations_from_its_names(tmp_path):
    table = tmp_path / "results.csv"
    table.write_text(
        "variant,test,group,metric,value,factor:malloc\n"
        "a,get.pre,point,qps,10,glibc\nb,get.pre,point,qps,11,jemalloc\n"
    )
    declared = load([str(table)], pytest.fail).info.declared
    assert declared.test("get.pre").twin == "get"
    assert declared.group("point").label == "point queries"
    assert declared.factor("malloc").memory


def test_an_old_run_with_conda_forges_jemalloc_gets_the_caveat_that_it_lacked():
    run = read_run(FORMAT_1)
    run.info.variants[0].facts["allocator"] = "libjemalloc.so.2 from conda-forge's libjemalloc 5.3.0"
    run.info.format = 1
    assert "slower than upstream's" in migrate(run).info.notices[-1].text
