"""The turns schedule: variants alternate in short turns, so that the host's noise falls on all alike."""

import math
import random
import time
from collections.abc import Sequence

from benchreport.execution.schedules.seat import Seat, sound
from benchreport.execution.schedules.together import Together

# More turns cancel more noise, but each begins with the core's caches cold.
_TURNS_WANTED = 100
_SHORTEST, _LONGEST = 0.02, 0.1
# Over a slow link, turns grow until changing over takes this share of the time.
_MOST_OVERHEAD = 0.1


class Turns(Together):
    def share(self, seats: Sequence[Seat], seed: int) -> None:
        total = sound(seats)[0].paced.seconds
        generator, overheads, target = random.Random(seed), [0.0], 0.0
        while target < total and (working := [seat for seat in sound(seats) if not seat.paced.outcome]):
            # A program's length is not known, except that it is at least what it has run.
            shortest = min(max((total if total < math.inf else target) / _TURNS_WANTED, _SHORTEST), _LONGEST)
            length = min(max(shortest, min(overheads[-10:]) / _MOST_OVERHEAD), total / 4)
            target = min(target + length, total)
            # One that is ahead, after a long statement, sits out until the others have caught up.
            behind = [seat for seat in working if target - seat.worked > length / 2]
            for seat in generator.sample(behind, len(behind)):
                with seat.guarded():
                    overheads.append(_turn(seat, length))


def _turn(seat: Seat, length: float) -> float:
    """Gives the time lost to changing over."""
    began = time.monotonic()
    seat.resume()
    seat.paced.go(length)
    try:
        worked = seat.paced.wait()
    finally:
        # Its purging, flushing and compaction must wait for its own next turn.
        seat.pause()
    seat.worked += worked
    seat.sample_if_due()
    return time.monotonic() - began - worked
