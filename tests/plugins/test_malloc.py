import subprocess
from pathlib import Path

import pytest
from tests.running import POSTGRES, causes, command, findings, oltp, only_run, values

from benchreport.execution.machines import software
from benchreport.testing import run_experiment
from benchreport_plugins.treatments.malloc import libraries

pytestmark = pytest.mark.real

SLEEPER = """
#include <stdlib.h>
#include <unistd.h>
int main(void) { void *volatile p = malloc(9); usleep(300000); }
"""
OWN_MALLOC = """
#include <stddef.h>
extern void *__libc_malloc(size_t);
void *malloc(size_t size) { return __libc_malloc(size); }
"""


def compile_c(path, source, *flags):
    subprocess.run(["gcc", "-x", "c", "-", "-o", path, *flags], input=source, text=True, check=True)


@pytest.mark.long
def test_the_recipe_proves_each_allocator_and_says_it_is_a_stress_case(tmp_path, scratch, benchreport):
    # Too small for the effect, which tests/benchmarks/test_effects.py measures.
    done = benchreport(
        "run", "malloc", "--set=rounds=1", "--set=workload.rows=5000", "--set=workload.seconds=1"
    )
    assert done.returncode == 0, done.stderr
    run = only_run(tmp_path)
    assert {key[0] for key in values(run, "peak_rss_mib")} == {"glibc", "jemalloc", "tcmalloc", "mimalloc"}
    assert [check.status for check in run.info.checks if check.name == "allocator"] == ["passed"] * 4
    assert "memory" in [finding["kind"] for finding in findings(benchreport, run)]
    assert "stress case" in next(tmp_path.glob("content/posts/*/index.md")).read_text()


def test_the_server_gets_the_allocator_and_the_load_generator_does_not(tmp_path, background):
    tuned = '\nmalloc = {name = "jemalloc", env.MALLOC_CONF = "narenas:1"}'
    (tmp_path / "benchreport.toml").write_text(oltp({"a": POSTGRES + tuned}, seconds=3))
    run = background()
    run.wait_until_measuring("point-query")
    (client,) = (pid for pid, line in run.own_processes().items() if "--report-interval" in line)
    for pid in run.server_pids():
        assert "libjemalloc" in Path(f"/proc/{pid}/maps").read_text()
    assert "jemalloc" not in Path(f"/proc/{client}/maps").read_text()
    assert b"MALLOC_CONF" not in Path(f"/proc/{client}/environ").read_bytes()
    assert run.process.wait(60) == 0


def test_libraries_that_are_not_allocators_are_refused(tmp_path, scratch):
    for folder in ("text", "hollow"):
        (tmp_path / folder).mkdir()
    (tmp_path / "text/libjemalloc.so.2").write_text("not a library")
    compile_c(tmp_path / "hollow/libjemalloc.so.2", "int nothing;", "-shared", "-fPIC")
    compile_c(tmp_path / "my malloc.so", OWN_MALLOC, "-shared", "-fPIC")
    allocators = {
        "missing": '"nowhere/libjemalloc.so.2"',
        "text": '"text/libjemalloc.so.2"',
        "hollow": '"hollow/libjemalloc.so.2"',
        "mistuned": '{name = "jemalloc", env.MALLOC_CONF = "narena:1"}',
        "own": '"my malloc.so"',
    }
    run = run_experiment(
        tmp_path, oltp({name: f"{POSTGRES}\nmalloc = {key}" for name, key in allocators.items()})
    )
    assert {row.variant for row in run.measurements} == {"own"}
    assert {failure.kind for failure in run.info.failures} == {"check"}
    assert "There is no library" in causes(run)["missing"]
    assert "cannot be preloaded" in causes(run)["text"]
    assert "takes malloc from libc.so.6: libjemalloc.so.2 doesn't provide one" in causes(run)["hollow"]
    assert "Invalid conf pair" in causes(run)["mistuned"]


def test_a_program_with_another_allocator_is_no_glibc_variant(tmp_path, scratch):
    jemalloc = software.fetch(["libjemalloc"]) / "lib"
    linked = ["-x", "none", jemalloc / "libjemalloc.so.2", f"-Wl,-rpath,{jemalloc}"]
    compile_c(tmp_path / "plain", SLEEPER)
    compile_c(tmp_path / "linked", SLEEPER, *linked)
    compile_c(tmp_path / "built-in", SLEEPER + OWN_MALLOC)
    compile_c(tmp_path / "static", SLEEPER, "-static")
    names = ("plain", "linked", "built-in", "static")
    # Behind a shell, the proof must still be about the program.
    tests = {"t": ["sh", "-c", f"{tmp_path}/{{variant}}; :"]}
    run = run_experiment(tmp_path, command(tests, dict.fromkeys(names, ""), defaults='malloc = "glibc"'))
    assert {row.variant for row in run.measurements} == {"plain"}
    assert "linked takes malloc from libjemalloc.so.2" in causes(run)["linked"]
    assert "built-in takes malloc from its own code" in causes(run)["built-in"]
    assert "not dynamically linked" in causes(run)["static"]


def test_a_fetched_jemalloc_is_debians_and_conda_forges_is_a_caveat(tmp_path, scratch, monkeypatch):
    compile_c(tmp_path / "aligned", SLEEPER.replace("malloc(9);", "aligned_alloc(64, 128); free(p);"))
    monkeypatch.setattr(libraries, "installed_library", lambda shell, name: None)

    def run_with(program):
        site = tmp_path / f"with-{Path(program).name}"
        site.mkdir()
        return run_experiment(site, command({"t": [program, "0.3"]}, defaults='malloc = "jemalloc"')).info

    info = run_with(str(tmp_path / "aligned"))
    assert (info.failures, "Debian's libjemalloc" in info.variants[0].facts["allocator"]) == ([], True)
    monkeypatch.setattr(libraries, "debian_package", lambda shell, name: "")
    assert any("without initial-exec TLS" in notice.text for notice in run_with("sleep").notices)
