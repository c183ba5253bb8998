"""A kernel and its command line: what a treatment asks for, and a host boots."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Boot:
    """Whatever is left out is the host's default, so `Boot()` is the host as it usually starts."""

    # A release or its beginning: "6.1" is 6.1.0-28-amd64, and not 6.12.
    version: str | None = None
    image: str | None = None
    initrd: str | None = None
    # The folder with the image's modules.dep.
    modules: str | None = None
    # An entry of the host's GRUB menu.
    entry: str | None = None
    # Added to the host's command line.
    arguments: tuple[str, ...] = ()

    def admits(self, release: str) -> bool:
        """Whether a release, as `uname -r` prints it, is of this version."""
        return not self.version or bool(re.match(rf"{re.escape(self.version)}(?![0-9A-Za-z])", release))

    def absent_from(self, command_line: str) -> list[str]:
        """The arguments that a command line, as /proc/cmdline shows it, lacks."""
        given = split_command_line(command_line)
        return [word for word in self.arguments if word.replace('"', "") not in given]

    def __str__(self) -> str:
        kernel = self.entry or (self.image or "").rpartition("/")[2] or self.version
        name = f"kernel {kernel}" if kernel else "the default kernel"
        return f"{name} with {' '.join(self.arguments)}" if self.arguments else name


def split_command_line(text: str, *, keep_quotes: bool = False) -> list[str]:
    """The kernel's own arguments, split as it splits them: only double quotes hold a word together."""
    words = re.findall(r'(?:"[^"]*"?|[^\s"])+', text)
    words = words[: words.index("--")] if "--" in words else words
    return words if keep_quotes else [word.replace('"', "") for word in words]
