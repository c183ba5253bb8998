import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchreport.errors import InputError
from benchreport.experiment.loader import load_experiment
from benchreport.experiment.resolved import exact_form, public_form
from benchreport.registry import load_registry
from benchreport_plugins.runners.fileio.cases import format_size, parse_size
from benchreport_plugins.runners.fileio.options import FileioOptions

REGISTRY = load_registry()


def load(*overrides):
    return load_experiment("fileio", REGISTRY, overrides)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("workload.modes=rndread", 'Did you mean "rndrd"?'),
        ("workload.tests=rndrd", 'such as "rndrd-16K"'),
        ("workload.tests=rndwr-4K-cached", "only reads can be cached"),
        ("workload.block_sizes=1000", "multiple of 512"),
        ("workload.size=1.5G", "whole number"),
        ("workload.size=4K", "64K or more"),
        ("workload.tests=[]", "no test is left"),
        ("matrix.workload.sync=[O_SYNC]", "can't combine direct IO with O_SYNC"),
        ("matrix.workload.size=[1G,2G]", "A variant may set only io, sync, sync_every."),
        ("matrix.workload.io=[drect]", 'Did you mean "direct"?'),
    ],
)
def test_a_mistake_gets_its_fix(override, message):
    with pytest.raises(InputError) as raised:
        load(override)
    assert message in str(raised.value)


def test_tests_are_named_alike_however_they_are_spelt_and_reads_come_first():
    options = FileioOptions(modes=["seqwr", "rndrd"], block_sizes=["4 KiB", 4096, "1m"], tests="seqrd-16kb")
    names = ["seqrd-16K", "rndrd-4K", "rndrd-1M", "seqwr-4K", "seqwr-1M"]
    assert [case.name for case in options.cases()] == names


def test_a_variants_own_keys_are_factors_and_are_stored_with_it():
    experiment = load()
    assert [variant.factors for variant in experiment.variants] == [{"io": "buffered"}, {"io": "direct"}]
    public, _ = public_form(experiment)
    assert "io" not in public["workload"]
    assert public["variant"][1]["workload"] == {"io": "direct"}
    assert exact_form(experiment) != exact_form(load("defaults.workload.sync_every=1"))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(2**26, 2**45), st.integers(1, 16), st.integers(1, 1024))
def test_files_hold_whole_blocks_and_never_exceed_the_size(size, files, sectors):
    assert parse_size(format_size(size)) == size
    options = FileioOptions(size=size, files=files, block_sizes=sectors * 512)
    assert 0 < options.total_bytes <= size
    assert options.file_bytes % (sectors * 512) == options.file_bytes % 4096 == 0
