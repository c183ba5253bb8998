"""The files and command line that a boot stands for on a host."""

import base64
from dataclasses import dataclass

from benchreport.api import Boot, MeasurementError, split_command_line
from benchreport_plugins.kernel_images import image_release, version_order
from benchreport_plugins.root import Root

# The boot loader adds these for the kernel that it loads.
_OF_THE_LOADER = ("BOOT_IMAGE=", "initrd=")
# A kernel that can't start then gives way to the default one.
_FALL_BACK = "panic=10"
_INITRD = """
for file in "/boot/initrd.img-$1" "/boot/initramfs-$1.img" "/boot/initrd-$1"; do
    [ -f "$file" ] && echo "$file" && break
done
:
"""


@dataclass(frozen=True)
class Target:
    image: str
    initrd: str | None
    arguments: list[str]


def find_target(root: Root, boot: Boot, usual_release: str, usual_line: str, proof: str) -> Target:
    if boot.image:
        image = boot.image
        head = root.require(f"read {image}", 'test -r "$1" && head -c 65536 -- "$1" | base64', image)
        release = image_release(base64.b64decode(head)) or image.rpartition("/vmlinuz-")[2]
    else:
        release = _installed(root, boot, usual_release)
        image = f"/boot/vmlinuz-{release}"
    if boot.initrd and not root.run('test -f "$1"', boot.initrd).ok:
        raise MeasurementError(f"The host has no file {boot.initrd}. Correct kernel.initrd.", kind="check")
    initrd = boot.initrd or root.require("look in /boot", _INITRD, release).strip() or None
    usual = split_command_line(usual_line, keep_quotes=True)
    _, dashes, for_init = usual_line.partition(" -- ")
    arguments = [word for word in usual if not word.startswith(_OF_THE_LOADER)]
    arguments += [_FALL_BACK, proof, *boot.arguments, *dashes.split(), *for_init.split()]
    return Target(image, initrd, arguments)


def _installed(root: Root, boot: Boot, usual_release: str) -> str:
    names = root.require("look in /boot", "ls /boot").splitlines()
    releases = [name.removeprefix("vmlinuz-") for name in names if name.startswith("vmlinuz-")]
    wanted = boot if boot.version else Boot(version=usual_release)
    if wanted.version in releases:
        return wanted.version
    if matches := sorted(filter(wanted.admits, releases), key=version_order):
        return matches[-1]
    raise MeasurementError(
        f"The host's /boot has no kernel {wanted.version}, only {', '.join(releases) or 'other files'}. "
        "Install it there, or give kernel.image.",
        kind="check",
    )
