"""Reboots of a real SSH host. It is an emulated guest, never this machine."""

import pytest
from tests.grub_guest import USUAL_LINE, grub_guest
from tests.running import causes, command, values

from benchreport.api import Boot, MeasurementError
from benchreport.testing import run_experiment
from benchreport_plugins.hosts.ssh import SshHost, SshOptions

pytestmark = pytest.mark.real

TRACES = "ls -d /boot/grub/custom.cfg /var/lib/benchreport* /scratch/*; grep next_entry=. /boot/grub/grubenv"


@pytest.fixture(scope="module")
def guest():
    with grub_guest() as started:
        yield started


def assert_as_it_was(guest):
    assert guest.ask("cut -d ' ' -f 2- /proc/cmdline") == USUAL_LINE
    assert guest.ask(TRACES) == ""


def host_of(guest, **options):
    return SshHost(SshOptions(address="grub-guest", config=str(guest.config), allow_reboot=True, **options))


def test_a_run_reboots_into_another_command_line_and_back_and_catches_mistakes(guest, tmp_path):
    variants = {
        "off": 'kernel.arguments = "pti=off"',
        "missing": 'kernel.entry = "Linux, with PTI"',
        "typo": 'kernel.arguments = "pti=of"',
    }
    keys = f'kind = "ssh", address = "grub-guest", config = "{guest.config}", allow_reboot = true'
    experiment = command({"without PTI": ["grep", "-qw", "pti=off", "/proc/cmdline"]}, variants)
    run = run_experiment(tmp_path, f'host = "lab"\nhosts.lab = {{{keys}}}\n{experiment}')
    failed = causes(run)
    assert set(failed) == {"missing", "typo"}, failed
    assert 'no entry "Linux, with PTI"' in failed["missing"]
    assert "Linux, without PTI" in failed["missing"]
    assert "ignores pti=of" in failed["typo"]
    assert {variant for variant, *_ in values(run, "seconds")} == {"off"}
    assert run.info.variants[0].facts["PTI"] == "off"
    assert_as_it_was(guest)


def test_an_entry_in_a_submenu_is_booted_and_a_later_run_undoes_what_a_killed_one_left(guest):
    with (killed := host_of(guest)).open() as shell:
        killed.boot(Boot(entry="Linux, without PTI"))
        assert shell.output("cat", "/proc/cmdline").endswith("nopti")
    with (later := host_of(guest)).open():
        assert later.away()
        later.restore()
    assert_as_it_was(guest)


def test_kexec_piles_up_no_arguments(guest):
    with (host := host_of(guest, reboot_with="kexec")).open() as shell:
        for argument in ("pti=off", 'note="a b $(c)"'):
            host.boot(Boot(arguments=(argument,)))
        line = shell.output("cat", "/proc/cmdline")
        assert line.endswith('note="a b $(c)"')
        assert "pti=off" not in line
        host.restore()
    assert_as_it_was(guest)


def test_a_kernel_that_panics_gives_way_to_the_default(guest):
    with (host := host_of(guest)).open():
        with pytest.raises(MeasurementError, match="may have failed to start"):
            host.boot(Boot(arguments=("rdinit=/nothing", "panic=1")))
        host.restore()
    assert_as_it_was(guest)
