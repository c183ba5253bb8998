"""A guest that starts through a real GRUB and runs a real sshd, for benchreport to reboot."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.daemons import free_port, programs_folder
from tests.running import wait_for

from benchreport.api import Boot
from benchreport_plugins.hosts.qemu.disks import formatter, make_disks
from benchreport_plugins.hosts.qemu.initramfs import initramfs, static_busybox
from benchreport_plugins.hosts.qemu.kernels import find_kernel
from benchreport_plugins.hosts.qemu.machine import Machine, named

USUAL_LINE = "console=ttyS0 quiet no_timer_check norandmaps"
GRUB_MODULES = "biosdisk ext2 normal linux loadenv test search search_fs_uuid configfile"
GRUB_CONFIG = """
load_env
if [ "${{next_entry}}" ]; then set default="${{next_entry}}"; set next_entry=; save_env next_entry; fi
set timeout=0
menuentry 'Linux' --id usual {{
    linux /vmlinuz-{release} {line}
    initrd /initrd.img-{release}
}}
submenu 'Advanced options' --id advanced {{
    menuentry 'Linux, without PTI' --id bare {{
        linux /vmlinuz-{release} {line} nopti
        initrd /initrd.img-{release}
    }}
}}
if [ -f $prefix/custom.cfg ]; then source $prefix/custom.cfg; fi
"""
# The qemu host's init reads this where it would start its shell.
START = """
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mkdir -p /boot /run/sshd /usr/local/sbin /dev/disk/by-uuid
/run/busybox mount -t ext4 /dev/vdb /boot
ln -sf {programs}/usr/bin/grub-editenv {programs}/sbin/kexec /usr/local/sbin/
echo 'sync; echo u >/proc/sysrq-trigger; sleep 1; /run/busybox reboot -f' >/usr/local/sbin/reboot
chmod +x /usr/local/sbin/reboot
grep -q ^sshd: /etc/passwd || echo sshd:x:990:65534::/run/sshd:/bin/false >>/etc/passwd
sed -i 's/^root:[^:]*:/root:*:/' /etc/shadow
LD_LIBRARY_PATH={programs}/usr/lib/x86_64-linux-gnu {programs}/usr/sbin/sshd -D -f /boot/sshd_config
"""
SSHD_CONFIG = """
HostKey /boot/host_key
AuthorizedKeysFile /boot/key.pub
StrictModes no
SetEnv TMPDIR=/scratch LD_LIBRARY_PATH={programs}/usr/lib/x86_64-linux-gnu
"""


class Guest:
    def __init__(self, config):
        self.config = config

    def ask(self, script):
        argv = ["ssh", "-F", self.config, "-oBatchMode=yes", "-oConnectTimeout=20", "grub-guest", script]
        return subprocess.run(argv, capture_output=True, text=True).stdout.strip()


@contextmanager
def grub_guest():
    with tempfile.TemporaryDirectory() as name, make_disks(None, 1) as disks:
        folder, port = Path(name), free_port()
        _fill(folder / "boot", disks.spare)
        (folder / "known_hosts").write_text(f"grub-guest {(folder / 'boot/host_key.pub').read_text()}")
        (folder / "config").write_text(
            f"HostName 127.0.0.1\nPort {port}\nUser root\nIdentityFile {folder}/boot/key\n"
            "IdentitiesOnly yes\nIdentityAgent none\nHostKeyAlias grub-guest\n"
            f"UserKnownHostsFile {folder}/known_hosts\n"
        )
        make_image = [
            programs_folder() / "usr/bin/grub-mkimage",
            "-d",
            programs_folder() / "usr/lib/grub/i386-pc",
        ]
        make_image += ["-O", "i386-pc", "-p", "(hd1)/grub", "-o", folder / "core.img", *GRUB_MODULES.split()]
        subprocess.run(
            make_image, check=True, env={"LD_LIBRARY_PATH": f"{programs_folder()}/usr/lib/x86_64-linux-gnu"}
        )
        arguments = [
            *("-machine", "q35", "-accel", "tcg", "-cpu", "Nehalem", "-m", "768"),
            *("-kernel", str(folder / "core.img"), *disks.arguments("virtio"), "-device", "virtio-rng-pci"),
            *("-nic", f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"),
            *("-virtfs", "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"),
        ]
        machine, guest = Machine(arguments, [disks.scratch, disks.spare]), Guest(folder / "config")
        try:
            wait_for(lambda: guest.ask("uname -n") == "benchreport-guest", 240)
            yield guest
        finally:
            print(machine.console())
            machine.stop()


def _fill(boot, disk):
    kernel = find_kernel(Boot())
    (boot / "grub").mkdir(parents=True)
    shutil.copy(kernel.image, boot)
    start = START.format(programs=programs_folder())
    (boot / f"initrd.img-{kernel.release}").write_bytes(initramfs(kernel, static_busybox(), "virtio", start))
    (boot / "grub/grub.cfg").write_text(GRUB_CONFIG.format(release=kernel.release, line=USUAL_LINE))
    (boot / "grub/grubenv").write_text("# GRUB Environment Block\n".ljust(1024, "#"))
    (boot / "sshd_config").write_text(SSHD_CONFIG.format(programs=programs_folder()))
    for key in ("host_key", "key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", boot / key], check=True)
    argv = [formatter(), "-q", "-F", "-t", "ext4", "-d", boot, named(disk), "128M"]
    subprocess.run(argv, pass_fds=[disk.fileno()], check=True)
