import pytest

from benchreport.errors import InputError
from benchreport.experiment.loader import load_experiment
from benchreport.registry import load_registry

BUILDS = """\
title = "t"
runner = "command"
workload.tests = [{name = "x", argv = ["x"]}]
defaults.build = {source = ".", commands = "make"}
[matrix]
build.compiler = ["gcc", "clang"]
build.opt = ["O2", "O3"]
build.lto = [false, true]
build.native = [false, true]
build.pgo = [false, true]
exclude = [{pgo = true, opt = "O2"}, {build.pgo = true, build.native = true}]
"""
SERVERS = """\
title = "t"
runner = "sysbench-oltp"
defaults.server.engine = "postgres"
[matrix]
server.version = [17.10, 18]
server.settings.work_mem = ["4MB", "1GB"]
malloc = ["glibc", "/opt/mine/libmy.so"]
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "e.toml").write_text(text)
        return load_experiment(str(tmp_path / "e.toml"), load_registry())

    return load


def test_twenty_builds_are_a_few_lines(load):
    variants = {variant.name: variant for variant in load(BUILDS).variants}
    assert len(variants) == 20
    assert next(iter(variants)) == "gcc-O2"
    assert variants["clang-O3-lto-pgo"].factors == {
        "compiler": "clang",
        "opt": "O3",
        "lto": "on",
        "native": "off",
        "pgo": "on",
    }


def test_any_key_of_a_variant_can_be_a_factor(load):
    second = load(SERVERS).variants[1]
    assert second.name == "17.10-work_mem=4MB-libmy.so"
    assert second.factors == {"malloc": "libmy.so", "version": "17.10", "work_mem": "4MB"}
    assert second.treatments["malloc"].options.library == "/opt/mine/libmy.so"


@pytest.mark.parametrize(
    ("text", "right", "wrong", "message"),
    [
        (BUILDS, "build.lto", "build.ltto", 'line 8: matrix.build.ltto: unknown key. Did you mean "lto"?'),
        (
            BUILDS,
            '{pgo = true, opt = "O2"}',
            "{pg = true}",
            'line 11: matrix.exclude: unknown factor "pg". Did you',
        ),
        (BUILDS, 'opt = "O2"}', 'opt = "O1"}', 'unknown level "O1"'),
        (BUILDS, '"O3"]', '"O0"]', "at O0 the compiler uses no profile"),
        (BUILDS, '["gcc", "clang"]', "[]", "takes a list of levels"),
        (BUILDS, '["gcc", "clang"]', '["gcc", "gcc"]', "two variants are named"),
        (BUILDS, '"."', '"https://me:pw@example.org/r.git"', "credential helper"),
        (SERVERS, '"glibc"', '"jemaloc"', 'Did you mean "jemalloc"?'),
        (
            SERVERS,
            "[matrix]",
            "defaults.malloc.env.MALLOC_ARENAS_MAX = 1\n[matrix]",
            'mean "MALLOC_ARENA_MAX"?',
        ),
        (
            SERVERS,
            "[matrix]",
            'defaults.build = {source = ".", commands = "x"}\n[matrix]',
            "Remove server.version",
        ),
        (
            SERVERS,
            "server.version = [17.10, 18]",
            'server.socket = "s"\nserver.user = "u"',
            "a server that you run",
        ),
        (
            SERVERS,
            "[matrix]",
            "training.secnds = 1\n[matrix]",
            'training.secnds: unknown key. Did you mean "seconds"',
        ),
    ],
)
def test_mistakes_and_conflicts_are_found_at_planning(load, text, right, wrong, message):
    with pytest.raises(InputError) as raised:
        load(text.replace(right, wrong))
    assert message in str(raised.value)


def test_a_negative_level_keeps_its_sign(load):
    head = BUILDS.partition("defaults")[0]
    names = [variant.name for variant in load(f'{head}matrix.factors.nice = [-5, 5, -0.5, "-O2"]').variants]
    assert names == ["nice=-5", "nice=5", "nice=-0.5", "O2"]
