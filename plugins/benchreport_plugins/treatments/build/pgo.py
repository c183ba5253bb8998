"""Profiles for gcc and clang. Both only warn when there are none, so each step is checked."""

import re
from abc import ABC, abstractmethod

from benchreport.api import MeasurementError, Shell
from benchreport_plugins.treatments.build.toolchain import Toolchain

_SECONDS = 1800
_EMPTY = (
    "Training left no profile. The measured program must be the one in $PREFIX, "
    "be compiled and linked with $CFLAGS and $LDFLAGS, and exit normally."
)
# gcc names a profile after its object file, with # for /. -ftest-coverage leaves a .gcno under the same name.
_COUNT_USED = """
cd "$1" && find . -name '*.gcda' | while read -r profile; do
    object=$(echo "/${profile#./}" | sed 's|#|/|g; s|\\^|..|g')
    [ ! -f "${object%.gcda}.gcno" ] || echo "$profile"
done | wc -l
"""


class Profile(ABC):
    """`folder` is absolute, since a server changes directory."""

    def __init__(self, shell: Shell, toolchain: Toolchain, folder: str) -> None:
        self.shell, self.toolchain, self.folder = shell, toolchain, folder

    def clear(self) -> None:
        """Writable by all, since a server may run under another account."""
        self.shell.script('rm -rf -- "$1" && mkdir -m 777 -- "$1"', self.folder, timeout=_SECONDS)

    def generate_flags(self) -> list[str]:
        # Threads would otherwise lose each other's counts.
        return [f"-fprofile-generate={self.folder}", "-fprofile-update=atomic"]

    def files(self, suffix: str) -> list[str]:
        found = self.shell.output("find", self.folder, "-name", f"*{suffix}", "-size", "+0").splitlines()
        if not found:
            raise MeasurementError(_EMPTY, kind="check")
        return found

    @abstractmethod
    def use_flags(self) -> list[str]:
        """Called once training has ended."""

    @abstractmethod
    def evidence(self) -> str:
        """Called once the final build has ended: a sentence on how much profile it had."""


class GccProfile(Profile):
    def use_flags(self) -> list[str]:
        self.files(".gcda")
        # Code that training never reached has no profile, and a project's -Werror would stop at that.
        return [
            f"-fprofile-use={self.folder}",
            "-fprofile-correction",
            "-Wno-missing-profile",
            "-ftest-coverage",
        ]

    def evidence(self) -> str:
        written, used = (
            len(self.files(".gcda")),
            int(self.shell.script(_COUNT_USED, self.folder, timeout=_SECONDS)),
        )
        if used < written / 2:
            raise MeasurementError(
                f"The final build used only {used} of {written} profiles. "
                "gcc finds them by path, so the commands must build in the same folders each time, "
                "and leave them in place.",
                kind="check",
            )
        return f"The build used {used} of the {written} profiles that training wrote."


class ClangProfile(Profile):
    _functions = 0

    def use_flags(self) -> list[str]:
        tool, merged = self.toolchain.llvm_tool("llvm-profdata"), f"{self.folder}/merged.profdata"
        self.shell.output(tool, "merge", "-o", merged, *self.files(".profraw"), timeout=_SECONDS)
        summary = dict(re.findall(r"^(.*): (\d+)$", self.shell.output(tool, "show", merged), re.MULTILINE))
        if not any(int(count) for name, count in summary.items() if name.startswith("Maximum")):
            raise MeasurementError(_EMPTY, kind="check")
        self._functions = int(summary["Total functions"])
        # A configure script's own main doesn't match the profile's, and a warning would fail its test.
        return [f"-fprofile-use={merged}", "-Wno-backend-plugin"]

    def evidence(self) -> str:
        # clang finds profiles by function name, so the flag recorded in the binary is the proof of use.
        return f"Training wrote a profile of {self._functions:,} functions."
