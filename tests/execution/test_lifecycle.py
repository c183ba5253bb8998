"""The core's order of work, seen through small plugins."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
from tests.running import leftovers, values

from benchreport.api import (
    Check,
    Command,
    Inspection,
    Metric,
    Options,
    Result,
    Runner,
    Test,
    Treatment,
    hookimpl,
)
from benchreport.errors import InputError
from benchreport.registry import load_registry
from benchreport.testing import run_experiment


class Counter(Runner[Options]):
    """Each test adds a line to a file and reports how many there are."""

    def metrics(self):
        return {"lines": Metric("lines", "higher")}

    def tests(self):
        return [Test("first"), Test("second")]

    def prepare(self, bench):
        bench.workspace.shell.script('echo >"$1/file"; echo >>"$2/loads"', *self.folders(bench))

    def measure(self, bench, test):
        fault = bench.workspace.setup.env.get("FAULT")
        if test.name == "first" and fault == "bug":
            raise KeyError("oops")
        bench.watch(Command(["sleep", "0.2"]))
        if test.name == "first" and fault == "nan":
            return Result({"lines": float("nan")})
        count = 'echo >>"$1/file"; cat "$1/file" "$2/loads" | wc -l'
        return Result({"lines": int(bench.workspace.shell.script(count, *self.folders(bench)))})

    def folders(self, bench):
        return bench.workspace.setup.workdir, bench.workspace.scratch


class FaultOptions(Options):
    name: str


class Fault(Treatment[FaultOptions]):
    def factors(self):
        return {"fault": self.options.name}

    @contextmanager
    def apply(self, workspace):
        yield replace(workspace.setup, env={"FAULT": self.options.name})

    def prove(self, workspace, process):
        return Inspection(checks=[Check.that("fault", self.options.name != "unproven", "It did not apply.")])


class Plugin:
    @hookimpl
    def benchreport_runners(self, register):
        register("counter", Counter)

    @hookimpl
    def benchreport_treatments(self, register):
        register("fault", Fault)


def experiment(*faults):
    variants = "".join(f'[[variant]]\nname = "{fault}"\nfault = "{fault}"\n' for fault in faults)
    return f'title = "t"\nrunner = "counter"\nrounds = 2\n{variants}'


def test_data_is_loaded_once_and_restored_for_each_round(tmp_path, scratch):
    run = run_experiment(tmp_path, experiment("a", "b"), Plugin())
    assert values(run, "lines") == {
        (variant, test, None, round_): lines
        for variant in "ab"
        for round_ in (1, 2)
        for test, lines in (("first", 3), ("second", 4))
    }
    ran = [row.variant for row in run.measurements if (row.test, row.metric) == ("first", "lines")]
    assert ran == [name for names in run.info.order for name in names]
    assert [variant.factors for variant in run.info.variants] == [{"fault": "a"}, {"fault": "b"}]
    assert leftovers(tmp_path, scratch) == []


def test_a_plugins_bug_a_bad_value_or_an_unproven_treatment_is_a_failure_and_never_a_number(
    tmp_path, scratch
):
    run = run_experiment(tmp_path, experiment("bug", "nan", "unproven"), Plugin())
    assert {key[:2] for key in values(run, "lines")} == {("bug", "second"), ("nan", "second")}
    causes = {failure.variant: failure.cause for failure in run.info.failures}
    assert "KeyError('oops')" in causes["bug"]
    assert "nan for lines" in causes["nan"]
    assert "It did not apply." in causes["unproven"]


def test_a_duplicate_name_and_a_misspelt_hook_are_errors():
    with pytest.raises(InputError, match='Two plugins offer a runner named "counter"'):
        _ = load_registry(Plugin(), Plugin()).runners

    class Misspelt:
        @hookimpl
        def benchreport_runner(self, register):
            register("x", Counter)

    with pytest.raises(InputError, match="benchreport_runner"):
        load_registry(Misspelt())
