"""The duet schedule: variants share one core at once. It holds only if each always wanted the core."""

from collections.abc import Sequence
from dataclasses import replace

from benchreport.api import MeasurementError, Result
from benchreport.execution.schedules.seat import Seat, each, sound, window
from benchreport.execution.schedules.together import Together

# Shares of the time: of the core, and of a variant with no thread that wants it.
_MOST_IDLE, _MOST_ASLEEP = 0.03, 0.1
# Idle time is counted in ticks of 10 ms, and the readings themselves take a moment.
_IDLE_SLACK = 0.04
# The largest share of the core ÷ the smallest.
_MOST_UNEQUAL = 1.05
_OWN_CORE = "sed -n 's/^Cpus_allowed_list:[[:space:]]*//p' /proc/self/status"


class Duet(Together):
    def share(self, seats: Sequence[Seat], seed: int) -> None:
        for step in (Seat.resume, _go, _wait):
            each(seats, step)

    def judge(self, seats: Sequence[Seat]) -> None:
        if reason := _flaw(seats):
            cause = f"The duet didn't hold: {reason}. Use the turns or blocks schedule for this test."
            for seat in sound(seats):
                seat.error = MeasurementError(cause, kind="check")

    def kept(self, result: Result) -> Result:
        """A latency here is mostly the wait for the other variants, and no second's rate is a real one."""
        values = {name: value for name, value in result.values.items() if not name.startswith("latency")}
        return replace(result, values=values, timeline=())


def _go(seat: Seat) -> None:
    seat.paced.go(seat.paced.seconds)


def _wait(seat: Seat) -> None:
    seat.worked = seat.paced.wait()


def _flaw(seats: Sequence[Seat]) -> str | None:
    if sound(seats) != list(seats):
        return "another variant failed during it"
    core = int(seats[0].session.bench.workspace.shell.script(_OWN_CORE))
    before, after = (snapshot.idle_and_stolen(core) for snapshot in window(seats))
    times = [used for seat in seats if (used := seat.scheduled()) and used.running]
    if not (before and after) or len(times) < len(seats):
        return "this kernel doesn't say how the core was shared"
    seconds = max(seat.worked for seat in seats)
    idle, stolen = after[0] - before[0], after[1] - before[1]
    shares = [used.running / seat.worked for seat, used in zip(seats, times, strict=True)]
    for seat, share in zip(seats, shares, strict=True):
        seat.session.bench.workspace.log(f"# Had {share:.2%} of the core, which was idle {idle:.2f} s.")
    # Other work can keep the core busy while a variant sleeps, so idle time alone proves nothing.
    asleep = max(seconds - min(used.running + used.queued for used in times) - stolen, 0)
    if idle > _MOST_IDLE * seconds + _IDLE_SLACK or asleep > _MOST_ASLEEP * seconds:
        waiting = min(max(idle, asleep) / seconds, 1)
        return f"the test waits for something other than the CPU {waiting:.0%} of the time"
    if max(shares) > _MOST_UNEQUAL * min(shares):
        return f"one variant got {max(shares):.0%} of the core and another {min(shares):.0%}"
    return None
