"""Commands that need root, which another account gets from sudo."""

import shlex

from benchreport.api import Command, MeasurementError, Outcome, Shell

# An ordinary account's PATH lacks mkfs.
SYSTEM_PATH = "PATH=$PATH:/usr/sbin:/sbin\n"


class Root:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self.user = shell.output("id", "-u")
        self._sudo = [] if self.user == "0" else ["sudo", "-n"]

    def is_granted(self) -> bool:
        return not self._sudo or self._shell.run(Command(["sh", "-c", "sudo -n sh -c :"])).ok

    def run(self, script: str, *arguments: str, timeout: float = 60) -> Outcome:
        return self._shell.run(Command(self._argv(script, *arguments), timeout, cwd="/", any_core=True))

    def require(self, purpose: str, script: str, *arguments: str, timeout: float = 60) -> str:
        """What a script that must succeed prints. `purpose` completes "Could not"."""
        outcome = self.run(script, *arguments, timeout=timeout)
        if not outcome.ok:
            raise MeasurementError(f"Could not {purpose}: {complaint(outcome)}", outcome.output, "check")
        return outcome.stdout

    def line(self, script: str, *arguments: str) -> str:
        """The same command, as shell code to run later."""
        return shlex.join(self._argv(script, *arguments))

    def _argv(self, script: str, *arguments: str) -> list[str]:
        return [*self._sudo, "sh", "-c", SYSTEM_PATH + script, "sh", *arguments]


def complaint(outcome: Outcome) -> str:
    """The first line, since mkfs follows it with pages of usage."""
    lines = [line for line in outcome.stderr.splitlines() if line.strip()]
    return (
        f"{lines[0].strip().rstrip('.')[:300]}."
        if lines and not outcome.timed_out
        else f"it {outcome.ending}."
    )
