from pathlib import Path

import pytest
from tests.running import causes, command, findings, only_run, values

from benchreport.api import Boot
from benchreport.testing import run_experiment
from benchreport_plugins.treatments.kernel.proof import judge

STATE = {"release": "6.1.0-28-amd64", "build": "#1", "flags": "fpu pti"}


@pytest.mark.real
@pytest.mark.long
def test_a_guest_boots_each_variant_and_proves_it(benchreport, tmp_path):
    variants = {"on": 'kernel = "pti=on"', "typo": 'kernel = "pti=of"'}
    guest = 'host = "guest"\nhosts.guest = {kind = "qemu", emulate = true, disk_gib = 1}\n'
    run = run_experiment(
        tmp_path, guest + command({"t": ["grep", "-qw", "pti=on", "/proc/cmdline"]}, variants)
    )
    assert set(causes(run)) == {"typo"}
    assert 'ignores pti=of. Did you mean "off"?' in causes(run)["typo"]
    assert list(values(run, "seconds")) == [("on", "t", None, 1)]
    facts = run.info.variants[0].facts
    assert (facts["PTI"], facts["vulnerability meltdown"]) == ("on", "Mitigation: PTI")
    emulated = "The CPU was emulated, which can exaggerate a kernel's costs many times over."
    assert emulated in [finding["text"] for finding in findings(benchreport, run)[:2]]


@pytest.mark.parametrize(
    ("boot", "state", "failed"),
    [
        (Boot(version="6.1", arguments=("pti=on",)), {}, []),
        (Boot(version="6.12"), {}, ["kernel release"]),
        (Boot(arguments=("nosmt",)), {"command line": "quiet"}, ["command line"]),
        (Boot(arguments=("pti=off",)), {}, ["PTI"]),
        (Boot(arguments=("pti=off", "pti=on")), {}, []),
        (Boot(arguments=("pti=on", "mitigations=off")), {"flags": "fpu"}, ["PTI"]),
        (Boot(arguments=("mitigation=off",)), {"unknown": "mitigation=off"}, ["boot arguments"]),
        (Boot(arguments=("mds=off",)), {"vulnerability mds": "Mitigation: Clear CPU buffers"}, ["mds off"]),
    ],
)
def test_what_did_not_apply_fails_its_check(boot, state, failed):
    found = judge(boot, STATE | {"command line": " ".join(boot.arguments)} | state)
    assert [check.name for check in found.checks if check.status == "failed"] == failed


def test_a_cpu_that_meltdown_spares_gets_a_caveat_though_pti_is_on():
    state = STATE | {"command line": "pti=on", "vulnerability meltdown": "Not affected"}
    found = judge(Boot(arguments=("pti=on",)), state)
    assert (found.facts["PTI"], [caution.kind for caution in found.cautions]) == ("on", ["meltdown"])


def test_boots_by_hand_measure_the_variant_that_matches_and_wait_for_the_other(benchreport, tmp_path):
    release = Path("/proc/sys/kernel/osrelease").read_text().strip()
    variants = {"this": f'kernel.version = "{release}"', "other": 'kernel.version = "2.6"'}
    experiment = "hosts.local.reboot_by_hand = true\n" + command({"t": ["true"]}, variants, rounds=2)
    (tmp_path / "benchreport.toml").write_text(experiment)
    for flags in ([], ["--resume"]):
        done = benchreport("run", *flags)
        assert "Reboot into kernel 2.6 (for other)" in done.stderr
        run = only_run(tmp_path)
        assert (run.info.status, run.info.schedule) == ("interrupted", "unpaired")
        assert [(variant, round_) for variant, *_, round_ in values(run, "seconds")] == [
            ("this", 1),
            ("this", 2),
        ]


@pytest.mark.parametrize(
    ("argument", "log", "pti", "checks"),
    [
        ("kpti=1", {"boot log": "whole", "kpti": "yes"}, "on", ["passed"]),
        ("kpti=1", {"boot log": "whole"}, "off", ["failed"]),
        ("kpti=0", {"boot log": "whole"}, "off", ["passed"]),
        ("kpti=1", {}, "unknown", []),
    ],
)
def test_on_arm_only_the_log_shows_pti_where_the_cpu_is_not_affected(argument, log, pti, checks):
    arm = {"architecture": "aarch64", "flags": "", "vulnerability meltdown": "Not affected"}
    found = judge(Boot(arguments=(argument,)), STATE | arm | log | {"command line": argument})
    assert (found.facts["PTI"], [each.status for each in found.checks if each.name == "PTI"]) == (pti, checks)
    assert ("kpti-unproved" in [caution.kind for caution in found.cautions]) == (pti == "unknown")
