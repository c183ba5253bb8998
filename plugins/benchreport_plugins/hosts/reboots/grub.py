"""GRUB's one-shot entry. The default entry and grub.cfg are never changed."""

import shlex
from pathlib import PurePosixPath

from benchreport.api import MeasurementError, suggest
from benchreport_plugins.hosts.reboots.menu import MenuEntry, read_loader_entry, read_menu
from benchreport_plugins.hosts.reboots.target import Target
from benchreport_plugins.root import Root

_OWN_ID = "benchreport-once"
_OR_KEXEC = 'or set hosts.NAME.reboot_with = "kexec".'
_FIND = """
folder=/boot/grub2
[ -f $folder/grub.cfg ] || folder=/boot/grub
editenv() { "$(command -v grub-editenv || echo grub2-editenv)" $folder/grubenv "$@"; }
"""
# Ours is one line, so that the user's own entries in the file are left as they are.
_REMOVE = f"""
if grep -qs -e '--id {_OWN_ID} ' $folder/custom.cfg; then
    sed -i '/--id {_OWN_ID} /d' $folder/custom.cfg || exit
    [ -s $folder/custom.cfg ] || rm $folder/custom.cfg
fi
"""
_ADD = """
[ -z "$(tail -c 1 $folder/custom.cfg 2>/dev/null)" ] || echo >>$folder/custom.cfg
printf '%s\\n' "$1" >>$folder/custom.cfg
"""
_LOCATE = """
file=$(readlink -f -- "$1") && echo "$file" &&
    for column in UUID FSROOT TARGET; do echo "$(findmnt -no $column --target "$file" | tail -n 1)"; done
"""
_LOADER_ENTRIES = """
for file in /boot/loader/entries/*.conf; do [ -f "$file" ] && printf '\\f%s\\n' "$file" && cat "$file"; done
:
"""


class Grub:
    def __init__(self, root: Root) -> None:
        self._root = root

    def choose(self, name: str) -> list[str]:
        """Have the next boot take an entry of the menu. Gives the arguments that will prove that it did."""
        entries = self._menu()
        for entry in entries:
            if name in entry.names:
                self._set_next(entry.path)
                return entry.arguments
        titles = [entry.names[0] for entry in entries]
        raise _failure(f'GRUB\'s menu has no entry "{name}". {suggest(name, titles)}')

    def add(self, target: Target) -> None:
        """Have the next boot take an entry of our own."""
        if "custom.cfg" not in self._config():
            raise _failure(f"The host's grub.cfg reads no custom.cfg. Enable grub.d/41_custom, {_OR_KEXEC}")
        # GRUB quotes a word with a space itself.
        arguments = shlex.join(word.replace('"', "") for word in target.arguments)
        commands = [f"{self._load('linux', target.image)} {arguments}"]
        commands += [self._load("initrd", target.initrd)] if target.initrd else []
        line = f"menuentry benchreport --id {_OWN_ID} {{ {'; '.join(commands)}; }}"
        self._run("add a GRUB entry", _REMOVE + _ADD, line)
        self._set_next(_OWN_ID)

    def clear(self) -> None:
        """GRUB can't clear next_entry by itself on LVM, RAID or btrfs."""
        unset = "! grep -qs '^next_entry=.' $folder/grubenv || editenv unset next_entry"
        self._run("remove the GRUB entry", f"{_REMOVE}{unset} && sync")

    def _config(self) -> str:
        config = self._run("read grub.cfg", "cat $folder/grub.cfg 2>/dev/null; :")
        if "next_entry" not in config:
            raise _failure(f"The host has no grub.cfg that heeds next_entry. Run grub-mkconfig, {_OR_KEXEC}")
        return config

    def _menu(self) -> list[MenuEntry]:
        config = self._config()
        if "custom.cfg" in config:
            config += "\n" + self._run("read custom.cfg", "cat $folder/custom.cfg 2>/dev/null; :")
        entries = read_menu(config)
        if "blscfg" in config:
            for text in self._run("read the loader's entries", _LOADER_ENTRIES).split("\f")[1:]:
                path, _, keys = text.partition("\n")
                entries.append(read_loader_entry(PurePosixPath(path).stem, keys))
        return entries

    def _set_next(self, path: str) -> None:
        listed = self._run(
            "set GRUB's next entry", 'editenv set "next_entry=$1" && sync && editenv list', path
        )
        if f"next_entry={path}" not in listed.splitlines():
            raise _failure(f"The host's grubenv did not keep next_entry. Make it writable, {_OR_KEXEC}")

    def _load(self, command: str, path: str) -> str:
        """GRUB knows a file by its filesystem, and by its path inside that."""
        file, uuid, top, mount_point = self._run(f"find {path}", _LOCATE, path).splitlines()
        if not uuid:
            raise _failure(f"GRUB can't reach the filesystem of {path}. Copy it to /boot, {_OR_KEXEC}")
        inside = PurePosixPath(top, PurePosixPath(file).relative_to(mount_point))
        return f"search --no-floppy --fs-uuid --set=root {uuid}; {command} {shlex.quote(str(inside))}"

    def _run(self, purpose: str, script: str, *arguments: str) -> str:
        return self._root.require(purpose, _FIND + script, *arguments)


def _failure(text: str) -> MeasurementError:
    return MeasurementError(text, kind="check")
