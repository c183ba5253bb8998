"""Real runs of sysbench fileio. Set SYSBENCH to try another build."""

import json
import os
import re
import tempfile

import pytest
from tests.running import causes, findings, leftovers, only_run, values

from benchreport.testing import run_experiment

pytestmark = pytest.mark.real

MODES = ["seqrd", "rndrd", "rndrw", "rndwr", "seqrewr", "seqwr"]
IN_TURNS = 'schedule = "turns"\nprofile = "off"\n'


def fileio(variants=None, **workload):
    workload = {"size": "8M", "seconds": 1, "warmup": 0} | workload
    workload |= {"sysbench": path} if (path := os.environ.get("SYSBENCH")) else {}
    lines = ['title = "Test"', 'runner = "sysbench-fileio"', "rounds = 1", "[workload]"]
    lines += [f"{key} = {json.dumps(value)}" for key, value in workload.items()]
    for name, keys in (variants or {"a": ""}).items():
        lines += ["[[variant]]", f"name = {json.dumps(name)}", keys]
    return "\n".join(lines) + "\n"


def by_test(run, metric):
    return {test: value for (_, test, _, _), value in values(run, metric).items()}


def by_variant(run, metric):
    return {variant: value for (variant, _, _, _), value in values(run, metric).items()}


def from_ram(run):
    return {(notice.variant, notice.test) for notice in run.info.notices if notice.kind == "measuring-ram"}


def test_every_mode_reaches_storage_and_leaves_nothing(tmp_path, scratch):
    awkward = scratch / "a 'b' $(c)"
    run = run_experiment(tmp_path, fileio(threads=2) + f'[hosts.local]\nscratch = "{awkward}"\n')
    assert run.info.status == "complete", causes(run)
    rates, iops, read = (by_test(run, metric) for metric in ("mib_s", "iops", "read_mib_s"))
    assert list(rates) == [f"{mode}-16K" for mode in MODES]
    assert rates == pytest.approx({test: value / 64 for test, value in iops.items()})
    assert [read[test] / rates[test] for test in rates] == pytest.approx([1, 1, 0.6, 0, 0, 0], abs=0.05)
    assert by_test(run, "read_kib_per_op")["rndrd-16K"] == pytest.approx(16, rel=0.1)
    for metric in ("latency_avg_ms", "latency_p95_ms", "cpu_us_per_op", "cs_per_op"):
        assert by_test(run, metric)["rndwr-16K"] > 0
    assert not from_ram(run)
    assert run.info.variants[0].facts["sync"] == "fsync of every file after each 100 requests, and at the end"
    assert not leftovers(tmp_path, awkward)


def test_each_variant_syncs_as_it_says(tmp_path, scratch):
    variants = {
        "each": 'workload = {sync = "fdatasync", sync_every = 1}',
        "tenth": "workload.sync_every = 10",
        "flag": 'workload.sync = "O_DSYNC"',
    }
    run = run_experiment(tmp_path, fileio(variants, tests="rndwr-4K", files=2, io="buffered"))
    syncs, iops = by_variant(run, "syncs_s"), by_variant(run, "iops")
    # Two more come at the end.
    assert syncs == pytest.approx({"each": iops["each"], "tenth": iops["tenth"] / 5, "flag": 0}, abs=4)
    logs = [path.read_text() for path in sorted(tmp_path.glob("data/*/raw/*/round-1.log"))]
    assert re.search(r"--file-fsync-mode=fdatasync.*after each write operation", logs[0], re.DOTALL)
    assert "Extra file open flags: dsync" in logs[2]
    assert run.info.variants[0].factors == {"sync": "fdatasync", "sync_every": "1"}


def test_reads_from_the_page_cache_are_flagged_unless_they_were_asked_for(benchreport, tmp_path, scratch):
    run = run_experiment(tmp_path, fileio(tests=["seqrd-16K-buffered", "rndrd-4K-cached"], size="1M"))
    assert from_ram(run) == {("a", "seqrd-16K-buffered")}
    assert by_test(run, "read_kib_per_op")["rndrd-4K-cached"] < 0.04
    assert any("RAM" in finding["text"] for finding in findings(benchreport, run))


