"""Values and warnings from a recorded report of sysbench 1.1, which Debian doesn't package."""

import re
from pathlib import Path

import pytest

from benchreport.api import Command, MeasurementError, Outcome
from benchreport_plugins.runners.fileio.cases import Case
from benchreport_plugins.runners.fileio.options import FileioOptions
from benchreport_plugins.runners.fileio.results import to_result

# Two seconds of direct rndrw-4K on 4 files, and then the kernel's counters.
REPORT, _, COUNTERS = (Path(__file__).parent / "1.1.txt").read_text().partition("\nread_bytes")
COUNTERS = "read_bytes" + COUNTERS
READS, WRITES, SYNCS = 3407.57, 2271.71, 229.15


def result(report=REPORT, counters=COUNTERS):
    outcome = Outcome(Command(["sysbench"]), 0, report, counters, 2.1)
    return to_result(outcome, FileioOptions(), Case.named("rndrw-4K"), 1)


def test_rates_leave_out_syncs_and_need_no_printed_duration():
    found = result()
    assert found.values["iops"] == pytest.approx(READS + WRITES)
    assert found.values["syncs_s"] == SYNCS
    assert found.values["read_mib_s"] == pytest.approx(READS * 4 / 1024)
    assert found.values["mib_s"] == pytest.approx((READS + WRITES) * 4 / 1024)
    assert found.ops == pytest.approx(2 * (READS + WRITES), rel=0.02)
    assert found.values["read_kib_per_op"] + found.values["write_kib_per_op"] == pytest.approx(4, rel=0.01)
    assert [value for _, _, value in found.timeline] == [27.93, 16.77]
    assert not found.cautions


@pytest.mark.parametrize(
    ("counters", "kinds"),
    [
        (re.sub(r"read_bytes: \d+", "read_bytes: 4096", COUNTERS), ["measuring-ram"]),
        (re.sub(r"write_bytes: \d+", "write_bytes: 0", COUNTERS), ["measuring-ram"]),
        ("", ["uncounted-io"]),
    ],
    ids=["reads", "writes", "none"],
)
def test_bytes_that_storage_never_saw_are_a_warning(counters, kinds):
    assert [caution.kind for caution in result(counters=counters).cautions] == kinds


@pytest.mark.parametrize("last_line", ["Threads started!", "write: IOPS", "max:"])
def test_a_report_that_is_cut_short_gives_no_number(last_line):
    with pytest.raises(MeasurementError, match="without a whole report"):
        result(REPORT[: REPORT.index(last_line)])


def test_a_full_disk_fails_although_a_report_follows():
    fatal = "FATAL: Failed to write file! file: 3 pos: 0 errno = 28 (No space left on device)\n"
    with pytest.raises(MeasurementError, match=r"lower workload\.size"):
        result(fatal + REPORT)
