import numpy as np
import pytest
from tests.analysis.simulation import as_run

from benchreport.analysis import analyse
from benchreport.report.comparison.gate import judge_gate
from benchreport.report.topics import tldr
from benchreport.results.model import Failure

BASE = [1000.1, 1001.2, 999.3]
NOTHING = [np.nan] * 3


def scaled(factor):
    return [factor * value for value in (1000.4, 1000.9, 999.1)]


CRASHED = {"status": "partial", "failures": [Failure(variant="B", cause="It crashed.")]}
KILLED = {"status": "partial", "failures": [Failure(variant="B", kind="memory", cause="Killed.")]}
COUNTED = {"metric": "reads_per_op"}
CASES = {
    "a loss past the limit": ([[BASE], [scaled(0.9)]], {}, 1, "10.0% worse than A"),
    "a loss within the limit": ([[BASE], [scaled(0.96)]], {}, 0, ""),
    "a gain": ([[BASE], [scaled(1.3)]], {}, 0, ""),
    "more latency": ([[BASE], [scaled(1.3)]], {"metric": "latency_p95_ms"}, 1, "30.0% worse"),
    "less latency": ([[BASE], [scaled(0.5)]], {"metric": "latency_p95_ms"}, 0, ""),
    "an unsettled loss": ([[BASE], [[700, 1100, 900]]], {}, 0, "not settled"),
    "a single run": ([[[100]], [[90]]], {}, 1, "warning: the gate tripped on a single run"),
    "a single run at the limit": ([[[100]], [[95]]], {}, 0, ""),
    "no throughput": ([[BASE], [[0, 0, 0]]], {}, 1, "B measures 0"),
    "one variant": ([[BASE]], {}, 2, "nothing to compare"),
    "no shared test": ([[BASE, NOTHING], [NOTHING, BASE]], {}, 2, "Nothing could be compared"),
    "a missing test": ([[BASE, BASE], [scaled(1), NOTHING]], {}, 2, "results missing"),
    "a new test": ([[BASE, NOTHING], [scaled(1), BASE]], {}, 0, "A new test is left out"),
    "a new test beside a loss": ([[BASE, NOTHING], [scaled(0.9), BASE]], {}, 1, "10.0% worse"),
    "no cost on either side": ([[BASE, [0, 0, 0]], [scaled(1), [0, 0, 0]]], COUNTED, 0, ""),
    "a cost where there was none": ([[BASE, [0, 0, 0]], [scaled(1), BASE]], COUNTED, 1, "A measures 0"),
    "a cost that is gone": ([[BASE, BASE], [scaled(1), [0, 0, 0]]], COUNTED, 0, ""),
    "no throughput in some rounds": ([[BASE], [[1000.4, 0, 999.1]]], {}, 1, "in 1 of 3 rounds"),
    "none in the base either": ([[[1000.1, 0, 999.3]], [[1000.4, 0, 999.1]]], {}, 2, "results of 0"),
    "a latency of zero": ([[BASE], [[0, 0, 0]]], {"metric": "latency_p95_ms"}, 2, "results of 0"),
    "no memory": ([[BASE, BASE], [scaled(1), NOTHING]], KILLED, 3, "lack of memory"),
    "a failure": ([[BASE, BASE], [scaled(1), NOTHING]], CRASHED, 3, "It crashed"),
    "an unfinished run": ([[BASE], [scaled(1)]], {"status": "interrupted"}, 3, "interrupted"),
    "both collapse": (
        [[BASE, scaled(0.5)], [scaled(1), scaled(0.3)]],
        {"threads": (8, 64)},
        0,
        "past its peak",
    ),
    "one collapses": ([[BASE, BASE], [scaled(1), scaled(0.3)]], {"threads": (8, 64)}, 1, "at 64 threads"),
    "the old base against the new": ([[BASE], [scaled(1.2)]], {"bases": ["A", "B"]}, 0, ""),
}


@pytest.mark.parametrize("case", CASES)
def test_the_gate_at_five_percent(case):
    values, options, status, message = CASES[case]
    got, lines = judge_gate(analyse(as_run(values, **options)), 5)
    assert got == status
    assert message in "\n".join(lines) if message else not lines


def test_a_cost_of_nothing_on_both_sides_is_told_as_no_change():
    first = tldr(analyse(as_run([[[0, 0, 0]], [[0, 0, 0]]], **COUNTED)))[0]
    assert first.text == "Nothing changes: every variant measures 0."
