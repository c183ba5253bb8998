"""All that needs no reboot. tests/drills has the rest."""

import pytest
from tests.running import command

from benchreport.api import Boot, InputError
from benchreport.experiment.loader import load_experiment
from benchreport.registry import load_registry
from benchreport_plugins.hosts.reboots.menu import read_loader_entry, read_menu
from benchreport_plugins.hosts.ssh import SshHost, SshOptions

MENU = """
function load_video {
  insmod all_video
}
menuentry 'Linux' --class os $menuentry_id_option 'simple' {
    if [ x$grub_platform = xxen ]; then insmod xzio; fi
    linux /vmlinuz-2 root=UUID=1 ro $vt_handoff
}
submenu 'More' $menuentry_id_option 'more' {
    menuentry "Ann's kernel" {
        linux /vmlinuz-1 nopti -- single
    }
}
menuentry Last --id=last {
}
"""


def test_a_menu_gives_each_entry_its_whole_path_and_its_constant_arguments():
    assert [(entry.path, entry.names[0], entry.arguments) for entry in read_menu(MENU)] == [
        ("simple", "Linux", ["root=UUID=1", "ro"]),
        ("more>Ann's kernel", "Ann's kernel", ["nopti"]),
        ("last", "Last", []),
    ]
    entry = read_loader_entry("abc-6.1", "title Fedora (6.1)\nlinux /vmlinuz\noptions ro $tuned_params\n")
    assert (entry.path, entry.names[0], entry.arguments) == ("abc-6.1", "Fedora (6.1)", ["ro"])


@pytest.mark.parametrize(
    ("host", "message"),
    [
        ('kind = "local"', "qemu host.*allow_reboot.*reboot_by_hand"),
        ('kind = "ssh", address = "lab"', "hosts.h.allow_reboot = true"),
        ('kind = "ssh", address = "lab", allow_reboot = true, reboot_with = "kexec"', "kexec has no menu"),
        ('kind = "qemu"', "no GRUB menu"),
    ],
)
def test_a_boot_that_a_host_cannot_give_is_refused_at_planning(tmp_path, host, message):
    experiment = command({"t": ["true"]}, {"a": 'kernel.entry = "Linux"'})
    (tmp_path / "e.toml").write_text(f'host = "h"\nhosts.h = {{{host}}}\n{experiment}')
    with pytest.raises(InputError, match=message):
        load_experiment(str(tmp_path / "e.toml"), load_registry())


@pytest.mark.real
def test_this_machine_is_never_rebooted(sshd, tmp_path):
    (tmp_path / "config").write_text(sshd.config)
    host = SshHost(SshOptions(address=sshd.name, config=str(tmp_path / "config"), allow_reboot=True))
    # With an entry that no menu has, nothing would reboot even if the guard were gone.
    with host.open(), pytest.raises(InputError, match="this machine's own kernel"):
        host.boot(Boot(entry="no such entry"))