def test_a_scratch_folder_in_ram_never_passes_for_storage(tmp_path):
    variants = {"direct": "", "buffered": 'workload.io = "buffered"'}
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        run = run_experiment(
            tmp_path, fileio(variants, tests="rndwr-4K") + f'[hosts.local]\nscratch = "{folder}"\n'
        )
    assert ("buffered", "rndwr-4K") in from_ram(run)
    # tmpfs takes direct IO from Linux 6.6.
    assert ("direct", "rndwr-4K") in from_ram(run) or "refuses direct IO" in causes(run)["direct"]


def test_too_little_space_is_found_before_anything_is_written(tmp_path, scratch):
    run = run_experiment(tmp_path, fileio(size="9000T"))
    assert "Lower workload.size" in causes(run)["a"]
    assert not run.measurements


def test_in_turns_the_kernel_counts_the_requests_and_no_latency_is_kept(tmp_path, scratch):
    tests = ["rndrd-4K", "rndwr-16K"]
    run = run_experiment(tmp_path, IN_TURNS + fileio({"a": "", "b": ""}, tests=tests, sync_every=1))
    assert (run.info.status, len(run.turns)) == ("complete", 4), causes(run)
    for each in run.turns:
        iops = values(run, "iops")[each.variant, each.test, 1, 1]
        assert iops == pytest.approx(sum(each.ops) / sum(each.seconds), rel=0.001)
    assert by_test(run, "read_kib_per_op")["rndrd-4K"] == pytest.approx(4, rel=0.1)
    assert by_test(run, "write_mib_s") == pytest.approx(by_test(run, "mib_s") | {"rndrd-4K": 0})
    assert not [metric for metric in run.info.metrics if metric.startswith("latency")]
    assert not leftovers(tmp_path, scratch)


@pytest.mark.quiet
def test_in_turns_files_that_fill_end_the_test_or_name_the_cure(tmp_path, scratch):
    def appending(folder, size):
        (tmp_path / folder).mkdir()
        text = fileio({"a": "", "b": ""}, tests="seqwr-4K", sync_every=1, files=1, size=size, seconds=600)
        return run_experiment(tmp_path / folder, IN_TURNS + text)

    filled = appending("enough", "32M")
    assert (causes(filled), set(by_variant(filled, "mib_s"))) == ({}, {"a", "b"})
    assert all(0 < sum(each.ops) <= 8192 for each in filled.turns)
    assert "Raise workload.size" in causes(appending("tiny", "4K"))["a"]


def test_in_turns_the_lines_of_a_closing_report_are_not_requests(tmp_path, scratch):
    # The kernel adds sysbench's counts to this script's, which is still there to be read.
    (lingering := tmp_path / "lingering").write_text('#!/bin/sh\nsysbench "$@" && sleep 0.3\n')
    lingering.chmod(0o755)
    text = fileio(tests="seqwr-4K", sync_every=1, files=1, size="32M", seconds=600, sysbench=str(lingering))
    run = run_experiment(tmp_path, IN_TURNS + text)
    assert by_variant(run, "write_mib_s")["a"] * sum(run.turns[0].seconds) == pytest.approx(32, rel=0.001)


@pytest.mark.quiet
def test_a_rate_in_turns_leaves_out_the_other_variants_turns(tmp_path, scratch):
    def rates(schedule, names):
        (tmp_path / schedule).mkdir()
        text = f'schedule = "{schedule}"\n' + fileio(dict.fromkeys(names, ""), tests="rndrd-4K-cached")
        return by_variant(run_experiment(tmp_path / schedule, text), "mib_s").values()

    (alone,) = rates("blocks", "a")
    assert [0.5 < rate / alone < 2 for rate in rates("turns", "abcd")] == [True] * 4


def test_the_recipe_needs_no_set_up(benchreport, tmp_path, scratch):
    shorter = ["rounds=1", "workload.seconds=1", "workload.size=8M", "workload.tests=[rndwr-4K]"]
    done = benchreport("run", "fileio", *(word for each in shorter for word in ("--set", each)))
    assert done.returncode == 0, done.stderr
    assert set(by_variant(only_run(tmp_path), "mib_s")) == {"buffered", "direct"}
