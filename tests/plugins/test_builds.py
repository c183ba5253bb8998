import json
import shutil
import subprocess

import pytest
from tests.running import causes, command, only_run, published_text, values, write_shorter_builds

from benchreport.testing import run_experiment

pytestmark = pytest.mark.real

PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(void) {
    unsigned long sum = 0;
    for (unsigned long n = 1; n < 20000000; n++) sum += n % 7 ? n : sum >> 3;
    printf("version 1, sum %lu\\n", sum);
    usleep(200000);
    if (getenv("ABRUPT")) _exit(0);
}
"""
COMPILE = "$CC $CFLAGS -c main.c && $CC $LDFLAGS main.o -o app"
INSTALL = 'install -D app "$PREFIX/bin/app"'
TESTS = {"t": ["app"]}
DEFAULTS = f'build = {{source = "src", commands = {json.dumps([COMPILE, INSTALL])}}}'


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, scratch, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def source(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/main.c").write_text(PROGRAM)
    return tmp_path / "src"


def commands(*lines):
    return f"build.commands = {json.dumps(lines)}"


def facts(run, name):
    return {variant.name: variant.facts.get(name) for variant in run.info.variants}


@pytest.mark.long
def test_the_recipe_builds_debians_source_with_both_compilers(tmp_path, benchreport):
    # Its other variants take far longer to build. tests/benchmarks/test_effects.py has them all.
    fewer = (
        "--set=base=gcc",
        '--set=matrix={build.compiler = ["gcc", "clang"]}',
        "--set=defaults.build.opt=O0",
    )
    write_shorter_builds(tmp_path, benchreport)
    done = benchreport("run", "--set=rounds=1", *fewer)
    assert done.returncode == 0, done.stderr
    run = only_run(tmp_path)
    assert [compiler.split()[0] for compiler in facts(run, "compiler").values()] == ["gcc", "clang"]
    assert len(set(facts(run, "sha256 of lua").values())) == 2
    assert len(values(run, "cpu_seconds")) == 8


def test_every_switch_works_together_with_both_compilers(tmp_path, source):
    everything = 'build = {compiler = "%s", opt = "O3", lto = true, native = true, pgo = true}'
    run = run_experiment(
        tmp_path, command(TESTS, {cc: everything % cc for cc in ("gcc", "clang")}, defaults=DEFAULTS)
    )
    assert causes(run) == {}
    assert [check.detail for check in run.info.checks if check.name == "flags"] == [
        "app records -O3, lto, native, pgo."
    ] * 2
    assert [check.variant for check in run.info.checks if check.name == "profile"] == ["gcc", "clang"]
    assert all("the measured workload" in trained for trained in facts(run, "trained on").values())


def test_an_extension_with_another_build_is_refused_and_costs_the_run_nothing(tmp_path, source, benchreport):
    shutil.copytree(source, tmp_path / "other")
    variants = {"kept": "", "edited": 'build.source = "other"'}
    before = run_experiment(tmp_path, command(TESTS, variants, defaults=DEFAULTS))
    (tmp_path / "other/main.c").write_text(PROGRAM.replace("version 1", "version 2"))
    extension = ("run", "experiment.toml", "--extend", before.info.name, "--set", "rounds=3")
    done = benchreport(*extension)
    assert (done.returncode, "edited is no longer the same software" in done.stderr) == (2, True), done.stderr
    assert only_run(tmp_path) == before
    (tmp_path / "other/main.c").write_text(PROGRAM)
    assert benchreport(*extension).returncode == 0
    assert len(values(only_run(tmp_path), "cpu_seconds")) == 6


def test_a_build_that_is_not_what_was_asked_for_gets_no_numbers(tmp_path, source):
    elsewhere = f"mkdir $$ && cp main.c $$ && cd $$ && {COMPILE}"
    variants = {
        "good": 'build.opt = "O1"',
        "broken": commands("$CC nothing.c"),
        "installs nothing": commands(COMPILE),
        "ignores flags": 'build.opt = "O1"\n' + commands("$CC main.c -o app", INSTALL),
        "overrides flags": 'build.opt = "O1"\n' + commands("$CC $CFLAGS -O3 main.c -o app", INSTALL),
        "ignores compiler": 'build.compiler = "clang"\n' + commands("gcc main.c -o app", INSTALL),
        "unused profile": "build.pgo = true\n" + commands(elsewhere, INSTALL),
        "other program": commands('mkdir "$PREFIX/bin"', 'ln -s "$(command -v sleep)" "$PREFIX/bin/app"'),
    }
    run = run_experiment(tmp_path, command({"t": ["app", "0.2"]}, variants, defaults=DEFAULTS))
    assert {row.variant for row in run.measurements} == {"good"}
    for variant, part in {
        "broken": "nothing.c: No such file",
        "installs nothing": "installed nothing",
        "ignores flags": "compiled without $CFLAGS",
        "overrides flags": "Asked for -O1, but the build overrode it with -O3",
        "ignores compiler": "Asked for clang; app says gcc",
        "unused profile": "used only 0 of 1 profiles",
        "other program": "is not from this build",
    }.items():
        assert part in causes(run)[variant]


def test_training_that_leaves_no_profile_fails(tmp_path, source):
    variants = {cc: f'build = {{compiler = "{cc}", pgo = true}}' for cc in ("gcc", "clang")}
    run = run_experiment(tmp_path, command(TESTS, variants, defaults=DEFAULTS, workload="env.ABRUPT = 1"))
    assert run.measurements == []
    assert [cause[:24] for cause in causes(run).values()] == ["Training left no profile"] * 2


def test_builds_are_cached_by_their_inputs_and_twins_are_flagged(tmp_path, source):
    counted = commands(f"echo >>{tmp_path}/builds", COMPILE, INSTALL)
    variants = {
        "a": f'build.opt = "O2"\n{counted}',
        "same build": f'build.opt = "O2"\n{counted}',
        "idle flag": f'build.flags = "-DUNUSED"\n{counted}',
        "O0": f'build.opt = "O0"\n{counted}',
    }

    def builds_after_a_run():
        run = run_experiment(tmp_path, command(TESTS, variants, defaults=DEFAULTS))
        assert len(values(run, "seconds")) == 4
        (twin,) = (notice.text for notice in run.info.notices if notice.kind == "identical")
        assert "idle flag" in twin
        return len((tmp_path / "builds").read_text())

    assert [builds_after_a_run(), builds_after_a_run()] == [3, 3]
    (source / "main.c").write_text(PROGRAM.replace("version 1", "version 2"))
    assert builds_after_a_run() == 6
    assert [path.name for path in source.iterdir()] == ["main.c"]


def test_sources_come_from_archives_and_git(tmp_path, source):
    def git(*arguments):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=source, text=True).strip()

    shutil.make_archive(tmp_path / "my app", "gztar", tmp_path, "src")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "one")
    git("tag", "-a", "v1", "-m", "v1")
    first = git("rev-parse", "HEAD")
    (source / "main.c").write_text(PROGRAM.replace("version 1", "version 2"))
    git("commit", "-qam", "two")
    url = f'build.source = "file://{source}"'
    variants = {
        "archive": 'build.source = "my app.tar.gz"',
        "tag": f'{url}\nbuild.revision = "v1"',
        "short commit": f'{url}\nbuild.revision = "{first[:9]}"',
        "head": url,
        "local": 'build.revision = "HEAD~1"',
        "no such": f'{url}\nbuild.revision = "v9"',
    }
    workload = "metrics.ops_s.pattern = 'version (\\d)'"
    run = run_experiment(tmp_path, command(TESTS, variants, defaults=DEFAULTS, workload=workload))
    versions = {key[0]: value for key, value in values(run, "ops_s").items()}
    assert versions == {"archive": 1, "tag": 1, "short commit": 1, "head": 2, "local": 1}
    assert "no commit, branch or tag v9" in causes(run)["no such"]
    assert facts(run, "source")["tag"] == f"src at {first[:12]}"
    assert str(tmp_path) not in published_text(tmp_path)
