"""What commands leave running when they exit."""

import re
import secrets
import time
from dataclasses import replace

from benchreport.api import Command, MeasurementError, Outcome, Process, Shell

# The mark is a limit that Linux shows and ignores. A daemon inherits it, though it may change its session,
# its name and its environment. dash calls it -w, and bash -x.
_MARK = '{ ulimit -Sw "$0" || ulimit -Sx "$0"; } 2>/dev/null; exec "$@"'
_FIND = """
marked() {
    for file in $(grep -ls "^Max file locks  *$1 " /proc/[0-9]*/limits); do
        read -r stat 2>/dev/null <"${file%/*}/stat" || continue
        case ${stat##*) } in Z*) ;; *) echo "${stat%%) *}" ;; esac
    done
}
"""
# It acts once its input closes, which happens however benchreport ends.
_KEEP = """
trap '' HUP INT PIPE
trap : TERM
read -r _
tries=0
while pids=$(marked "$1" | cut -d ' ' -f 1); [ -n "$pids" ] && [ "$tries" -lt 200 ]; do
    [ "$tries" -gt 0 ] || kill -TERM $pids
    [ "$tries" -lt 20 ] || kill -KILL $pids
    tries=$((tries + 1))
    sleep 0.05
done
"""
_ENDING_SECONDS = 60
# A process may take this share of the command's time to follow it out, within these seconds.
_STRAGGLING, _LEAST_GRACE, _MOST_GRACE = 0.2, 0.05, 1


def require_started(outcome: Outcome) -> Outcome:
    """The marking shell's complaint would name the mark, and not the program."""
    said = re.fullmatch(r"\d{10}: (?:line )?1: .*: (.+)", outcome.stderr.strip().partition("\n")[0])
    if said and outcome.status in (126, 127):
        raise MeasurementError(f"{outcome.command.argv[0]} could not be started: {said[1]}.")
    return outcome


class Background:
    """That of some commands. It lives until `end`, or else until the run ends."""

    def __init__(self, shell: Shell) -> None:
        self._shell, self._mark = shell, str(2**30 + secrets.randbelow(2**30))
        self._keeper: Process | None = None

    def marked(self, command: Command) -> Command:
        return replace(
            command, launcher=[*command.launcher, "/bin/sh", "-c", _MARK, self._mark], lingers=True
        )

    def keep(self) -> None:
        if not self._keeper:
            self._keeper = self._shell.spawn(self._script(_KEEP))

    def require_none(self, measured: Outcome) -> None:
        """As soon as a measured command has exited."""
        grace = min(max(_STRAGGLING * measured.seconds, _LEAST_GRACE), _MOST_GRACE)
        deadline = time.monotonic() + grace
        while left := self._shell.run(self._script('marked "$1"')).stdout.splitlines():
            self.keep()
            if not measured.ok:
                return
            if time.monotonic() >= deadline:
                raise MeasurementError(
                    f"The command left {left[0].partition('(')[2]} running, whose work would not be timed. "
                    "Make it `wait`, or start a helper in workload.before.",
                    measured.output,
                )
            time.sleep(grace / 4)

    def end(self) -> None:
        if self._keeper:
            self._keeper.close_input()
            self._keeper.wait(_ENDING_SECONDS)
            self._keeper = None

    def _script(self, text: str) -> Command:
        return Command(["sh", "-c", _FIND + text, "sh", self._mark], cwd="/", any_core=True)
